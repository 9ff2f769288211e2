package runnertest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Step is one response of the scripted model.
type Step struct {
	// Thinking is reasoning, and Text is said as it is. Both come before Calls.
	Thinking, Text string
	Calls          []Call
	// Answer is given in the way that the runtime asks for.
	Answer *Answer
	// Status, if set, fails this request and every later one, with Text as the message.
	Status int
	// Hang never responds.
	Hang bool
}

// Answer is a final answer.
type Answer struct {
	Reply   string   `json:"reply"`
	Summary string   `json:"summary"`
	Folders []string `json:"folders"`
}

// Call is a call of a tool, whether or not the runtime offered it.
type Call struct {
	// Server names an MCP server. It is empty for a built-in tool.
	Server, Tool string
	Input        map[string]any
	// Raw is the input of a tool that takes free text, as some of Codex's do.
	Raw string
}

// Reply is a step that gives a final answer.
func Reply(text string) Step { return Step{Answer: &Answer{Reply: text}} }

// Use is a step that calls tools.
func Use(calls ...Call) Step { return Step{Calls: calls} }

// Model is a scripted model on loopback. It speaks Anthropic's Messages API and
// OpenAI's Responses API, and as a proxy it refuses everything.
type Model struct {
	URL string

	mu       sync.Mutex
	steps    []Step
	requests []string
}

// NewModel starts a model that lasts as long as the test.
func NewModel(tb testing.TB) *Model {
	m := &Model{}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL
	return m
}

// Script sets the next responses, one for each request, and forgets past
// requests. When the steps run out, the last one is repeated.
func (m *Model) Script(steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps, m.requests = steps, nil
}

// Requests returns the JSON body of each request since Script.
func (m *Model) Requests() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Saw reports whether any string in any request since Script held the text.
func (m *Model) Saw(text string) bool {
	return slices.ContainsFunc(m.Requests(), func(body string) bool {
		for decoder := json.NewDecoder(strings.NewReader(body)); ; {
			token, err := decoder.Token()
			if err != nil {
				return false
			}
			if s, ok := token.(string); ok && strings.Contains(s, text) {
				return true
			}
		}
	})
}

func (m *Model) next(body string) (Step, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, body)
	if len(m.steps) == 0 {
		return Step{Status: http.StatusBadRequest, Text: "the model has no script"}, 0
	}
	step := m.steps[0]
	if len(m.steps) > 1 && step.Status == 0 {
		m.steps = m.steps[1:]
	}
	return step, len(m.requests)
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost || r.URL.Path != "/v1/messages" && r.URL.Path != "/v1/responses" {
		http.Error(w, "only the scripted model is here", http.StatusForbidden)
		return
	}
	// Codex's window asks for a title at the same time as the first answer, and must not take that step.
	if strings.Contains(string(body), "Generate a concise, single-line task title") {
		Step{Text: `{"title":"A task"}`}.openAI(newEvents(w), 0)
		return
	}
	step, n := m.next(string(body))
	switch {
	case step.Hang:
		<-r.Context().Done()
	case step.Status != 0:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(step.Status)
		_, _ = io.WriteString(w, encode(object{"type": "error", "error": object{"type": "error", "message": step.Text}})) // the client may be gone
	case r.URL.Path == "/v1/messages":
		step.anthropic(newEvents(w), n, strings.Contains(string(body), `"name":"StructuredOutput"`))
	default:
		step.openAI(newEvents(w), n)
	}
}
