// Package mcptest calls whogoes's MCP tools from a test, with the SDK's own client.
//
//	tools := mcptest.InProcess(t, g.Agent)
//	text, failed := tools.Text("read", map[string]any{"sender": "+12025550100"})
package mcptest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os/exec"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/mcp"
)

// Session is a connected client. It closes when the test ends.
type Session struct {
	*sdk.ClientSession
	tb testing.TB
}

func connect(tb testing.TB, transport sdk.Transport) *Session {
	tb.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "mcptest", Version: "0"}, nil).Connect(tb.Context(), transport, nil)
	if err != nil {
		tb.Fatal(err)
	}
	// The test's context may have ended the other side already.
	tb.Cleanup(func() { _ = session.Close() })
	return &Session{session, tb}
}

// InProcess serves the tools in this process, as the agent that client names.
func InProcess(tb testing.TB, client *api.Client) *Session {
	tb.Helper()
	ours, theirs := net.Pipe()
	server := &mcp.Server{Dial: func(context.Context) (*api.Client, error) { return client, nil }, Log: slog.New(slog.NewTextHandler(tb.Output(), nil))}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(context.Background(), theirs, theirs) }()
	tb.Cleanup(func() {
		if err := <-ended; err != nil {
			tb.Error(err)
		}
	})
	return connect(tb, &sdk.IOTransport{Reader: ours, Writer: ours})
}

// Stdio starts a `whogoes mcp` command.
func Stdio(tb testing.TB, cmd *exec.Cmd) *Session {
	tb.Helper()
	cmd.Stderr = tb.Output()
	return connect(tb, &sdk.CommandTransport{Command: cmd})
}

// HTTP connects to the service at a URL.
func HTTP(tb testing.TB, url, token string) *Session {
	tb.Helper()
	return connect(tb, &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}, MaxRetries: -1})
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

// Call calls a tool, and fails the test on an error of the protocol.
func (s *Session) Call(name string, arguments any) *sdk.CallToolResult {
	s.tb.Helper()
	result, err := s.CallTool(s.tb.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		s.tb.Fatalf("%s: %v", name, err)
	}
	return result
}

// Text calls a tool, and returns its JSON text and whether that is an error.
func (s *Session) Text(name string, arguments any) (text string, failed bool) {
	s.tb.Helper()
	result := s.Call(name, arguments)
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

// List returns the tools on offer, by name.
func (s *Session) List() map[string]*sdk.Tool {
	s.tb.Helper()
	tools := map[string]*sdk.Tool{}
	for tool, err := range s.Tools(s.tb.Context(), nil) {
		if err != nil {
			s.tb.Fatal(err)
		}
		tools[tool.Name] = tool
	}
	return tools
}
