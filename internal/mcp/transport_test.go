package mcp_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/mcp"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
	"github.com/whogoes/whogoes/internal/testenv"
)

const readAnn = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"read","arguments":{"sender":"` + ann + `"}}}`

func TestOverHTTPEveryRequestStandsOnItsToken(t *testing.T) {
	g := inbox(t)
	url, token := g.Serve(), g.AddAgent("bot")
	post := func(token, body string, status int, want string) {
		t.Helper()
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/mcp", strings.NewReader(body))
		check(t, err)
		// As `tailscale serve` sends it.
		r.Host = "mac.example.ts.net"
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Expect": {"100-continue"}}
		if token != "" {
			r.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(r)
		check(t, err)
		defer response.Body.Close()
		got, err := io.ReadAll(response.Body)
		check(t, err)
		if response.StatusCode != status || !strings.Contains(string(got), want) || response.Header.Get("Mcp-Session-Id") != "" {
			t.Errorf("got %s %s, want %d with %q", response.Status, got, status, want)
		}
	}
	post(token, readAnn, http.StatusOK, "Lunch")
	post(token, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, http.StatusOK, `"cacheScope":"private"`)
	post("", readAnn, http.StatusUnauthorized, "Unauthorized.")
	post("wrong", readAnn, http.StatusUnauthorized, "Unauthorized.")
	post(token, strings.Repeat(" ", mcp.MaxRequest+1), http.StatusRequestEntityTooLarge, "too_large")
	post(token, "{", http.StatusBadRequest, "")
	post(g.AddAgent("sender", config.Send), readAnn, http.StatusOK, "lacks the read scope")
	g.AddAgent("bot")
	post(token, readAnn, http.StatusUnauthorized, "Unauthorized.")
}

func TestStdioUsesTheServiceWhileItRuns(t *testing.T) {
	g := inbox(t)
	s := mcptest.Stdio(t, g.Command("mcp"))
	expect(t, s, "read", args{"sender": ann}, false, "Lunch")

	socket, err := g.Home.PlaceSocket()
	check(t, err)
	listener, err := net.Listen("unix", socket)
	check(t, err)
	var served atomic.Int32
	service := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		g.API.Local().ServeHTTP(w, r)
	})}
	go service.Serve(listener) //nolint:errcheck // it ends when it is closed
	expect(t, s, "read", args{"sender": ann}, false, "Lunch")
	check(t, service.Close())
	expect(t, s, "read", args{"sender": ann}, false, "Lunch")
	if served.Load() != 1 {
		t.Errorf("the service answered %d of three calls, and ran for one", served.Load())
	}
}

func TestAGateThatIsDownStillListsTools(t *testing.T) {
	s := mcptest.InProcess(t, api.Socket(t.TempDir()+"/none"))
	if s.List()["read"] == nil {
		t.Error("there is no read tool")
	}
	expect(t, s, "read", args{"sender": ann}, true, "whogoes status")
}

func TestStdoutCarriesOnlyAnswersAndAllOfThem(t *testing.T) {
	g := inbox(t)
	const opening = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"0"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	run := func(input string, wanted ...string) {
		t.Helper()
		cmd := g.Command("mcp")
		cmd.Stdin, cmd.Stderr = strings.NewReader(input), t.Output()
		out, err := cmd.Output()
		for line := range strings.Lines(string(out)) {
			if decode[args](t, line)["jsonrpc"] != "2.0" {
				t.Errorf("stdout has %q", line)
			}
		}
		for _, want := range wanted {
			if err != nil || !strings.Contains(string(out), want) {
				t.Errorf("%v, with no %q in %s", err, want, out)
			}
		}
	}
	run(opening+readAnn+"\n", "Lunch")
	run("\ufeff"+opening+"not JSON\n\n"+readAnn+"\r\n", "Lunch", "-32700")
	run(opening+strings.Repeat("x", mcp.MaxRequest+1)+"\n"+readAnn, "Lunch", "at most 8 MiB")
	check(t, os.Remove(g.Home.ConfigPath()))
	run(opening+readAnn+"\n", "whogoes init")
}

func TestTheInspectorListsAndCalls(t *testing.T) {
	node := testenv.Tool(t, "node/bin/node")
	inspector := testenv.Tool(t, "inspector/node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js")
	g := inbox(t)
	command := g.Command("mcp")
	stdio := command.Args
	for _, variable := range command.Env {
		stdio = append(stdio, "-e", variable)
	}
	for name, server := range map[string][]string{
		"stdio": stdio,
		"http":  {g.Serve() + "/mcp", "--transport", "http", "--header", "Authorization: Bearer " + g.AddAgent("bot")},
	} {
		for want, call := range map[string]string{
			`"list_new"`:      "--method tools/list",
			"Lunch <Friday>?": fmt.Sprintf("--method tools/call --tool-name read --tool-arg sender=%q", ann),
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				cmd := exec.CommandContext(t.Context(), node, append(append([]string{inspector, "--cli"}, server...), strings.Fields(call)...)...)
				cmd.Env, cmd.Dir = []string{"HOME=" + t.TempDir()}, g.Dir
				if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
					t.Errorf("%s: %v: %.2000s", call, err, out)
				}
			})
		}
	}
}
