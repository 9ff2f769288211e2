//go:build linux

package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
)

// question is one call, in the form that each door takes.
type question struct {
	args  []string
	input any
	call  func(context.Context, *api.Client) (any, error)
}

func questionOf[In, Out any](op api.Op[In, Out], in In, args ...string) question {
	return question{args, in, func(ctx context.Context, c *api.Client) (any, error) { return op.Call(ctx, c, in) }}
}

// answer is all that an agent is shown.
type answer struct {
	text string
	ok   bool
	// lost means that the gate gave no answer.
	lost bool
}

// door is a way in, and the agent that has its name.
type door struct {
	name string
	ask  func(question) answer
}

func (w *world) apiDoor(name string, client func(*service) *api.Client) door {
	return door{name, func(q question) answer {
		out, err := q.call(w.t.Context(), client(w.service.Load()).As(w.tokens[name]))
		problem, answered := errors.AsType[*api.Problem](err)
		if answered {
			out = problem
		} else if err != nil {
			return answer{text: err.Error(), lost: true}
		}
		text, _ := json.Marshal(out) // it came as JSON
		return answer{text: string(text), ok: err == nil}
	}}
}

func (w *world) httpDoor() door {
	return w.apiDoor("http", func(s *service) *api.Client { return s.remote })
}

func (w *world) socketDoor() door {
	return w.apiDoor("socket", func(s *service) *api.Client { return s.socket })
}

func printed(text string, ok bool) answer {
	return answer{text, ok, !ok && (text == "" || strings.Contains(text, "the gate at"))}
}

// cliDoor runs a process for each call, which is itself the gate while the service is down.
func (w *world) cliDoor() door {
	return door{"cli", func(q question) answer {
		var out bytes.Buffer
		cmd := w.Command(q.args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "WHOGOES_TOKEN="+w.tokens["cli"]), &out, &out
		err := cmd.Run()
		return printed(out.String(), err == nil)
	}}
}

// mcpDoor is one `whogoes mcp`, which must outlast every service.
func (w *world) mcpDoor() door {
	cmd := w.Command("mcp")
	cmd.Env = append(cmd.Env, "WHOGOES_TOKEN="+w.tokens["mcp"])
	session := mcptest.Stdio(w.t, cmd)
	return door{"mcp", func(q question) answer {
		tool := &sdk.CallToolParams{Name: strings.ReplaceAll(q.args[0], "-", "_"), Arguments: q.input}
		if doing, is := q.input.(gate.Doing); is {
			tool.Name, tool.Arguments = "do_"+doing.Name, map[string]any{"payload": doing.Payload, "key": doing.Key}
		}
		result, err := session.CallTool(w.t.Context(), tool)
		if err != nil {
			return answer{text: err.Error(), lost: true}
		}
		return printed(result.Content[0].(*sdk.TextContent).Text, !result.IsError)
	}}
}
