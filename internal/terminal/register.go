package terminal

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mention"
)

// register gives a line its session's record, or else one that an earlier terminal left in that place, or a new one.
func (b *Board) register(agent string, hello Hello, l *line) (*record, error) {
	if len(hello.Key) < minKey {
		return nil, fault.Invalid.Errorf("a session is at least %d random characters", minKey)
	}
	taken := b.tags()
	b.lock()
	defer b.mu.Unlock()
	if b.running == nil || b.running.Err() != nil {
		return nil, errNotServing
	}
	s, session, place := &b.state, sessionOf(agent, hello.Session), config.HashToken(hello.Project+"\x00"+hello.Place)
	t := first(s.Terminals, func(t *record) bool { return t.Session == session })
	if t == nil {
		for _, old := range s.Terminals {
			if !old.Live && old.Agent == agent && old.Place == place && (t == nil || old.Name < t.Name) {
				t = old
			}
		}
		if t == nil && len(s.Terminals) >= maxTerminals {
			oldest := first(s.Terminals, func(t *record) bool { return !t.Live })
			if oldest == nil {
				return nil, fault.Throttled.Errorf("%d terminals are running, which is the most; close one", maxTerminals)
			}
			s.forget(oldest)
		}
		t = cmp.Or(t, &record{})
		*t = record{Name: t.Name, Agent: agent, Place: place, Session: session}
	}
	if !t.Live {
		s.forget(t)
		s.Terminals = append(s.Terminals, t)
	}
	for n := 1; t.Name == "" || slices.Contains(taken, t.Name); n++ {
		if name := slug(hello.Project) + "-" + strconv.Itoa(n); s.named(name) == nil {
			t.Name = name
		}
	}
	t.Live, t.Seen = true, b.Gate.Now()
	if err := b.save(); err != nil {
		b.end(t)
		return nil, err
	}
	b.lines[session] = l
	return t, nil
}

func sessionOf(agent string, s Session) string { return config.HashToken(agent + "\x00" + s.Key) }

// tags lists the names that the other responders have.
func (b *Board) tags() (names []string) {
	for _, responder := range b.Router.Responders {
		names = append(names, responder.Names()...)
	}
	return names
}

// slug makes the start of a name from any folder's name.
func slug(project string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(project))
	name := strings.Join(strings.FieldsFunc(plain, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' }), "-")
	return cmp.Or(strings.TrimRight(name[:min(len(name), mention.MaxName-len("-100"))], "-"), "terminal")
}
