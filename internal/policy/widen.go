package policy

import (
	"maps"
	"time"

	"github.com/whogoes/whogoes/internal/address"
)

// Widens reports whether replacing a subject's rule with next, or with nothing
// if next is nil, could let anybody's rights grow, now or at some expiry.
func (s Set) Widens(subject address.Address, next *Rule) bool {
	after := s
	after.rules = make(map[address.Address]Rule, len(s.rules))
	maps.Copy(after.rules, s.rules)
	delete(after.rules, subject)
	if next != nil {
		after.rules[subject] = *next
	}

	moments := []time.Time{s.now}
	for _, set := range []Set{s, after} {
		for r := range set.Rules() {
			// An alias hides its domain, so any domain rule may be the one behind it.
			if !r.Expires.IsZero() && (r.Subject == subject || r.Subject.Kind() == address.Domain) {
				moments = append(moments, r.Expires)
			}
		}
	}
	for _, at := range moments {
		was, will := s.At(at).Match(subject), after.At(at).Match(subject)
		switch {
		case was.Status == Denied && will.Status != Denied:
			// A block also holds in groups open to everyone and against passes.
			return true
		case was.Status != Approved && will.Status == Approved:
			// Even with no rights: cards show the word, and snazi's clients read by it.
			return true
		case will.Rights.Union(was.Rights) != was.Rights:
			return true
		case will.Rights.Write && will.Subject == subject && was.Subject != subject:
			// A domain's write right covers replies only.
			return true
		case subject.Kind() == address.Alias && was.Status != Unknown && will.Status == Unknown:
			return true
		}
	}
	return false
}
