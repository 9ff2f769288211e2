package hub

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"time"

	"github.com/whogoes/whogoes/internal/policy"
)

const entriesPerRead = 1000

// holdings is all of an account but its audit trail and its secrets.
type holdings struct {
	Email      string        `json:"email"`
	ExportedAt time.Time     `json:"exported_at"`
	Gates      []Gate        `json:"gates"`
	Channels   []Channel     `json:"channels"`
	Rules      []policy.Rule `json:"rules"`
	Passes     []policy.Pass `json:"passes"`
	Grants     []Grant       `json:"grants"`
	Requests   []Request     `json:"requests"`
	Doorsteps  []Reported    `json:"doorsteps"`
	Devices    []Device      `json:"devices"`
	Passkeys   []Passkey     `json:"passkeys"`
}

// Export records that the account is being exported, and returns a function
// that writes it as one JSON object, with no secret in it.
func (a *Account) Export(ctx context.Context, by Owner) (func(io.Writer) error, error) {
	if err := by.Require(SignedIn, "exporting the account"); err != nil {
		return nil, err
	}
	if err := a.RecordOwner(ctx, by, Entry{Action: "export", Outcome: OK}); err != nil {
		return nil, err
	}
	h := holdings{ExportedAt: a.hub.Now().UTC()}
	var errs [10]error
	h.Email, errs[0] = a.Email(ctx)
	h.Gates, errs[1] = a.Gates(ctx)
	h.Rules, errs[2] = a.Rules(ctx, "")
	h.Passes, errs[3] = a.Passes(ctx, "")
	h.Grants, errs[4] = a.Grants(ctx)
	h.Requests, errs[5] = a.Requests(ctx, RequestQuery{Limit: math.MaxInt32})
	h.Devices, errs[6] = a.Devices(ctx)
	h.Passkeys, errs[7] = a.Passkeys(ctx)
	h.Channels, errs[8] = a.Channels(ctx)
	h.Doorsteps, errs[9] = a.reported(ctx)
	// Indenting would square the size of a deeply nested result.
	head, err := json.Marshal(h)
	if err = errors.Join(append(errs[:], err)...); err != nil {
		return nil, err
	}
	return func(w io.Writer) error { return a.withTrail(ctx, bufio.NewWriter(w), head) }, nil
}

// withTrail writes a JSON object with the audit trail as one more field, a page
// at a time, since years of it need not fit in memory. Flush reports any failed write.
func (a *Account) withTrail(ctx context.Context, w *bufio.Writer, object []byte) error {
	_, _ = w.Write(object[:len(object)-len("}")])
	_, _ = w.WriteString(",\n  \"audit\": [")
	separator := "\n    "
	for q := (AuditQuery{Limit: entriesPerRead}); ; {
		entries, err := a.Audit(ctx, q)
		if err != nil {
			return err
		}
		for _, e := range entries {
			line, err := json.Marshal(e)
			if err != nil {
				return err
			}
			if _, err := w.WriteString(separator + string(line)); err != nil {
				return err
			}
			separator, q.Before = ",\n    ", e.At
		}
		if len(entries) < q.Limit {
			_, _ = w.WriteString("\n  ]\n}\n")
			return w.Flush()
		}
	}
}

// Delete removes the account and every row of it. Its gates are refused from their next call.
func (a *Account) Delete(ctx context.Context, by Owner) error {
	if err := by.Require(Fresh, "deleting the account"); err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error {
		t.erased = true
		return errors.Join(
			t.exec(ctx, `DELETE FROM invitations WHERE email = (SELECT email FROM accounts WHERE id = $1)`),
			t.exec(ctx, `DELETE FROM accounts WHERE id = $1`))
	})
}
