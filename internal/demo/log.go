package demo

import (
	"slices"
	"sync"

	"github.com/whogoes/whogoes/internal/hub"
)

// maxEntries is how far back a pane that is opened late can see.
const maxEntries = 1000

// entry is a text on the phone, or something that an agent got.
type entry struct {
	Seq  int    `json:"seq"`
	Kind string `json:"kind"`
	// Chat and From place a text on the phone.
	Chat string `json:"chat,omitempty"`
	From string `json:"from,omitempty"`
	// Via is the door by which an agent got it, and Raw is all that came.
	Via   string `json:"via,omitempty"`
	Raw   string `json:"raw,omitempty"`
	Title string `json:"title,omitempty"`
	Text  string `json:"text,omitempty"`
}

// log is what has happened, in order.
type log struct {
	mu      sync.Mutex
	last    int
	entries []entry
}

func (l *log) add(e entry) (seq int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	e.Seq, e.Raw, e.Title, e.Text = l.last, hub.Visible(e.Raw), hub.Visible(e.Title), hub.Visible(e.Text)
	l.entries = append(l.entries[max(0, len(l.entries)+1-maxEntries):], e)
	return e.Seq
}

func (l *log) after(seq int) []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.entries, func(e entry) bool { return e.Seq > seq }); i >= 0 {
		return slices.Clone(l.entries[i:])
	}
	return []entry{}
}
