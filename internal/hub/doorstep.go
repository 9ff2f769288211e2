package hub

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	// MaxKnocks is how many people one doorstep holds.
	MaxKnocks = 100
	// maxMembers is the size of the largest group whose members are named.
	maxMembers = 50
	// maxUnconfirmedDoorsteps bounds what the read token alone can put on the owner's page.
	maxUnconfirmedDoorsteps = 20
	keepDoorsteps           = 7 * 24 * time.Hour
)

// Doorstep is whom a joined gate offers the owner to rule on, on one channel.
type Doorstep struct {
	Channel string `json:"channel"`
	// WrittenTo means that the owner wrote to these people. Otherwise they knocked.
	WrittenTo bool    `json:"written_to,omitempty"`
	People    []Knock `json:"people"`
}

// Knock is someone whose messages are withheld, by their envelopes alone.
type Knock struct {
	Party
	Latest time.Time `json:"latest_at,omitzero"`
	// Withheld counts their unread messages, and Failed those that never can be read.
	Withheld int `json:"withheld,omitempty"`
	Failed   int `json:"failed,omitempty"`
}

// Reported is a doorstep as the hub holds it.
type Reported struct {
	Doorstep
	GateID string    `json:"gate_id"`
	At     time.Time `json:"reported_at"`
}

// Bare returns all that a hub may know of a party at the door. An address that
// could spell words becomes its alias.
func (p Party) Bare() Party {
	bare := p.bareSelf()
	// Some of the members would pass for all of them.
	if len(p.Members) <= maxMembers {
		for _, member := range p.Members {
			bare.Members = append(bare.Members, member.bareSelf())
		}
	}
	return bare
}

func (p Party) bareSelf() Party {
	return Party{Address: p.Address.Public(), Contact: fmt.Sprintf("%.*s", maxLabel, p.Contact), Unverified: p.Unverified}
}

// isSender keeps out a domain, which one tap would allow whole, and any spelling that is not a gate's.
func isSender(a address.Address) bool {
	parsed, err := address.Parse(string(a), "US")
	return err == nil && parsed == a && a.Kind() != address.Domain
}

// Report replaces one doorstep of this handle's gate. It wakes no waiting gate,
// which would tell any holder of the token when a stranger writes.
func (a *Account) Report(ctx context.Context, d Doorstep) error {
	if !a.gate.Has(d.Channel) {
		return fault.Conflict.Errorf("this gate has told the hub of no channel %.64q; `whogoes restart` tells it again", d.Channel)
	}
	if len(d.People) > MaxKnocks {
		return fault.TooLarge.Errorf("a hub keeps at most %d people at the door of a channel", MaxKnocks)
	}
	now := a.hub.Now()
	var people []Knock
	for _, k := range d.People {
		k.Party = k.Bare()
		k.Members = slices.DeleteFunc(k.Members, func(p Party) bool { return !isSender(p.Address) })
		if k.Latest.After(now) {
			k.Latest = now
		}
		if isSender(k.Address) {
			people = append(people, k)
		}
	}
	encoded, err := json.Marshal(people)
	if err != nil {
		return err
	}
	return unavailable(a.hub.write(ctx, func(tx *sql.Tx) error {
		t := &txn{Account: a, tx: tx, now: now}
		// This takes the account's row lock, and leaves its version alone.
		if err := t.exec(ctx, `UPDATE accounts SET version = version WHERE id = $1`); err != nil {
			return err
		}
		// Read under the lock, since a report may be on its way when the owner switches them off.
		if gates, err := t.gates(ctx, tx, a.gate.ID); err != nil {
			return err
		} else if len(gates) == 0 || !gates[0].ReportsKnocks {
			return fault.Conflict.Errorf("this gate has told the hub to keep no knocks; `whogoes init --report-knocks` changes that")
		}
		err := t.exec(ctx, `DELETE FROM doorsteps WHERE account_id = $1 AND gate_id = $2 AND channel = $3 AND written_to = $4`, a.gate.ID, d.Channel, d.WrittenTo)
		if err != nil || len(people) == 0 {
			return err
		}
		if err := t.roomForDoorstep(ctx); err != nil {
			return err
		}
		if err := t.exec(ctx, `INSERT INTO doorsteps (account_id, gate_id, channel, written_to, people, reported_at) VALUES ($1, $2, $3, $4, $5, $6)`,
			a.gate.ID, d.Channel, d.WrittenTo, string(encoded), millis(now)); err != nil {
			return err
		}
		p := a.hub.poolOf(a.gate)
		return t.fits(ctx, `octet_length(people)`, `doorsteps WHERE account_id = $1 AND `+p.holds, p.bytes/16, "knocks of "+p.name, "allow or block some")
	}))
}

func (t *txn) roomForDoorstep(ctx context.Context) error {
	if t.gate.Confirmed {
		return nil
	}
	var held int
	err := t.tx.QueryRowContext(ctx, `SELECT count(*) FROM doorsteps WHERE account_id = $1
		AND gate_id IN (SELECT id FROM gates WHERE account_id = $1 AND NOT confirmed)`, t.id).Scan(&held)
	if err == nil && held >= maxUnconfirmedDoorsteps {
		return fault.Throttled.Errorf("the hub keeps no more from unconfirmed gates; confirm this one with `whogoes pair`")
	}
	return err
}

// reported lists what the gates in this handle's view have said in the last week.
func (a *Account) reported(ctx context.Context) ([]Reported, error) {
	return collect(ctx, a.hub.db, func(rows *sql.Rows) (r Reported, err error) {
		var people []byte
		var at int64
		if err := rows.Scan(&r.GateID, &r.Channel, &r.WrittenTo, &people, &at); err != nil {
			return r, err
		}
		r.At = fromMillis(at)
		err = json.Unmarshal(people, &r.People)
		return r, err
	}, `SELECT gate_id, channel, written_to, people, reported_at FROM doorsteps
		WHERE account_id = $1 AND ($2 = '' OR gate_id = $2) AND reported_at > $3 ORDER BY channel, written_to`,
		a.id, a.gate.ID, millis(a.hub.Now().Add(-keepDoorsteps)))
}

// Doorsteps lists, for the owner, whom the gates have reported and the rules do not yet cover.
func (a *Account) Doorsteps(ctx context.Context, by Owner) (shown []Reported, _ error) {
	if err := by.Require(SignedIn, "looking at the door"); err != nil {
		return nil, err
	}
	all, err := a.reported(ctx)
	if err != nil {
		return nil, err
	}
	gates, err := a.Gates(ctx)
	if err != nil {
		return nil, err
	}
	now := a.hub.Now()
	for _, r := range all {
		i := slices.IndexFunc(gates, func(g Gate) bool { return g.ID == r.GateID && g.Has(r.Channel) })
		// Only the owner's own gate is believed about whom the owner knows.
		if i < 0 || r.WrittenTo && !gates[i].Confirmed {
			continue
		}
		rules, err := a.Rules(ctx, r.Channel)
		if err != nil {
			return nil, err
		}
		if r.People = r.outside(policy.NewSet(rules, nil, now), gates[i].Confirmed, now); len(r.People) > 0 {
			shown = append(shown, r)
		}
	}
	return shown, nil
}

// outside returns those who still wait. An allowed sender does if some of their
// messages are in doubt, though not on an unconfirmed gate's word.
func (d Doorstep) outside(set policy.Set, confirmed bool, now time.Time) (people []Knock) {
	for _, k := range d.People {
		rule := set.Match(k.Address)
		k.Party = asTheHubKnows([]Party{k.Party}, set)[0]
		if confirmed {
			k.Party = believed(k.Party)
		}
		k.Unverified = k.Unverified && !rule.Rights.Unverified
		doubted := confirmed && rule.Status == policy.Approved && (k.Unverified || k.Failed > 0)
		if (rule.Status == policy.Unknown || doubted) && (d.WrittenTo || now.Sub(k.Latest) < keepDoorsteps) {
			people = append(people, k)
		}
	}
	return people
}

// believed takes a gate's quoted names as those in Contacts.
func believed(p Party) Party {
	p.Contact, p.AgentLabel = p.AgentLabel, ""
	for i, member := range p.Members {
		p.Members[i] = believed(member)
	}
	return p
}
