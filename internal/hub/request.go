package hub

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/store"
)

// Status is where a request stands:
//
//	pending → denied | expired | approved → running → done | failed | unknown
type Status string

// The statuses of a request.
const (
	Pending  Status = "pending"
	Denied   Status = "denied"
	Expired  Status = "expired"
	Approved Status = "approved"
	Running  Status = "running"
	Done     Status = "done"
	Failed   Status = "failed"
	Unknown  Status = "unknown"
)

// Ended reports whether nothing more will happen.
func (s Status) Ended() bool { return s != Pending && s != Approved && s != Running }

// Request is anything that waits for the owner, or that must run at most once.
type Request struct {
	ID      string `json:"id"`
	Agent   string `json:"agent"`
	Kind    string `json:"kind"`
	Channel string `json:"channel,omitempty"`
	// Gate names the joined gate that holds the payload, and alone can run it.
	Gate   string `json:"gate,omitempty"`
	GateID string `json:"gate_id,omitempty"`
	// Hash names the payload, which only the gate holds, at PayloadRef.
	// InputHash names what the agent asked for, before it was resolved.
	Hash       string `json:"hash"`
	InputHash  string `json:"input_hash,omitempty"`
	PayloadRef string `json:"payload_ref,omitempty"`
	Card       Card   `json:"card"`
	Status     Status `json:"status"`
	// URL says which request is meant, and grants nothing.
	URL       string    `json:"url"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// DecidedBy is the owner, ByRule or ByGrant.
	DecidedBy string `json:"decided_by,omitempty"`
	Grant     string `json:"grant,omitempty"`
	// Note is the owner's word to the agent.
	Note string `json:"note,omitempty"`
	Outcome
}

// KindQuestion is a request that runs nothing: approving it is all that happens.
const KindQuestion = "question"

// Who approves a request when the owner is not asked.
const (
	ByRule  = "rule"
	ByGrant = "standing grant"
)

// Outcome is what came of running a request.
type Outcome struct {
	Result    json.RawMessage `json:"result,omitempty"`
	Error     string          `json:"error,omitempty"`
	ErrorKind fault.Kind      `json:"error_kind,omitempty"`
}

// RequestQuery picks requests. Zero fields do not narrow.
type RequestQuery struct {
	Agent string `json:"agent,omitempty"`
	// Open keeps those that have not ended, all of them, oldest first.
	// Otherwise the newest come first, up to Limit.
	Open  bool `json:"open,omitempty"`
	Limit int  `json:"limit,omitempty"`
	// Before goes on from the request with this id.
	Before string `json:"before,omitempty"`
}

const (
	isOpen = `r.status IN ('pending', 'approved', 'running')`
	// inView takes the id of the handle's gate.
	inView = `($2 = '' OR r.gate_id = $2)`
)

// Requests lists requests.
func (a *Account) Requests(ctx context.Context, q RequestQuery) ([]Request, error) {
	const asked = inView + ` AND ($3 = '' OR r.agent = $3)`
	if q.Open {
		return a.current(ctx, asked+` AND `+isOpen+` ORDER BY r.created_at, r.id`, a.gate.ID, q.Agent)
	}
	return a.current(ctx, asked+` AND ($5 = '' OR (r.created_at, r.id) < (SELECT created_at, id FROM requests WHERE account_id = $1 AND id = $5))
		ORDER BY r.created_at DESC, r.id DESC LIMIT $4`, a.gate.ID, q.Agent, q.Limit, q.Before)
}

// OpenRequests lists those that have not ended, of every gate if the owner is proven.
func (a *Account) OpenRequests(ctx context.Context, by Owner) ([]Request, error) {
	return a.viewOf(by).Requests(ctx, RequestQuery{Open: true})
}

// Find is Request, of any gate if the owner is proven.
func (a *Account) Find(ctx context.Context, by Owner, id string) (Request, error) {
	return a.viewOf(by).Request(ctx, id)
}

// Request returns one request, or fails with fault.NotFound.
func (a *Account) Request(ctx context.Context, id string) (Request, error) {
	return theOne(a.current(ctx, inView+` AND r.id = $3`, a.gate.ID, id))
}

// current reads requests, after ending any whose time has run out.
func (a *Account) current(ctx context.Context, where string, args ...any) ([]Request, error) {
	found, err := a.requests(ctx, a.hub.db, where, args...)
	if err != nil || !slices.ContainsFunc(found, func(r Request) bool { return r.overdue(a.hub.Now()) }) {
		return found, err
	}
	if err := a.change(ctx, func(t *txn) error { return t.expire(ctx) }); err != nil {
		return nil, err
	}
	return a.requests(ctx, a.hub.db, where, args...)
}

// overdue also covers an approval that nothing ran in time: the world has moved on.
func (r Request) overdue(now time.Time) bool {
	return (r.Status == Pending || r.Status == Approved) && !now.Before(r.ExpiresAt)
}

func (t *txn) expire(ctx context.Context) error {
	overdue, err := t.requests(ctx, t.tx, `r.status IN ('pending', 'approved') AND r.expires_at <= $2`, millis(t.now))
	for i := 0; err == nil && i < len(overdue); i++ {
		err = t.move(ctx, &overdue[i], Expired, "whogoes")
	}
	return err
}

func (t *txn) request(ctx context.Context, id string) (Request, error) {
	return theOne(t.requests(ctx, t.tx, inView+` AND r.id = $3`, t.gate.ID, id))
}

// ErrNoRequest is also the answer for a request that belongs to someone else.
var ErrNoRequest = fault.NotFound.Errorf("there is no such request; `whogoes requests list` shows the recent ones")

func theOne(found []Request, err error) (Request, error) {
	if err != nil {
		return Request{}, err
	}
	if len(found) == 0 {
		return Request{}, ErrNoRequest
	}
	return found[0], nil
}

func (a *Account) requests(ctx context.Context, q querier, where string, args ...any) ([]Request, error) {
	return collect(ctx, q, func(rows *sql.Rows) (r Request, err error) {
		var card, draft, result, key string
		var created, expires int64
		if err := rows.Scan(&r.ID, &r.Agent, &r.Kind, &r.Channel, &r.Hash, &r.InputHash, &r.PayloadRef, &card, &draft, &r.Status,
			&created, &expires, &r.DecidedBy, &r.Grant, &r.Note, &result, &r.Error, &r.ErrorKind, &r.GateID, &r.Gate, &key); err != nil {
			return r, err
		}
		r.CreatedAt, r.ExpiresAt = fromMillis(created), fromMillis(expires)
		r.URL = a.hub.link(key, r)
		if result != "" {
			r.Result = json.RawMessage(result)
		}
		err = errors.Join(json.Unmarshal([]byte(card), &r.Card), json.Unmarshal([]byte(draft), &r.Card.Draft))
		return r, err
	}, `SELECT r.id, r.agent, r.kind, r.channel, r.hash, r.input_hash, r.payload_ref, r.card, coalesce(d.body, '{}'), r.status,
			r.created_at, r.expires_at, r.decided_by, r.grant_id, r.note, r.result, r.error, r.error_kind, r.gate_id, r.gate, a.link_key
		FROM requests r JOIN accounts a ON a.id = r.account_id
		LEFT JOIN drafts d ON d.account_id = r.account_id AND d.request_id = r.id
		WHERE r.account_id = $1 AND `+where, append([]any{a.id}, args...)...)
}

// move saves a request in a new status and records it. At an end it erases the
// draft, and returns to a grant what certainly was not spent.
func (t *txn) move(ctx context.Context, r *Request, to Status, actor string) error {
	r.Status = to
	if err := t.exec(ctx, `UPDATE requests SET status = $3, decided_by = $4, grant_id = $5, note = $6, result = $7, error = $8, error_kind = $9, expires_at = $10
		WHERE account_id = $1 AND id = $2`,
		r.ID, string(to), r.DecidedBy, r.Grant, store.Text(r.Note), store.Text(string(r.Result)), store.Text(r.Error), string(r.ErrorKind), millis(r.ExpiresAt)); err != nil {
		return err
	}
	if to.Ended() {
		erased, err := t.count(ctx, `DELETE FROM drafts WHERE account_id = $1 AND request_id = $2`, r.ID)
		if err != nil {
			return err
		}
		t.erased = t.erased || erased > 0
		r.Card.Draft = Draft{}
	}
	if r.Grant != "" && to.Ended() && to != Done && to != Unknown {
		if err := t.refund(ctx, *r); err != nil {
			return err
		}
	}
	if err := t.audit(ctx, r.entry(actor)); err != nil {
		return err
	}
	return t.wrote(ctx, len(r.Note)+len(r.Result)+len(r.Error))
}

func (r Request) entry(actor string) Entry {
	e := Entry{Actor: actor, Action: r.Kind, Channel: r.Channel, Outcome: string(r.Status), Request: r.ID, Detail: r.Card.Title, Gate: r.Gate}
	if len(r.Card.Parties) > 0 {
		e.Subject = r.Card.Parties[0].Address
	}
	return e
}

// Claim moves an approved request to running, and returns it. Of any number of
// callers one succeeds, and only with the hash that was approved.
func (a *Account) Claim(ctx context.Context, id, hash string) (r Request, err error) {
	err = a.change(ctx, func(t *txn) error {
		if r, err = t.request(ctx, id); err != nil {
			return err
		}
		if r.Status != Approved || r.Hash != hash || r.overdue(t.now) {
			return fault.Conflict.Errorf("request %s is not approved to run now", id)
		}
		return t.move(ctx, &r, Running, "whogoes")
	})
	return r, err
}

// Finish ends an open request. With no error it is done, with fault.Uncertain
// unknown, and otherwise failed. Only a running request can be done.
func (a *Account) Finish(ctx context.Context, id string, outcome Outcome) error {
	if err := checkWords(string(outcome.ErrorKind)); err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error {
		r, err := t.request(ctx, id)
		if err != nil {
			return err
		}
		to := Failed
		switch outcome.ErrorKind {
		case "":
			to = Done
		case fault.Uncertain:
			to = Unknown
		}
		if r.Status.Ended() || r.Status != Running && to != Failed {
			return fault.Conflict.Errorf("request %s is %s, not running", id, r.Status)
		}
		r.Outcome = outcome
		return t.move(ctx, &r, to, "whogoes")
	})
}
