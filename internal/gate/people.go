package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/contacts"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// SubjectQuery names one subject.
type SubjectQuery struct {
	Sender  string `json:"sender" jsonschema:"a phone number, email address or group:ID"`
	Channel string `json:"channel,omitempty"`
}

// Standing is how the owner regards a subject.
type Standing struct {
	Channel     string          `json:"channel"`
	Sender      address.Address `json:"sender"`
	Status      policy.Status   `json:"status"`
	Label       *string         `json:"label"`
	ContactName *string         `json:"contact_name"`
	Rights      policy.Rights   `json:"rights"`
	ExpiresAt   string          `json:"expires_at,omitempty"`
}

// Check says whether a subject is allowed, and with which rights.
func (g *Gate) Check(ctx context.Context, caller Caller, q SubjectQuery) (Standing, error) {
	v, err := g.view(ctx, caller, "check", config.Read, q.Channel)
	if err != nil {
		return Standing{}, err
	}
	subject, err := v.subject(ctx, q.Sender)
	if err != nil {
		return Standing{}, err
	}
	rule := v.set.Match(subject)
	if err := v.record(ctx, subject, hub.OK, string(rule.Status)); err != nil {
		return Standing{}, err
	}
	standing := Standing{v.spec.ID, subject.Public(), rule.Status, v.label(subject), orNull(v.names(ctx, subject)[subject]), rule.Rights, ""}
	standing.Rights.Write = rule.Rights.Write || v.set.Writing(subject) == policy.Free || v.cfg.IsMe(subject)
	if !rule.Expires.IsZero() {
		standing.ExpiresAt = stamp(rule.Expires)
	}
	return standing, nil
}

// NameQuery looks for people by name.
type NameQuery struct {
	Name    string `json:"name,omitempty" jsonschema:"part of a name; empty lists everyone with a label"`
	Channel string `json:"channel,omitempty"`
}

// Matches are the people that a name may mean.
type Matches struct {
	Channel   string  `json:"channel"`
	Query     string  `json:"query"`
	Matches   []Match `json:"matches"`
	Truncated bool    `json:"truncated,omitempty" jsonschema:"more contacts have this name; give more of it"`
}

// Match is one address that a name may mean.
type Match struct {
	SenderAddress address.Address `json:"sender_address"`
	Label         *string         `json:"label"`
	Status        policy.Status   `json:"status"`
	ContactName   *string         `json:"contact_name"`
}

// maxContactMatches, and matching whole words only, keep an agent from copying out the address book.
const maxContactMatches = 10

// Resolve finds addresses by label, or by name in Contacts.
func (g *Gate) Resolve(ctx context.Context, caller Caller, q NameQuery) (Matches, error) {
	v, err := g.view(ctx, caller, "resolve", config.Read, q.Channel)
	if err != nil {
		return Matches{}, err
	}
	if err := v.record(ctx, "", hub.OK, ""); err != nil {
		return Matches{}, err
	}
	words := strings.Fields(contacts.Fold(q.Name))
	wanted := strings.Join(words, " ")
	var found []address.Address
	for r := range v.set.Rules() {
		if labels := contacts.Fold(r.Label) + "\n" + contacts.Fold(r.AgentLabel); labels != "\n" && strings.Contains(labels, wanted) {
			found = append(found, r.Subject)
		}
	}
	slices.Sort(found)
	result := Matches{Channel: v.spec.ID, Query: q.Name, Matches: []Match{}}
	if len(words) > 0 {
		found, result.Truncated = v.addContacts(ctx, found, words)
	}
	names := v.names(ctx, found...)
	for _, a := range found {
		result.Matches = append(result.Matches, Match{a.Public(), v.label(a), v.set.Match(a).Status, orNull(names[a])})
	}
	return result, nil
}

func (v *view) addContacts(ctx context.Context, found []address.Address, words []string) (_ []address.Address, truncated bool) {
	cards, err := v.contacts().Find(ctx, words[0])
	if err != nil {
		return found, false
	}
	room := maxContactMatches
	for _, card := range cards {
		name := contacts.Fold(card.Name)
		whole := !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(strings.Fields(name), word) })
		switch {
		case slices.Contains(found, card.Address), !v.reaches(card.Address):
		case v.ownRule(card.Address).Subject != "" && containsAll(name, words):
			found = append(found, card.Address)
		case whole && room == 0:
			truncated = true
		case whole:
			found, room = append(found, card.Address), room-1
		}
	}
	return found, truncated
}

// reaches reports whether the channel can carry messages for such an address.
func (v *view) reaches(a address.Address) bool { return !v.spec.IsMail() || a.Kind() == address.Email }

func containsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// LabelChange gives a subject a display name.
type LabelChange struct {
	Sender  string `json:"sender"`
	Name    string `json:"name" jsonschema:"at most 64 characters"`
	Channel string `json:"channel,omitempty"`
}

// Labelled is the answer to a LabelChange.
type Labelled struct {
	OK      bool            `json:"ok"`
	Channel string          `json:"channel"`
	Sender  address.Address `json:"sender"`
	Label   string          `json:"label"`
	Result  struct {
		Sender hub.Row `json:"sender"`
	} `json:"result"`
}

// Label names a subject that has a rule. It makes no rule and changes no right.
func (g *Gate) Label(ctx context.Context, caller Caller, change LabelChange) (Labelled, error) {
	v, err := g.view(ctx, caller, "label", config.Read, change.Channel)
	if err != nil {
		return Labelled{}, err
	}
	subject, err := v.subject(ctx, change.Sender)
	if err != nil {
		return Labelled{}, err
	}
	if strings.TrimSpace(change.Name) == "" {
		return Labelled{}, fault.Invalid.Errorf("a name is needed: give --name")
	}
	rule, err := g.Hub.Relabel(ctx, v.agent.Name, v.spec.ID, subject, change.Name)
	if err != nil {
		return Labelled{}, err
	}
	done := Labelled{OK: true, Channel: v.spec.ID, Sender: rule.Subject, Label: rule.AgentLabel}
	done.Result.Sender = hub.RowOf(rule)
	return done, nil
}
