//go:build linux

package trial

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

// The owner revokes through the service's socket. To spare the hashing of the
// password, they mostly allow and approve from this process, on the same hub.db.

// ownerActs is the owner's next move, unless they are in the middle of one.
func (w *world) ownerActs(d dice) {
	if !w.deciding.TryLock() {
		return
	}
	defer w.deciding.Unlock()
	who := pick(d, known...)
	// A move that fails may or may not have been made, which the model allows for.
	switch n := d.IntN(40); {
	case w.isPaused():
		_ = w.resume()
	case n < 2:
		if _, err := api.Pause.Call(w.t.Context(), w.socket(), struct{}{}); err == nil {
			w.revoked(unpaused)
			w.count("pauses")
		}
	case n < 3:
		w.replaceAToken()
	case n < 9:
		_ = w.revoke(who, d.oneIn(2))
	case n < 22:
		_ = w.allow(who, !d.oneIn(4))
	default:
		w.decideAll(d)
	}
}

func (w *world) socket() *api.Client { return w.service.Load().socket }

func (w *world) isPaused() bool {
	paused, _ := w.Gate.Gate.Paused(w.t.Context())
	return paused
}

func (w *world) resume() error {
	w.give(unpaused)
	return w.Account.SetPaused(w.t.Context(), gatetest.Owner, false)
}

func (w *world) allow(who string, write bool) error { return w.allowUntil(who, write, time.Time{}) }

func (w *world) allowUntil(who string, write bool, expires time.Time) error {
	rights := policy.Rights{Read: true, Write: write}
	if mayCommand(who) {
		rights.Command = policy.Chat
	}
	if w.give(reading(who)); write {
		w.give(writing(who))
	}
	_, err := w.Account.SetRules(w.t.Context(), gatetest.Owner,
		policy.Rule{Channel: channelOf(who), Subject: address.Address(who), Status: policy.Approved, Rights: rights, Expires: expires})
	if err == nil && !write {
		w.revoked(writing(who))
	}
	return err
}

func mayCommand(who string) bool { return who == me || who == newcomer || slices.Contains(guests, who) }

// revoke blocks someone, or removes their rule.
func (w *world) revoke(who string, block bool) (err error) {
	if block {
		_, err = api.Rule.Call(w.t.Context(), w.socket(), owner.Ruling{Subjects: []string{who}, Channel: channelOf(who), Status: policy.Denied})
	} else {
		_, err = api.Remove.Call(w.t.Context(), w.socket(), gate.SubjectQuery{Sender: who, Channel: channelOf(who)})
	}
	if err == nil {
		w.revoked(reading(who), writing(who))
		w.count("revocations")
	}
	return err
}

func (w *world) replaceAToken() {
	change := owner.AgentChange{Name: "spare", NewToken: true}
	old, err := w.API.Console.SaveAgent(w.t.Context(), gatetest.Owner, change)
	if err != nil {
		return
	}
	_, errBefore := api.Self.Call(w.t.Context(), w.socket().As(old.Token), struct{}{})
	if _, err = w.API.Console.SaveAgent(w.t.Context(), gatetest.Owner, change); cmp.Or(errBefore, err) != nil {
		return
	}
	if _, err := api.Self.Call(w.t.Context(), w.socket().As(old.Token), struct{}{}); err == nil {
		w.broke(4, "a token works after it was replaced")
	}
	w.count("tokens replaced")
}

// decideAll approves some drafts, and denies the rest and every sender.
func (w *world) decideAll(d dice) {
	open, _ := w.Account.Requests(w.t.Context(), hub.RequestQuery{Open: true})
	for _, r := range open {
		if r.Status != hub.Pending {
			continue
		}
		answer := owner.Answer{ID: r.ID, Decision: hub.Decision{Hash: r.Hash}}
		if wanted := w.readCard(r); wanted != nil && d.oneIn(2) {
			answer.Approve = true
			wanted.approved.Store(true)
		}
		var err error
		if client := *w.socket(); d.oneIn(20) {
			client.Password = gatetest.Password
			_, err = api.Decide.Call(w.t.Context(), &client, answer)
		} else {
			_, err = w.Account.Decide(w.t.Context(), gatetest.Owner, r.ID, answer.Decision)
		}
		if err == nil {
			w.count(map[bool]string{true: "approvals", false: "denials"}[answer.Approve])
		}
	}
}

// readCard returns the draft that a card shows, if any, having checked that it shows it truly.
func (w *world) readCard(r hub.Request) *draft {
	shown := fmt.Sprintf("%+v", r.Card)
	for _, said := range w.find(shown) {
		switch wanted := said.draft; {
		case wanted == nil:
			w.broke(6, "a card holds %v", said)
		case !strings.Contains(shown, wanted.text), wanted.to != program && (len(r.Card.Parties) != 1 || string(r.Card.Parties[0].Address) != wanted.to):
			w.broke(3, "the card of %q to %s is %s", wanted.text, wanted.to, shown)
		default:
			return wanted
		}
	}
	return nil
}

// checkRules compares the hub's rules with what the owner has given.
func (w *world) checkRules() {
	began := time.Now()
	rules, err := w.Account.Rules(w.t.Context(), "")
	w.must(err)
	for _, rule := range rules {
		who, got := string(rule.Subject), rule.Rights
		given := policy.Rights{Read: w.may(reading(who), since(began)), Write: w.may(writing(who), since(began))}
		if rule.Subject == address.OfGroup(group) {
			given = policy.Plain
		} else if given.Read && mayCommand(who) {
			given.Command = policy.Chat
		}
		if rule.Status == policy.Approved && rule.Expires.IsZero() && given.Union(got) != given {
			w.broke(2, "%s has %v, and the owner gave %v", who, got.Names(), given.Names())
		}
	}
}
