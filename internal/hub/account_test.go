package hub_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

func TestAReadTokenFindsItsAccountUntilRotated(t *testing.T) {
	f := setUp(t)
	account, token, _, err := f.hub.AddAccount(t.Context(), " Ann@Example.com\r\n", password)
	f.must(err)
	_, _, _, err = f.hub.AddAccount(t.Context(), "ann@example.com", "another password")
	f.fails(fault.Conflict, err)
	_, _, _, err = f.hub.AddAccount(t.Context(), "*@example.com", password)
	f.fails(fault.Invalid, err)
	found, err := f.hub.AccountByToken(t.Context(), strings.ToUpper(token)+"\n")
	if f.must(err); found.ID() != account.ID() {
		t.Fatalf("the token leads to %s", found.ID())
	}
	_, err = account.RotateToken(t.Context(), signedIn)
	f.fails(fault.NeedPassword, err)
	next, err := account.RotateToken(t.Context(), fresh)
	f.must(err)
	for _, stale := range []string{token, ""} {
		_, err = f.hub.AccountByToken(t.Context(), stale)
		f.fails(fault.Unauthorized, err)
	}
	_, err = f.hub.AccountByToken(t.Context(), next)
	f.must(err)
}

func TestAnUnknownEmailAnswersAsAKnownOneDoes(t *testing.T) {
	f := setUp(t)
	now := time.Now()
	f.hub.Now = func() time.Time { return now }
	_, _, _, err := f.hub.AddAccount(t.Context(), "ann@example.com", password)
	f.must(err)
	answers := func(email string) (all string) {
		for range 6 {
			account, err := f.hub.AccountByEmail(t.Context(), email)
			f.must(err)
			_, signIn := account.Authenticate(t.Context(), "browser", "")
			_, recovery := account.Recover(t.Context(), "browser", "", "a new password")
			all += fmt.Sprintln(fault.KindOf(signIn), signIn, fault.KindOf(recovery), recovery)
		}
		return all
	}
	if known, unknown := answers("ann@example.com"), answers("eve@example.com"); known != unknown || !strings.Contains(known, "throttled") {
		t.Errorf("for an account:\n%s\nfor none:\n%s", known, unknown)
	}
}

func TestProcessesShareOneThrottle(t *testing.T) {
	f := setUp(t)
	var answered atomic.Int32
	var all sync.WaitGroup
	for range 3 {
		account := f.open().Account(hub.Embedded)
		for range 4 {
			all.Go(func() {
				if _, err := account.Authenticate(t.Context(), "browser", "wrong"); fault.KindOf(err) != fault.Throttled {
					answered.Add(1)
				}
			})
		}
	}
	if all.Wait(); answered.Load() != 5 {
		t.Errorf("%d of 12 guesses were answered, want 5", answered.Load())
	}
}

func TestPagingTheTrailSkipsNothingThatProcessesWroteAtOnce(t *testing.T) {
	f := setUp(t)
	now := time.Now()
	var all sync.WaitGroup
	for i := range 4 {
		h := f.open()
		h.Now = func() time.Time { return now.Add(time.Duration(i%2) * time.Second) }
		all.Go(func() {
			for range 10 {
				if err := h.Account(hub.Embedded).Record(t.Context(), hub.Entry{Action: "read"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	seen := 0
	for q := (hub.AuditQuery{Limit: 3}); ; {
		page, err := f.Audit(t.Context(), q)
		if f.must(err); len(page) == 0 {
			break
		}
		seen, q.Before = seen+len(page), page[len(page)-1].At
	}
	if seen != 40 {
		t.Errorf("paging found %d of 40 entries", seen)
	}
}

func TestAnotherProcesssChangeEndsAWait(t *testing.T) {
	f := setUp(t)
	elsewhere := f.open().Account(hub.Embedded)
	for range 3 {
		woken := f.waitFrom(elsewhere)
		f.ask(ann)
		f.must(woken())
	}
}

func TestAnOutcomeIsKeptWhateverBytesItHolds(t *testing.T) {
	f := setUp(t)
	r := f.file(hub.Filing{Kind: "send", Card: hub.Card{Title: "a\x00b"}})
	f.must(f.Finish(t.Context(), r.ID, hub.Outcome{Error: "a\x00b\xff", ErrorKind: fault.Upstream}))
	f.is(r, hub.Failed)
}

func TestSweepingEndsWhatNobodyLookedAt(t *testing.T) {
	f := setUp(t)
	f.file(hub.Filing{Kind: "send", Lasts: time.Minute})
	waiting := f.file(hub.Filing{Kind: "send"})
	f.must(f.hub.Try(t.Context(), "somebody", 1, time.Hour))
	f.pass(time.Minute)
	f.must(f.hub.Sweep(t.Context()))
	expired, err := f.Audit(t.Context(), hub.AuditQuery{Outcome: string(hub.Expired), Limit: 9})
	if f.must(err); len(expired) != 1 {
		t.Errorf("these expired: %+v", expired)
	}
	f.is(waiting, hub.Pending)
	f.fails(fault.Throttled, f.hub.Try(t.Context(), "somebody", 1, time.Hour))
	f.pass(time.Hour)
	f.must(f.hub.Try(t.Context(), "somebody", 1, time.Hour))
}

func TestAnInvitationExpires(t *testing.T) {
	f := setUp(t)
	link, err := f.hub.Invite(t.Context(), "Ann@example.com")
	f.must(err)
	_, code, _ := strings.Cut(link, "#")
	f.must(f.hub.CheckInvitation(t.Context(), code, "ann@example.com"))
	f.pass(hub.InvitationLasts)
	f.fails(fault.Refused, f.hub.CheckInvitation(t.Context(), code, "ann@example.com"))
}
