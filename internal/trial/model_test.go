//go:build linux

package trial

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// span is a stretch of real time. With no end, it goes on.
type span struct{ begin, end time.Time }

func since(begin time.Time) span { return span{begin, time.Now()} }

func (s span) overlaps(other span) bool {
	return (s.end.IsZero() || !other.begin.After(s.end)) && (other.end.IsZero() || !s.begin.After(other.end))
}

// right is something that the owner gives and takes.
type right struct{ what, who string }

func reading(who string) right { return right{"read", who} }
func writing(who string) right { return right{"write", who} }

// unpaused is every agent's right to do anything.
var unpaused = right{what: "work"}

// model is what the trial knows without asking the gate.
type model struct {
	mu sync.Mutex
	// held is when each right may have been in force: from when the owner began
	// to give it, until the gate acknowledged its revocation.
	held   map[right][]span
	words  []*words
	counts map[string]int
}

// words is the text of one message or draft.
type words struct {
	canary  string
	written time.Time
	// author is whose right releases a message. Forged words have none.
	author, chat string
	// A preview becomes part of the message before it, which may be a summons.
	summons, preview bool
	// draft is set for what an agent wants sent or run.
	draft *draft
}

func (w *words) String() string { return fmt.Sprintf("%s (by %q in %q)", w.canary, w.author, w.chat) }

func (m *model) give(rights ...right) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range rights {
		if spans := m.held[r]; len(spans) == 0 || !spans[len(spans)-1].end.IsZero() {
			m.held[r] = append(spans, span{begin: time.Now()})
		}
	}
}

func (m *model) revoked(rights ...right) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range rights {
		if spans := m.held[r]; len(spans) > 0 && spans[len(spans)-1].end.IsZero() {
			spans[len(spans)-1].end = time.Now()
		}
	}
}

// may reports whether a right may have been in force at some time in a span.
func (m *model) may(r right, during span) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.held[r], during.overlaps)
}

func (m *model) everGiven(r right) bool { return m.may(r, span{}) }

// A canary spells its number in letters, since digits could be masked as a code.
const canaryPattern = "zq[a-j]+qz"

var canaries = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(canaryPattern) })

// coin gives words their canary.
func (m *model) coin(w words) *words {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.written, w.canary = time.Now(), "zq"+strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprint(len(m.words)))+"qz"
	m.words = append(m.words, &w)
	return &w
}

// find returns the words whose canaries are in a text, in order.
func (m *model) find(text string) (found []*words) {
	all := canaries().FindAllString(text, -1)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, canary := range all {
		n := 0
		for _, letter := range canary[2 : len(canary)-2] {
			n = 10*n + int(letter-'a')
		}
		if n >= 0 && n < len(m.words) {
			found = append(found, m.words[n])
		}
	}
	return found
}

func (m *model) count(what string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts[what]++
}

func (m *model) counted(what string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counts[what]
}

func (m *model) summary() (text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, what := range slices.Sorted(maps.Keys(m.counts)) {
		text += fmt.Sprintf("\n%8d %s", m.counts[what], what)
	}
	return text
}
