package terminal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/mention"
)

const (
	// maxTerminals counts those that are only remembered, of which the oldest makes way.
	maxTerminals = 64
	maxDone      = 32
)

// state is what outlives the gate's process. It holds no message's words.
type state struct {
	// Terminals are in order of succession.
	Terminals []*record `json:"terminals"`
	// Orphans were waiting for a terminal that ended, and are to be routed anew.
	Orphans []gate.Origin `json:"orphans,omitempty"`
	// Done is the latest messages to be dealt with, since a feed may repeat one after a crash.
	Done []string `json:"done,omitempty"`
}

type record struct {
	Name  string `json:"name"`
	Agent string `json:"agent"`
	// Place stands for its folder, by which a new session finds its old name.
	Place string `json:"place"`
	// Session is the hash of its key.
	Session string    `json:"session"`
	Live    bool      `json:"live,omitempty"`
	Off     bool      `json:"off,omitempty"`
	Seen    time.Time `json:"seen"`

	Waiting []*delivery `json:"waiting,omitempty"`
	// Heard is the latest summons from each chat, which lets it answer there.
	Heard []gate.Origin `json:"heard,omitempty"`
}

type delivery struct {
	gate.Origin
	CatchUp bool      `json:"catch_up,omitempty"`
	Queued  time.Time `json:"queued"`
	// Handed means that the terminal may have it, so no other may get it.
	Handed bool `json:"handed,omitempty"`
	Slow   bool `json:"-"`
}

func first[T any](all []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

func (s *state) named(name string) *record {
	return first(s.Terminals, func(t *record) bool { return t.Name == name })
}

func (s *state) main() *record {
	return first(s.Terminals, func(t *record) bool { return t.Live && !t.Off })
}

func (s *state) forget(t *record) {
	s.Terminals = slices.DeleteFunc(s.Terminals, func(other *record) bool { return other == t })
}

func (s *state) finish(d *delivery) {
	s.Done = append(s.Done[max(0, len(s.Done)+1-maxDone):], d.Envelope.ID)
}

func (t *record) waiting(id string) *delivery {
	return first(t.Waiting, func(d *delivery) bool { return d.Envelope.ID == id })
}

func (b *Board) read() (s state, _ error) {
	raw, err := os.ReadFile(b.Gate.Home.Path(config.TerminalsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = config.DecodeJSON(raw, &s)
	}
	if err != nil {
		return state{}, err
	}
	for _, t := range s.Terminals {
		if t == nil || slices.Contains(t.Waiting, nil) {
			return state{}, errors.New("an entry is empty")
		}
		if name, ok := mention.Name(t.Name); !ok || name != t.Name || s.named(name) != t {
			return state{}, errors.New("a terminal's name is wrong, or there twice")
		}
	}
	return s, nil
}

// setAside keeps a damaged state file for the owner to look at, and goes on without it.
func (b *Board) setAside(damage error) {
	path, aside := b.Gate.Home.Path(config.TerminalsFile), b.Gate.Home.Path(config.DamagedTerminalsFile)
	b.Gate.Log.Error("the terminals' state file is damaged, and is set aside", "file", aside, "error", errors.Join(damage, os.Rename(path, aside)))
	b.Router.Tell(gate.Origin{}, "The list of terminals was damaged, so they get new names, and a message that was waiting for one must be sent again. The old list is kept as "+config.DamagedTerminalsFile+".")
}

// save writes the state, and has every terminal look at it.
func (b *Board) save() error {
	b.ringAll()
	raw, err := json.MarshalIndent(b.state, "", "  ")
	if err == nil {
		err = config.WriteFile(b.Gate.Home.Path(config.TerminalsFile), raw, 0o600)
	}
	if err != nil {
		b.Gate.Log.Error("cannot save the terminals", "error", err)
		return fault.Unavailable.Errorf("the list of terminals cannot be saved; see `whogoes logs`")
	}
	return nil
}

// saveOrLog is for a change that has happened whether or not it can be saved.
func (b *Board) saveOrLog() { _ = b.save() }
