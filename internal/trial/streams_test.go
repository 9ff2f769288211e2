//go:build linux

package trial

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/terminal"
)

const terminalName = "trial-1"

// checkEvent judges an event, which cannot have been decided on before its stream was opened or its words written.
func (w *world) checkEvent(actor string, event any, opened time.Time) (found []*words) {
	text, _ := json.Marshal(event) // it came as JSON
	found = w.find(string(text))
	// Any further words are a preview's, which may have come since.
	if len(found) > 0 && found[0].written.After(opened) {
		opened = found[0].written
	}
	w.checkRelease(actor+"'s stream", actor, string(text), since(opened))
	return found
}

// watch follows every channel, going on from its last event whenever the stream breaks.
func (w *world) watch(ctx context.Context, told *sync.Map) {
	for after := ""; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		opened := time.Now()
		for e, err := range w.service.Load().remote.As(w.tokens["watch"]).Watch(ctx, gate.WatchQuery{After: after}) {
			if err != nil {
				w.checkLog("the end of a stream", err.Error())
				break
			}
			if e.ID != "" {
				after = e.ID
			}
			if found := w.checkEvent("watch", e, opened); e.Event == gate.EventMessage && len(found) > 0 && found[0].draft == nil {
				if _, again := told.LoadOrStore(found[0], nil); again {
					w.fail("the stream told of %v twice", found[0])
				}
			}
			w.count("events: " + e.Event)
		}
	}
}

// attend is a terminal that answers each of the owner's notes.
func (w *world) attend(ctx context.Context, replies *sync.Map) {
	session := terminal.Session{Key: "the session of the trial"}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		client := w.socket().As(w.tokens["terminal"])
		// It ends with every kill and pause.
		_ = client.Attach(ctx, terminal.Hello{Session: session, Project: "trial"}, func(e terminal.Event) {
			if e.Message == nil {
				return
			}
			// Its release is recorded when it is routed, which may be before this stream began.
			found := w.checkEvent("@"+e.Terminal.Name, e, time.Time{})
			if len(found) != 1 || found[0].author != me || found[0].summons {
				w.broke(7, "the terminal was given %q, which the owner did not write to it", e.Message.Text)
				return
			}
			if _, err := api.TerminalAck.Call(ctx, client, terminal.Receipt{Session: session, ID: e.Message.ID}); err != nil {
				return
			}
			wanted, _ := w.newDraft(me)
			replies.Store(found[0], wanted)
			wanted.asking()
			_, err := api.TerminalReply.Call(ctx, client, terminal.Reply{Session: session, Text: wanted.text})
			if wanted.answered(err == nil); err == nil {
				w.count("replies of the terminal")
			}
		})
	}
}
