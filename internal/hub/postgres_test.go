package hub_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/store/pgtest"
)

// clusterVariable makes setUp use a new database in the cluster at this URL.
const clusterVariable = "WHOGOES_TEST_CLUSTER"

func TestPostgresPassesEveryOtherTest(t *testing.T) {
	t.Parallel()
	suite := exec.CommandContext(t.Context(), os.Args[0], "-test.skip=^TestPostgres", "-test.v")
	suite.Env = append(os.Environ(), clusterVariable+"="+pgtest.New(t).URL())
	if out, err := suite.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- SKIP: TestAnEndedDraftIsInNoFile") {
		t.Fatalf("on PostgreSQL: %v\n%s", err, out)
	}
}

// waitFrom starts a wait for the account's next change.
func (f *fixture) waitFrom(a *hub.Account) (result func() error) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	f.t.Cleanup(cancel)
	seen, err := a.Wait(ctx, 0)
	f.must(err)
	done := make(chan error, 1)
	go func() {
		_, err := a.Wait(ctx, seen)
		done <- err
	}()
	select {
	case err := <-done:
		f.t.Fatalf("the wait ended with no change: %v", err)
	case <-time.After(20 * time.Millisecond):
	}
	return func() error { return <-done }
}

func TestPostgresReplicasStartTogetherAndOutliveACrash(t *testing.T) {
	t.Parallel()
	cluster := pgtest.New(t)
	// An acknowledged decision must survive even a server that is tuned to lose it.
	f := &fixture{t: t, url: cluster.URL()}
	f.must(cluster.Exec(`ALTER DATABASE postgres SET synchronous_commit = off`))
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			h, err := hub.OpenPostgres(t.Context(), f.url, slog.New(slog.DiscardHandler))
			if err == nil {
				err = h.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	f.hub = f.open()
	_, err := f.hub.CreateAccount(t.Context(), hub.Embedded, password)
	f.must(err)
	f.Account = f.hub.Account(hub.Embedded)
	elsewhere := f.open().Account(hub.Embedded)

	// This change is announced to nobody, as is one made while a listener is away.
	woken := f.waitFrom(elsewhere)
	f.must(cluster.Exec(`UPDATE accounts SET version = version + 1;
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LISTEN%' OR query = '-- ping'`))
	f.must(woken())

	r := f.file(hub.Filing{Kind: "send"})
	f.must(f.decide(signedIn, r, hub.Decision{Approve: true}))
	f.must(cluster.Stop())
	for range 30 {
		_, err = f.Policy(t.Context(), "mail", 0)
		if f.fails(fault.Unavailable, err); strings.Contains(err.Error(), "127.0.0.1") {
			t.Fatalf("the error tells where the database is: %v", err)
		}
		f.fails(fault.Unavailable, elsewhere.SetPaused(t.Context(), anybody, true))
	}
	f.must(cluster.Start())
	f.is(r, hub.Approved)
	woken = f.waitFrom(elsewhere)
	f.must(f.SetPaused(t.Context(), anybody, true))
	f.must(woken())

	_, err = f.Request(t.Context(), "a\x00b")
	f.fails(fault.Invalid, err)
}

func TestPostgresErrorsHoldNoPassword(t *testing.T) {
	for _, url := range []string{"postgres://ann:hunter2%zz@127.0.0.1:1/db", "postgres://ann:hunter2@127.0.0.1:1/db", "postgres://127.0.0.1:1/db?password=hunter2&sslmode=x"} {
		if _, err := hub.OpenPostgres(t.Context(), url, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("opening %s: %v", url, err)
		}
	}
}
