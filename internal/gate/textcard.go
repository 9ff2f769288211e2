package gate

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mask"
	"github.com/whogoes/whogoes/internal/mention"
)

// maxTextCard is the most characters of a card that one can be asked to read in a text.
const maxTextCard = 1500

// textCard draws a whole card between two lines that bear its code. No agent knows
// the code, so however a phone wraps the lines, none can fake where a card starts
// or ends. A card that cannot be decided by text says where it can.
func textCard(r hub.Request, code string) (text string, hasCode bool) {
	asks := fmt.Sprintf("Agent %s asks", oneLine(r.Agent))
	if r.Channel != "" {
		asks += " on " + r.Channel
	}
	asks += ": " + oneLine(r.Card.Title)
	body := cardBody(r.Card)

	var obstacle string
	switch {
	case r.Card.Money:
		obstacle = "Money is never approved by text."
	case r.Card.Consent != "":
		obstacle = "It takes your typed consent."
	case utf8.RuneCountInString(asks+body) > maxTextCard:
		obstacle = "It is too long to show in a text."
	case mention.PassesForApproval(asks + body):
		obstacle = "Its words imitate a notice or an answer."
	default:
		return fmt.Sprintf("▼ %s\n%s\n%s▲ %s", code, asks, body, howToAnswer(r.Card, code)), true
	}
	where := "Run `whogoes requests review` on the gate's machine."
	if PhoneCanOpen(r.URL) {
		where = "Open " + r.URL + " to decide."
	}
	return fmt.Sprintf("▽ No code\n%.200s\n△ %s %s", mention.HideCodes(asks, mask.HiddenCode, true), obstacle, where), false
}

// cardBody starts every line with words of ours, or with a bar.
func cardBody(card hub.Card) string {
	var b strings.Builder
	quote := func(heading, text string) {
		if text != "" {
			fmt.Fprintf(&b, "%s\n│ %s\n", heading, strings.ReplaceAll(hub.Visible(text), "\n", "\n│ "))
		}
	}
	for _, warning := range card.Warnings {
		fmt.Fprintf(&b, "Warning: %s\n", oneLine(warning))
	}
	for _, party := range card.Parties {
		fmt.Fprintf(&b, "• %s\n", oneLine(strings.TrimSpace(party.Role+" "+party.Describe())))
		for _, member := range party.Members {
			fmt.Fprintf(&b, "• member %s\n", oneLine(member.Describe()))
		}
	}
	for _, fact := range card.Facts {
		// A tool's input has names that its caller chose.
		if name := "• " + oneLine(fact.Name) + ":"; strings.Contains(fact.Value, "\n") {
			quote(name, fact.Value)
		} else {
			fmt.Fprintf(&b, "%s %s\n", name, hub.Visible(fact.Value))
		}
	}
	quote("The message:", card.Text)
	quote("The agent says:", card.Why)
	return b.String()
}

func oneLine(text string) string { return strings.ReplaceAll(hub.Visible(text), "\n", "⟨U+000A⟩") }

func howToAnswer(card hub.Card, code string) string {
	how := fmt.Sprintf("Reply yes %s or no %[1]s.", code)
	switch card.Standing {
	case hub.StandingRule:
		how += " Yes lets agents read them and write back from now on; add 1d for a day only."
		if card.LetIn {
			how += " They may also summon your tags, at level chat, but not reach your terminals."
		}
		if slices.ContainsFunc(card.Parties, func(p hub.Party) bool { return p.Unverified }) {
			how += " Unverified messages stay withheld."
		}
	case hub.StandingWrite:
		how += " Yes is for this once; add 1d or always to let agents write to them without asking."
	}
	return how
}
