package hub

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	freeGuesses  = 5
	firstDelay   = 10 * time.Second
	longestDelay = 15 * time.Minute
	// guessesLast is how long wrong guesses are held against a door after the latest.
	guessesLast = 7 * 24 * time.Hour
)

// guess runs one check of a secret under the door's throttle.
func (a *Account) guess(ctx context.Context, door, what string, check func() (bool, error)) error {
	name := a.id + "/" + door
	if _, err := a.hub.mayGuess(ctx, name); err != nil {
		return err
	}
	right, err := check()
	if err != nil {
		return unavailable(err)
	}
	// Hanging up must not make a wrong guess free.
	ctx = context.WithoutCancel(ctx)
	for counted := false; !counted; {
		// Guesses made meanwhile, by any process, may have shut the door. Then this one tells nothing.
		failures, err := a.hub.mayGuess(ctx, name)
		if err != nil || right && failures == 0 {
			return err
		}
		if right {
			_, err = a.hub.db.ExecContext(ctx, `DELETE FROM throttles WHERE name = $1`, name)
			return unavailable(err)
		}
		if counted, err = a.countGuess(ctx, name, failures, Entry{Actor: door, Action: "sign-in", Outcome: Refused, Detail: "wrong " + what}); err != nil {
			return unavailable(err)
		}
	}
	if a.email != "" {
		what = "email or " + what
	}
	return fault.Unauthorized.Errorf("wrong %s", what)
}

// mayGuess returns how many guesses at a door were wrong, or refuses if the last was too recent.
func (h *Hub) mayGuess(ctx context.Context, name string) (failures int64, _ error) {
	var last int64
	err := h.db.QueryRowContext(ctx, `SELECT failures, last_at FROM throttles WHERE name = $1`, name).Scan(&failures, &last)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return 0, unavailable(err)
	}
	if failures >= freeGuesses {
		delay := min(firstDelay<<min(failures-freeGuesses, 10), longestDelay)
		// A wait much longer than the delay means that the clock was set back. Replicas' clocks differ a little.
		if wait := fromMillis(last).Add(delay).Sub(h.Now()); wait > 0 && wait <= delay+time.Minute {
			return 0, fault.Throttled.Errorf("too many wrong tries; wait %s and try again", wholeSeconds(wait))
		}
	}
	return failures, nil
}

// countGuess adds a wrong guess, unless the count is no longer the one that was
// seen. It is one commit, so that it takes as long where there is no account.
func (a *Account) countGuess(ctx context.Context, name string, seen int64, e Entry) (counted bool, err error) {
	err = a.hub.write(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `INSERT INTO throttles (name, failures, last_at) VALUES ($1, 1, $2)
			ON CONFLICT (name) DO UPDATE SET failures = throttles.failures + 1, last_at = $2 WHERE throttles.failures = $3 RETURNING name`,
			name, millis(a.hub.Now()), seen).Scan(new(string))
		if counted = err == nil; counted {
			err = a.record(ctx, tx, e)
		}
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	return counted, err
}

// Try counts one try of something, and refuses more than most in a window.
func (h *Hub) Try(ctx context.Context, name string, most int, window time.Duration) error {
	var tries int
	var ends int64
	now := h.Now()
	if err := h.db.QueryRowContext(ctx, `INSERT INTO tries (name, tries, ends_at) VALUES ($1, 1, $3) ON CONFLICT (name) DO UPDATE SET
			tries = CASE WHEN tries.ends_at <= $2 THEN 1 ELSE tries.tries + 1 END,
			ends_at = CASE WHEN tries.ends_at <= $2 THEN $3 ELSE tries.ends_at END
		RETURNING tries, ends_at`, name, millis(now), millis(now.Add(window))).Scan(&tries, &ends); err != nil || tries <= most {
		return unavailable(err)
	}
	return fault.Throttled.Errorf("too many tries from this address; wait %s and try again", wholeSeconds(fromMillis(ends).Sub(now)))
}

func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
