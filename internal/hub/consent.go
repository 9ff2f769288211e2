package hub

import (
	"cmp"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

// The words that the owner types for what a tap must not do by accident.
const (
	ConsentFull = "full access"
	ConsentOpen = "open to anyone"
)

// FullMeans is what the owner must know before typing ConsentFull.
const FullMeans = "At level full they reach your terminals, and through them everything that your account on this machine can do."

// CheckConsent refuses unless the owner typed the words.
func CheckConsent(typed, words string) error {
	if !strings.EqualFold(strings.Join(strings.Fields(strings.Trim(strings.TrimSpace(typed), `"'“”‘’.`)), " "), words) {
		return fault.Invalid.Errorf("this takes your typed consent: type the words %q, or on the command line give them as --consent", words)
	}
	return nil
}

// consented checks an approval's typed consent, and fills in the level that a LetIn card leaves to it.
func (d Decision) consented(card Card) (Decision, error) {
	if card.Consent != "" {
		return d, CheckConsent(d.Consent, card.Consent)
	}
	if card.LetIn {
		rights := *cmp.Or(d.Rights, &policy.Plain)
		if rights.Command == "" && strings.TrimSpace(d.Consent) != "" {
			rights.Command = policy.Full
		}
		rights.Command, d.Rights = cmp.Or(rights.Command, policy.Chat), &rights
	}
	if d.Rights != nil && d.Rights.Command == policy.Full {
		return d, CheckConsent(d.Consent, ConsentFull)
	}
	return d, nil
}
