package policy

import (
	"iter"
	"maps"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// Set is one channel's rules and passes at one moment. Its zero value allows nothing.
type Set struct {
	rules  map[address.Address]Rule
	passes map[passKey]Pass
	now    time.Time
}

type passKey struct {
	subject address.Address
	message string
}

// NewSet indexes a channel's rules and passes as they stand at a time.
func NewSet(rules []Rule, passes []Pass, now time.Time) Set {
	s := Set{make(map[address.Address]Rule, len(rules)), make(map[passKey]Pass, len(passes)), now}
	for _, r := range rules {
		s.rules[r.Subject] = r
	}
	for _, p := range passes {
		s.passes[passKey{p.Subject, p.Message}] = p
	}
	return s
}

// At returns the same set at another time, when other rules may have expired.
func (s Set) At(now time.Time) Set {
	s.now = now
	return s
}

// Rules yields the rules in force, in no order.
func (s Set) Rules() iter.Seq[Rule] {
	return func(yield func(Rule) bool) {
		for r := range maps.Values(s.rules) {
			if r.Live(s.now) && !yield(r) {
				return
			}
		}
	}
}

// Match returns the most specific rule in force for a. With none, its Status is
// Unknown. Only an approved rule has rights.
func (s Set) Match(a address.Address) Rule {
	for _, subject := range a.Covering() {
		if r, ok := s.rules[subject]; ok && r.Live(s.now) {
			if r.Status != Approved {
				r.Rights = Rights{}
			}
			return r
		}
	}
	return Rule{Status: Unknown}
}

// Verdict is the decision on one message.
type Verdict struct {
	Released bool
	// Codes leaves one-time codes and sign-in links in.
	Codes bool
	// Digest, if set, releases the message only while its words still match.
	Digest string
}

// Judge decides on a message by its envelope alone.
func (s Set) Judge(e channel.Envelope) Verdict {
	if e.Trust == channel.Failed {
		return Verdict{}
	}
	rights := s.rightsOver(e)
	if rights.Read && (e.Trust == channel.Verified || rights.Unverified) {
		return Verdict{Released: true, Codes: rights.Codes}
	}
	if pass, ok := s.pass(e.Chat, e.ID); ok && e.ID != "" && s.Match(e.Author).Status != Denied {
		return Verdict{Released: true, Digest: pass.Digest}
	}
	return Verdict{}
}

// Released reports whether a rule lets out an envelope's words. It is the
// question that channels ask about reactions, votes and titles.
func (s Set) Released(e channel.Envelope) bool {
	v := s.Judge(e)
	return v.Released && v.Digest == ""
}

// rightsOver returns the rights that hold for everyone whose words a message may carry.
func (s Set) rightsOver(e channel.Envelope) Rights {
	chat := s.Match(e.Chat).Rights
	switch {
	case e.FromMe:
		// Outgoing mail may quote any of its recipients.
		for _, to := range e.To {
			chat = both(chat, s.Match(to).Rights)
		}
		return chat
	case e.Author == "":
		return Rights{}
	case e.Author == e.Chat:
		return chat
	}
	author := s.Match(e.Author)
	if e.Chat.Kind() != address.Group {
		return both(chat, author.Rights)
	}
	rights := chat.Union(author.Rights)
	rights.Read = chat.Read && (author.Rights.Read || chat.Everyone && author.Status != Denied)
	return rights
}

func both(a, b Rights) Rights {
	return Rights{Read: a.Read && b.Read, Unverified: a.Unverified && b.Unverified, Codes: a.Codes && b.Codes}
}

func (s Set) pass(subject address.Address, message string) (Pass, bool) {
	p, ok := s.passes[passKey{subject.Public(), message}]
	return p, ok && live(p.Expires, s.now) && s.Match(subject).Status != Denied
}

// HasMessagePass reports whether single messages of a chat were released.
func (s Set) HasMessagePass(chat address.Address) bool {
	for key := range s.passes {
		if key.message != "" && key.subject == chat.Public() {
			if _, ok := s.pass(chat, key.message); ok {
				return true
			}
		}
	}
	return false
}

// Writing is how freely an agent may write to someone.
type Writing int

// The degrees of writing.
const (
	Held Writing = iota
	// RepliesOnly is a domain's write right: it reaches only those who wrote first.
	RepliesOnly
	Free
)

// Writing says how freely an agent may write to a without asking.
func (s Set) Writing(a address.Address) Writing {
	if _, ok := s.pass(a, ""); ok {
		return Free
	}
	switch r := s.Match(a); {
	case !r.Rights.Write:
		return Held
	case r.Subject.Kind() == address.Domain:
		return RepliesOnly
	}
	return Free
}
