package app

import (
	"net/http"

	"github.com/whogoes/whogoes/internal/api"
)

func (a *App) mcpHandler(agents *api.Handler) http.Handler { return agents }
