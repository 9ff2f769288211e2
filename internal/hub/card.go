package hub

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/policy"
)

// Card is what the owner sees of a request. The gate draws it from the typed
// payload. All of it is plain text, and none of it is a received message.
type Card struct {
	// Title says what would happen. It outlives the request, so it holds no draft.
	Title    string   `json:"title"`
	Parties  []Party  `json:"parties,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Standing says what approving "for a while" or "always" would leave behind.
	Standing Standing `json:"standing,omitempty"`
	// Mailboxes are the other channels that a decision on senders can also cover.
	Mailboxes []string `json:"mailboxes,omitempty"`
	// Summoner is a party who named a tag without the right. Allowing them also
	// gives the command right at level chat, as "everyone" does to their group.
	Summoner address.Address `json:"summoner,omitempty"`
	// Editable lets the owner change Text before approving.
	Editable bool `json:"editable,omitempty"`
	// LetIn means that approving gives the parties the command right: at level
	// chat, or with ConsentFull typed, at level full.
	LetIn bool `json:"let_in,omitempty"`
	// Consent is the words that the owner must type to approve.
	Consent string `json:"consent,omitempty"`
	// Money takes Fresh proof to approve.
	Money bool `json:"money,omitempty"`
	// Cost is the most that it can spend, or nil if there is no bound.
	Cost *decimal.Decimal `json:"cost,omitempty"`
	Draft
}

// agentLabel returns the agent's name for a party, if it will do for a label.
func (c Card) agentLabel(subject address.Address) string {
	for _, party := range c.Parties {
		if label, err := CleanLabel(party.AgentLabel); err == nil && party.Address.Is(subject) {
			return label
		}
	}
	return ""
}

// Draft is the part of a card that is erased when its request ends.
type Draft struct {
	Facts []Fact `json:"facts,omitempty"`
	// Terms are the values that a standing grant can pin.
	Terms []Fact `json:"terms,omitempty"`
	// Amounts decide the cost. A grant pins them too, unless it limits the money.
	Amounts []Fact `json:"amounts,omitempty"`
	// Text is the message that would go out.
	Text string `json:"text,omitempty"`
	// Why is the agent's own account, to be shown apart, as a quote.
	Why string `json:"why,omitempty"`
	// Edit is the owner's replacement for Text.
	Edit *string `json:"edit,omitempty"`
}

// Standing is a lasting permission that an approval can leave behind.
type Standing string

// The kinds of standing. With none, a request can only be approved once.
const (
	// StandingRule allows the parties. Such a request runs nothing.
	StandingRule Standing = "rule"
	// StandingWrite lets agents write to the parties. It never lets them read.
	StandingWrite Standing = "write"
	// StandingGrant lets this agent repeat this action within limits.
	StandingGrant Standing = "grant"
)

// Party is someone whom a request concerns.
type Party struct {
	// Role is empty for a sender, or says how they would get it: To, Cc, Bcc.
	Role    string          `json:"role,omitempty"`
	Address address.Address `json:"address"`
	// Contact is the name in Contacts, and Label the owner's own.
	Contact string `json:"contact,omitempty"`
	Label   string `json:"label,omitempty"`
	// AgentLabel is an agent's name for them, to be shown only as a quote.
	AgentLabel string        `json:"agent_label,omitempty"`
	Status     policy.Status `json:"status"`
	// Unverified means that a plain Allow would still withhold their recent messages.
	Unverified bool    `json:"unverified,omitempty"`
	Members    []Party `json:"members,omitempty"`
}

// Describe names a party in words, by address first.
func (p Party) Describe() string {
	text := string(p.Address)
	if p.Contact != "" {
		text += ", in Contacts as " + p.Contact
	}
	if p.Label != "" {
		text += ", your label " + p.Label
	}
	if p.AgentLabel != "" {
		text += fmt.Sprintf(", which an agent calls %q", p.AgentLabel)
	}
	if p.Status != policy.Unknown {
		text += " (" + string(p.Status) + ")"
	}
	if p.Unverified {
		text += " (wrote unverified messages)"
	}
	return text
}

// Fact is one named value.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Visible writes out each character that would hide or reorder text on a card,
// or act on a terminal, as ⟨U+202E⟩. Line breaks, tabs and emoji stay.
func Visible(s string) string {
	var b strings.Builder
	var last rune
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		// Emoji and several scripts need one joiner or selector after a character.
		joins := (r == '\u200c' || r == '\u200d' || r == '\ufe0f') && last > unicode.MaxLatin1 && last != r && last != '\u200c' && last != '\u200d'
		hidden := !unicode.IsGraphic(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		if hidden && !joins && r != '\n' && r != '\t' {
			fmt.Fprintf(&b, "⟨%U⟩", r)
		} else {
			b.WriteRune(r)
		}
		last = r
	}
	return b.String()
}
