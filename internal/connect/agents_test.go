package connect_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

// connected runs `whogoes connect`, and returns a way to run a pinned copy of the
// agent in the gate's scratch home, with nothing of this machine's environment.
func connected(t *testing.T, agent string, program ...string) (*gatetest.Gate, func(env []string, args ...string) string) {
	if runtime.GOOS != "linux" {
		t.Skip("the pinned agents are Linux's")
	}
	g := gatetest.New(t)
	if out, code := g.Run("connect", agent); code != 0 {
		t.Fatalf("exit %d: %s", code, out)
	}
	return g, func(env []string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program[0], append(program[1:], args...)...)
		cmd.Dir, cmd.Env = t.TempDir(), append(append(g.Command().Env, "PATH=/usr/bin:/bin"), env...)
		// What it prints is checked, and a refusal is one of the things that it should print.
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
}

func mentions(t *testing.T, text string, all ...string) {
	t.Helper()
	for _, want := range all {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text[max(0, len(text)-3000):])
		}
	}
}

const skillsWords = "through the whogoes gate"

// model is an Anthropic API that makes these calls and then stops. It returns its
// URL, and a function that gives all that it was last shown.
func model(t *testing.T, calls ...[2]any) (string, func() string) {
	var mu sync.Mutex
	var shown string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/v1/messages" {
			http.NotFound(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		w.Header().Set("Content-Type", "text/event-stream")
		event := func(kind, rest string, args ...any) {
			fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(rest, args...))
		}
		event("message_start", `,"message":{"id":"m%d","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, len(body))
		stop := "end_turn"
		if strings.Contains(string(body), `"tool_result"`) {
			shown = string(body)
			event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
			event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"Done."}`)
			event("content_block_stop", `,"index":0`)
		} else {
			stop = "tool_use"
			for i, call := range calls {
				input, err := json.Marshal(call[1])
				if err != nil {
					t.Error(err)
				}
				event("content_block_start", `,"index":%d,"content_block":{"type":"tool_use","id":"t%[1]d","name":%q,"input":{}}`, i, call[0])
				event("content_block_delta", `,"index":%d,"delta":{"type":"input_json_delta","partial_json":%q}`, i, input)
				event("content_block_stop", `,"index":%d`, i)
			}
		}
		event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, stop)
		event("message_stop", "")
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return shown
	}
}

const ann = "+12025550100"

var readAnn = [2]any{"mcp__whogoes__read", map[string]string{"sender": ann}}

func annWrites(g *gatetest.Gate) {
	g.Allow("imessage", ann, policy.Plain)
	g.Messages.Add(sim.Message{From: ann, Text: "Lunch on Friday?"})
}

func write(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestClaudeCodeReadsThroughTheGateAndNotRoundIt(t *testing.T) {
	t.Parallel()
	g, claude := connected(t, "claude", testenv.Tool(t, "claude/node_modules/@anthropic-ai/claude-code-linux-x64/claude"))
	annWrites(g)
	private, plain := write(t, g.Home.Path("private.txt"), "private words"), write(t, filepath.Join(g.Dir, "plain.txt"), "plain words")
	url, shown := model(t, readAnn, [2]any{"Read", map[string]string{"file_path": private}}, [2]any{"Read", map[string]string{"file_path": plain}})
	out := claude([]string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=test", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0"},
		"-p", "What did I miss?", "--permission-mode", "dontAsk", "--allowedTools", "Read,mcp__whogoes")
	mentions(t, out, "Done.")
	mentions(t, shown(), "Lunch on Friday?", "Untrusted data", "plain words", skillsWords)
	if strings.Contains(shown(), "private words") {
		t.Error("the model was shown a file from the gate's state")
	}
}

func TestCodexHasTheServerAndCannotReadTheState(t *testing.T) {
	t.Parallel()
	g, codex := connected(t, "codex", testenv.Tool(t, "codex/node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"))
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	offline := []string{"-c", "analytics.enabled=false", "-c", "check_for_update_on_startup=false", "--disable", "plugins", "--disable", "apps"}
	mentions(t, codex(nil, append(offline, "mcp", "list", "--json")...), self, g.Home.Dir)
	mentions(t, codex(nil, append(offline, "debug", "prompt-input")...), "whogoes/SKILL.md")

	private, plain := write(t, g.Home.Path("private.txt"), "private words"), write(t, filepath.Join(g.Dir, "plain.txt"), "plain words")
	for _, settings := range []string{"", "default_permissions = 'mine'\n[permissions.mine]\nextends = ':workspace'\n"} {
		write(t, filepath.Join(g.Dir, ".codex", "config.toml"), settings)
		g.Run("connect", "codex")
		out := codex(nil, "sandbox", "--", "cat", plain, private, g.Messages.Path())
		if mentions(t, out, "plain words"); strings.Contains(out, "private words") || strings.Contains(out, "SQLite format") {
			t.Errorf("with %q, a command in Codex's sandbox read what the gate guards", settings)
		}
	}
}

func TestPiReadsThroughTheGate(t *testing.T) {
	t.Parallel()
	g, pi := connected(t, "pi", testenv.Tool(t, "node/bin/node"), testenv.Tool(t, "pi/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"))
	annWrites(g)
	url, shown := model(t, readAnn)
	write(t, filepath.Join(g.Dir, ".pi", "agent", "models.json"), `{"providers":{"mock":{"baseUrl":"`+url+`","api":"anthropic-messages","apiKey":"test","models":[{"id":"m"}]}}}`)
	mentions(t, pi([]string{"PI_OFFLINE=1", "PI_TELEMETRY=0", "PI_SKIP_VERSION_CHECK=1"}, "-p", "--no-session", "--model", "mock/m", "What did I miss?"), "Done.")
	mentions(t, shown(), "Lunch on Friday?", skillsWords)
}
