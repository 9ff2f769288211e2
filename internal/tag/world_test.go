//go:build unix

package tag_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/tag"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const (
	friend   = "+12025550100"
	guest    = "+12025550101"
	stranger = "+12025550102"
	group    = "chat1"
	patience = 2 * time.Minute
)

func commands(level policy.Level) policy.Rights {
	return policy.Rights{Read: true, Write: true, Command: level}
}

// world is a gate with the tag @helper, whose turns the test answers by hand. The
// friend may be read, and the guest may also command, at level chat.
type world struct {
	*gatetest.Gate
	t     *testing.T
	turns chan *turn
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{gatetest.New(t), t, make(chan *turn, 64)}
	w.Configure(func(cfg *config.Config) {
		cfg.Tags = []config.Tag{{Name: "helper", Runtime: config.Runtime{Name: "claude", Path: filepath.Join(w.Dir, "bin", "claude")}, Level: policy.Edit}}
	})
	w.Allow(config.IMessage, friend, policy.Plain)
	w.Allow(config.IMessage, guest, commands(policy.Chat))
	w.Messages.Group(group, friend, guest, stranger)
	w.Messages.Add(sim.Message{To: guest, Text: "Hello"})
	w.Tags.Respond = func(ctx context.Context, given runner.Turn) (runner.Result, error) {
		turn := &turn{given, w, ctx, make(chan outcome, 1)}
		w.turns <- turn
		select {
		case o := <-turn.ended:
			return o.Result, o.err
		case <-ctx.Done():
			return runner.Result{}, context.Cause(ctx)
		}
	}
	return w
}

func served(t *testing.T) *world {
	w := newWorld(t)
	w.Serve()
	return w
}

// serveWhile runs the service for a time, and stops it as a signal would.
func (w *world) serveWhile(meanwhile func()) {
	ctx, stop := context.WithCancel(w.t.Context())
	defer stop()
	w.must(w.App.Serve(ctx, config.Serve{Bind: "127.0.0.1"}, func(app.Listening) {
		meanwhile()
		stop()
	}))
}

func (w *world) must(err error) {
	w.t.Helper()
	testenv.Check(w.t, err)
}

func (w *world) change(edit func(*config.Tag)) {
	w.Configure(func(cfg *config.Config) { edit(&cfg.Tags[0]) })
}

func (w *world) folder(name string) string {
	dir, err := filepath.EvalSymlinks(w.Dir)
	w.must(err)
	w.must(os.MkdirAll(filepath.Join(dir, name), 0o700))
	return filepath.Join(dir, name)
}

func (w *world) eventually(what string, done func() bool) {
	w.t.Helper()
	if !testenv.Soon(done) {
		w.t.Fatalf("gave up waiting for %s; sent %q; status %+v", what, w.sent(""), w.status())
	}
}

// ask writes a message, and returns the turn that it starts.
func (w *world) ask(m sim.Message) *turn {
	w.t.Helper()
	w.Messages.Add(m)
	return w.next()
}

func (w *world) note(text string) { w.Messages.NoteToSelf(sim.SentAndCopy, sim.Message{Text: text}) }

func (w *world) next() *turn {
	w.t.Helper()
	select {
	case turn := <-w.turns:
		return turn
	case <-time.After(patience):
		w.t.Fatalf("no turn began; sent %q; status %+v", w.sent(""), w.status())
		return nil
	}
}

// quiet shows that nothing written so far starts a turn, by a last message that does.
func (w *world) quiet() {
	w.t.Helper()
	last := w.ask(sim.Message{To: "+12025550150", Text: "@helper anyone?"}).has("anyone?")
	last.reply("No.")
	if len(w.turns) > 0 {
		w.t.Fatalf("this began too: %s", w.next().Prompt)
	}
}

// sent lists the texts that went to a chat.
func (w *world) sent(chat string) (texts []string) {
	for _, call := range w.Sends() {
		if strings.HasSuffix(call.Target, chat) {
			texts = append(texts, call.Text)
		}
	}
	return texts
}

func (w *world) expectSent(chat string, want ...string) {
	w.t.Helper()
	w.eventually("the sends to "+chat, func() bool { return len(w.sent(chat)) >= len(want) })
	if got := w.sent(chat); !slices.Equal(got, want) {
		w.t.Errorf("sent %q to %s, want %q", got, chat, want)
	}
}

func (w *world) told(words string) {
	w.t.Helper()
	w.eventually("the owner to be told "+words, func() bool {
		return slices.ContainsFunc(w.sent(sim.OwnerPhone), func(text string) bool { return strings.HasPrefix(text, gate.Marker) && strings.Contains(text, words) })
	})
}

func (w *world) status() tag.Status {
	status, err := w.Tags.Status(w.t.Context())
	w.must(err)
	return status
}

func (w *world) count(state tag.State) (n int) {
	for _, chat := range w.status().Chats {
		n += chat.Turns[state]
	}
	return n
}

func (w *world) await(state tag.State, n int) {
	w.t.Helper()
	w.eventually(string(state), func() bool { return w.count(state) == n })
}

func (w *world) pending() []hub.Request {
	open, err := w.Account.Requests(w.t.Context(), hub.RequestQuery{Open: true})
	w.must(err)
	return open
}

func (w *world) card() hub.Request {
	w.t.Helper()
	w.eventually("a card", func() bool { return len(w.pending()) > 0 })
	if all := w.pending(); len(all) > 1 {
		w.t.Fatalf("there are %d cards: %+v", len(all), all)
	}
	return w.pending()[0]
}

type outcome struct {
	runner.Result
	err error
}

// turn is one that has begun, and waits for the test to end it.
type turn struct {
	runner.Turn
	w     *world
	ctx   context.Context
	ended chan outcome
}

func (t *turn) has(words ...string) *turn {
	t.w.t.Helper()
	testenv.Has(t.w.t, t.Prompt, words...)
	return t
}

func (t *turn) lacks(words ...string) *turn {
	t.w.t.Helper()
	testenv.Lacks(t.w.t, t.Prompt+t.Instructions, words...)
	return t
}

// answer ends the turn, and waits until it is delivered.
func (t *turn) answer(result runner.Result) {
	t.w.t.Helper()
	before := t.w.count(tag.Delivered)
	t.ended <- outcome{Result: result}
	t.w.await(tag.Delivered, before+1)
}

func (t *turn) reply(text string) {
	t.w.t.Helper()
	t.answer(runner.Result{Reply: text})
}

func (t *turn) fail(noToolActed bool, err error) {
	t.ended <- outcome{runner.Result{NoToolActed: noToolActed}, err}
}

func (t *turn) awaitEnd() {
	t.w.t.Helper()
	t.w.eventually("the turn to be ended", func() bool { return t.ctx.Err() != nil })
}

// relay is the turn's MCP server, as its runtime would start it.
func (t *turn) relay() *exec.Cmd {
	cmd := exec.Command(t.Tools.Command, t.Tools.Args...)
	cmd.Env = []string{"HOME=" + t.w.Dir, "WHOGOES_HOME=" + t.w.Home.Dir, "GORACE=atexit_sleep_ms=0"}
	for name, value := range t.Tools.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (t *turn) tools() *mcptest.Session { return mcptest.Stdio(t.w.t, t.relay()) }
