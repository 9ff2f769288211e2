// Package link is a terminal's end of the wire: it keeps one terminal attached to
// the gate, across the gate's restarts, and puts each message's files on disk.
//
//	l := link.New(dial, folder)
//	go l.Run(ctx, func(e link.Event) { … l.Acknowledge(ctx, e.Message.ID) … })
//	sent, err := l.Reply(ctx, terminal.Reply{Chat: chat, Text: "Done."})
//
// Each message is given once. Acknowledge it when the agent has it, and not
// before: if the terminal ends first, the owner is then told.
package link

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/heic"
	"github.com/whogoes/whogoes/internal/scratch"
	"github.com/whogoes/whogoes/internal/terminal"
)

const (
	// The wait before attaching again doubles between these. The gate keeps a place for longer.
	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second
	// quietFor is how long the gate may be away, as in a restart, before that is an event.
	quietFor = 3 * time.Second
	// patience is how long a call waits for the terminal to be attached.
	patience  = 5 * time.Second
	maxRecent = 200
)

// Offline is the event by which a link says why it is not attached. It goes on trying.
const Offline = "offline"

// Event is one of package terminal's, or Offline.
type Event struct {
	terminal.Event
	// Prompt is a message as an agent should be given it: who wrote, where to answer, the text and the files.
	Prompt string     `json:"prompt,omitempty"`
	Files  []File     `json:"files,omitempty"`
	Error  string     `json:"error,omitempty"`
	Code   fault.Kind `json:"code,omitempty"`
}

// Link is one terminal.
type Link struct {
	// Sips converts HEIC pictures. New sets it on macOS.
	Sips string

	dial  func(context.Context) (*api.Client, error)
	hello terminal.Hello
	// folder holds the files until Run returns.
	folder *scratch.Folder

	mu     sync.Mutex
	client *api.Client
	// why is what keeps it from being attached, if it has been so for a while.
	why    error
	recent []*given
}

type given struct {
	id           string
	acknowledged bool
}

// New makes a terminal for an agent that works in a folder. Dial is called for each attempt to attach.
func New(dial func(context.Context) (*api.Client, error), folder string) *Link {
	host, _ := os.Hostname() // it only tells apart two machines that share a token
	return &Link{Sips: heic.Sips(), dial: dial, hello: terminal.Hello{
		Session: terminal.Session{Key: rand.Text()}, Project: filepath.Base(folder), Place: config.HashToken(host + "\x00" + folder),
	}}
}

// Run calls each with the terminal's events, one at a time, until ctx ends. It
// then detaches, and erases the files.
func (l *Link) Run(ctx context.Context, each func(Event)) error {
	scratch.Sweep()
	var told string
	for wait, lost := firstRetry, time.Now(); ctx.Err() == nil; wait = min(2*wait, lastRetry) {
		client, err := l.dial(ctx)
		if err == nil && fault.KindOf(l.why) == fault.Refused {
			// Asking, unlike being refused, leaves nothing in the audit trail.
			if self, failed := api.Self.Call(ctx, client, struct{}{}); failed == nil && !slices.Contains(self.Scopes, config.Terminal) {
				err = l.why
			}
		}
		if err == nil {
			var attached bool
			if attached, err = l.attach(ctx, client, each); attached {
				wait, lost, told = firstRetry, time.Now(), ""
			}
		}
		if client != nil {
			client.HangUp()
		}
		if ctx.Err() == nil && err.Error() != told && (fault.KindOf(err) != fault.Unavailable || time.Since(lost) > quietFor) {
			told = err.Error()
			l.set(nil, err)
			each(Event{Event: terminal.Event{Event: Offline}, Error: told, Code: fault.KindOf(err)})
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return l.folder.Erase()
}

func (l *Link) attach(ctx context.Context, client *api.Client, each func(Event)) (attached bool, _ error) {
	// The stream outlives ctx until the gate has been told, so that it takes this for no crash of its own.
	streaming, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		defer hangUp()
		parting, cancel := context.WithTimeout(streaming, lastRetry)
		defer cancel()
		_, _ = api.TerminalDetach.Call(parting, client, l.hello.Session) // hanging up says the same
	})()
	defer l.set(nil, nil)
	err := client.Attach(streaming, l.hello, func(e terminal.Event) {
		attached = true
		l.set(client, nil)
		if e.Message == nil {
			each(Event{Event: e})
		} else if l.isNew(ctx, e.Message.ID) {
			files := l.fetch(ctx, client, e.Message.Attachments)
			each(Event{Event: e, Prompt: prompt(e, files), Files: files})
		}
	})
	return attached, err
}

func (l *Link) set(client *api.Client, why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client = client; client != nil || why != nil {
		l.why = why
	}
}

// isNew recognises a message that the gate hands over again after a restart.
func (l *Link) isNew(ctx context.Context, id string) bool {
	l.mu.Lock()
	i := slices.IndexFunc(l.recent, func(g *given) bool { return g.id == id })
	again := i >= 0 && l.recent[i].acknowledged
	if i < 0 {
		l.recent = append(l.recent[max(0, len(l.recent)+1-maxRecent):], &given{id: id})
	}
	l.mu.Unlock()
	if again {
		_ = l.Acknowledge(ctx, id) // if this fails too, it comes once more
	}
	return i < 0
}

// attached waits a little for the terminal to be attached.
func (l *Link) attached(ctx context.Context) (*api.Client, error) {
	for deadline := time.Now().Add(patience); ; {
		l.mu.Lock()
		client, why := l.client, l.why
		l.mu.Unlock()
		if client != nil || why != nil {
			return client, why
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, fault.Unavailable.Errorf("this terminal has not reached the gate; see `whogoes status`")
		}
		time.Sleep(firstRetry / 5)
	}
}

func call[In, Out any](ctx context.Context, l *Link, op api.Op[In, Out], in In) (out Out, _ error) {
	client, err := l.attached(ctx)
	if err != nil {
		return out, err
	}
	return op.Call(ctx, client, in)
}

// Acknowledge says that the agent has a message. If the gate is away, it is told on its return.
func (l *Link) Acknowledge(ctx context.Context, id string) error {
	l.mu.Lock()
	i := slices.IndexFunc(l.recent, func(g *given) bool { return g.id == id })
	if i >= 0 {
		l.recent[i].acknowledged = true
	}
	client := l.client
	l.mu.Unlock()
	if i < 0 {
		return fault.NotFound.Errorf("this terminal was given no message with that id")
	} else if client == nil {
		return nil
	}
	_, err := api.TerminalAck.Call(ctx, client, terminal.Receipt{Session: l.hello.Session, ID: id})
	if fault.KindOf(err) == fault.Unavailable {
		return nil
	}
	return err
}

// Claim is Acknowledge for a message that has been kept from the agent for a while.
// It fails with fault.Refused if the rules no longer let the agent have it.
func (l *Link) Claim(ctx context.Context, id string) error {
	_, err := call(ctx, l, api.TerminalAck, terminal.Receipt{Session: l.hello.Session, ID: id, IfAllowed: true})
	return err
}

// Upload hands the gate a file for the next Reply, and closes it.
func (l *Link) Upload(ctx context.Context, file *os.File) (_ gate.FileRef, err error) {
	defer func() { err = errors.Join(err, file.Close()) }()
	client, err := l.attached(ctx)
	if err != nil {
		return gate.FileRef{}, err
	}
	return client.Upload(ctx, filepath.Base(file.Name()), file)
}

// Reply answers in a chat. It fills in the session.
func (l *Link) Reply(ctx context.Context, r terminal.Reply) (gate.Sent, error) {
	r.Session = l.hello.Session
	return call(ctx, l, api.TerminalReply, r)
}

// Messages reads conversations.
func (l *Link) Messages(ctx context.Context, q gate.ThreadsQuery) (gate.Threads, error) {
	return call(ctx, l, api.Threads, q)
}

// Access carries out what follows /imessage:access, or with no command, gives the status.
func (l *Link) Access(ctx context.Context, o terminal.Order) (terminal.Answer, error) {
	o.Session = l.hello.Session
	return call(ctx, l, api.TerminalAccess, o)
}
