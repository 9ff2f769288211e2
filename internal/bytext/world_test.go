package bytext_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/router"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const (
	ann = "+12025550100"
	bob = "+12025550101"
)

var shapes = map[string]sim.Mirror{"sent and copy": sim.SentAndCopy, "empty sent and copy": sim.EmptySentAndCopy, "sent only": sim.SentOnly}

// world is a gate with an owner at their phone, and a terminal that gets what names nobody.
type world struct {
	*gatetest.Gate
	t     *testing.T
	shape sim.Mirror
	// ahead moves the gate's clock.
	ahead atomic.Int64
	stop  func()
	typed time.Time
	read  int

	log testenv.Output

	mu       sync.Mutex
	summoned []router.Summons
}

func newWorld(t *testing.T, shape sim.Mirror) *world {
	if testing.Short() && shape == sim.EmptySentAndCopy {
		t.Skip("each send starts a program, and two shapes are enough to find a race")
	}
	t.Parallel()
	w := &world{Gate: gatetest.New(t), t: t, shape: shape}
	w.App.Gate.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	w.App.Gate.Log = slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	w.Router.Terminals = terminal{w}
	w.must(sim.Behave(w.Messages.Path(), sim.Behaviour{Mirror: shape}))
	return w
}

type terminal struct{ *world }

func (terminal) Names() []string                         { return []string{"main-1"} }
func (terminal) Main() (string, bool)                    { return "main-1", true }
func (terminal) Begin(context.Context)                   {}
func (terminal) Run(context.Context)                     {}
func (terminal) Stop(string)                             {}
func (terminal) Command(mention.Command) (string, error) { return "", errors.ErrUnsupported }

func (t terminal) Summon(_ context.Context, s router.Summons) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.summoned = append(t.summoned, s)
	return nil
}

func (w *world) must(err error) {
	w.t.Helper()
	testenv.Check(w.t, err)
}

func (w *world) eventually(what string, done func() bool) {
	w.t.Helper()
	if !testenv.Soon(done) {
		w.t.Fatalf("gave up waiting for %s; sent %q", what, w.sentTo(sim.OwnerPhone))
	}
}

// serve starts the service with these notices. What was filed before comes in one notice.
func (w *world) serve(n config.Notify) {
	w.t.Helper()
	w.Configure(func(cfg *config.Config) { cfg.Notify = n })
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- w.App.Serve(ctx, config.Serve{Bind: "127.0.0.1"}, func(app.Listening) { close(ready) })
	}()
	select {
	case <-ready:
	case err := <-ended:
		w.t.Fatal(err)
	}
	w.stop = sync.OnceFunc(func() { cancel(); w.must(<-ended) })
	w.t.Cleanup(w.stop)
}

// hold has the agent ask to send a text, and returns the request's id.
func (w *world) hold(to, text, why string) string {
	w.t.Helper()
	_, err := w.App.Gate.Send(w.t.Context(), gate.LocalCaller(), gate.Sending{Recipient: to, Text: text, Intent: gate.Intent{Why: why}})
	held, ok := errors.AsType[*gate.Unfinished](err)
	if !ok || held.Request.Status != hub.Pending {
		w.t.Fatalf("not held: %v", err)
	}
	time.Sleep(2 * time.Millisecond) // requests are ordered by the millisecond
	return held.Request.ID
}

func (w *world) sentTo(to string) (texts []string) {
	for _, call := range w.Sends() {
		if strings.HasSuffix(call.Target, to) {
			texts = append(texts, call.Text)
		}
	}
	return texts
}

// told returns the owner's next text, which must have these words.
func (w *world) told(words ...string) string {
	w.t.Helper()
	w.eventually("a text to the owner", func() bool { return len(w.sentTo(sim.OwnerPhone)) > w.read })
	text := w.sentTo(sim.OwnerPhone)[w.read]
	w.read++
	for _, want := range words {
		if !strings.Contains(text, want) {
			w.t.Fatalf("the owner was told, without %q:\n%s", want, text)
		}
	}
	return text
}

func codesIn(notice string) (codes []string) {
	for _, match := range regexp.MustCompile(`(?m)^▼ (\w+)$`).FindAllStringSubmatch(notice, -1) {
		codes = append(codes, match[1])
	}
	return codes
}

// firstSent is the id of the first message that the gate has sent, once it is confirmed.
func (w *world) firstSent() (id string) {
	db, err := sql.Open("sqlite", "file:"+w.Messages.Path()+"?mode=ro&_pragma=busy_timeout(10000)")
	w.must(err)
	defer func() { w.must(db.Close()) }()
	w.must(db.QueryRowContext(w.t.Context(), `SELECT ifnull((SELECT guid FROM message WHERE is_sent ORDER BY ROWID), '')`).Scan(&id))
	return id
}

// later dates rows some seconds apart, as a person types.
func (w *world) later() time.Time {
	w.typed = slices.MaxFunc([]time.Time{w.typed, time.Now()}, time.Time.Compare).Add(5 * time.Second)
	return w.typed
}

func (w *world) text(text string) sim.Row {
	return w.Messages.NoteToSelf(w.shape, sim.Message{Text: text, At: w.later()})
}

func (w *world) status(id string) hub.Status {
	w.t.Helper()
	r, err := w.Account.Request(w.t.Context(), id)
	w.must(err)
	return r.Status
}

func (w *world) becomes(id string, want hub.Status) {
	w.t.Helper()
	w.eventually("a request to be "+string(want), func() bool { return w.status(id) == want })
}

func (w *world) stillWaits(id string) {
	w.t.Helper()
	if got := w.status(id); got != hub.Pending {
		w.t.Fatalf("the request is %s", got)
	}
}

// terminalGot returns all that reached the terminal, up to a plain yes that must reach it too.
func (w *world) terminalGot() (all []router.Summons) {
	w.t.Helper()
	w.text("Yes please")
	w.eventually("the terminal", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		all = slices.Clone(w.summoned)
		return len(all) > 0 && all[len(all)-1].Message.Text == "Yes please"
	})
	return all
}
