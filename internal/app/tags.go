package app

import (
	"github.com/whogoes/whogoes/internal/mcp"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/tag"
)

// addTags does no I/O: turns run only under Serve.
func (a *App) addTags() {
	a.Tags = &tag.Service{Gate: a.Gate, Router: a.Router, ServeTools: mcp.ServeTurn, Respond: runner.Run, Private: func() ([]string, error) {
		folders, files, err := Private(a.Home)
		return append(folders, files...), err
	}}
	a.Router.Responders = append(a.Router.Responders, a.Tags)
	a.API.Console.Tagging = a.Tags
}
