package main

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/store/pgtest"
)

func init() { register("hub", hubBench) }

const (
	hubAccounts  = 10_000
	rulesApiece  = 100
	checksATurn  = 500
	policyPath   = "/api/gate/policy"
	checkPath    = "/api/senders/check"
	sampleNumber = "%%2B1202555%04d"
)

// fillHub gives account N a gate and its rules. Its token and its gate's key are both N in 64 digits.
const fillHub = `
	INSERT INTO accounts (id, email, token_hash, password_hash, recovery_hash, link_key, created_at)
		SELECT lpad(n::text, 26, '0'), n || '@example.com', encode(sha256(lpad(n::text, 64, '0')::bytea), 'hex'), repeat('p', 110), repeat('r', 64), repeat('k', 52), 1
		FROM generate_series(0, %d - 1) n;
	INSERT INTO gates (account_id, id, name, region, channels, created_at, seen_at)
		SELECT id, token_hash, 'mac', 'US', '[{"id":"imessage","type":"imessage"}]', 1, extract(epoch FROM now()) * 1000 FROM accounts;
	-- Accounts take turns, as over the years they would, so that one account's rules are scattered.
	INSERT INTO rules (account_id, channel, subject, status, rights, label, agent_label, expires_at, decided_at, decided_by)
		SELECT id, 'imessage', '+1202555' || lpad((100 + n)::text, 4, '0'), 'approved', '{"read":true,"write":true}', 'Sample ' || n, '', 0, n, 'owner via terminal'
		FROM generate_series(0, %d - 1) n, accounts ORDER BY n, token_hash;
	ANALYZE`

// hostedHub is `whogoes hub serve` on a filled database.
type hostedHub struct {
	*server
	operator gate
	database string
	db       *sql.DB
	accounts int
}

func (l *lab) startHub(cluster *pgtest.Cluster, accounts int) (h *hostedHub, err error) {
	h = &hostedHub{accounts: accounts, operator: gate{home: l.dir}}
	if h.operator.program, err = l.build("./cmd/whogoes"); err != nil {
		return nil, err
	}
	if h.database, err = pgtest.NewDatabase(cluster.URL()); err != nil {
		return nil, err
	}
	if h.db, err = sql.Open("pgx", h.database); err != nil {
		return nil, err
	}
	if err := h.start(); err != nil {
		return nil, err
	}
	for _, statement := range []string{fmt.Sprintf(fillHub, accounts, rulesApiece), `VACUUM`, `CHECKPOINT`} {
		if _, err := h.db.Exec(statement); err != nil {
			return nil, errors.Join(err, h.stop())
		}
	}
	return h, nil
}

func (h *hostedHub) start() error {
	// All the load comes from one address.
	s, err := startServer(h.operator.command("hub", "serve", "--port", "0", "--rate", "0", "--database", h.database))
	if err == nil {
		h.server = s
	}
	return err
}

// anyAccount fills in an exchange for an account picked at random.
func (h *hostedHub) anyAccount(e exchange) exchange {
	n := rand.N(h.accounts) //nolint:gosec // it only spreads the load
	e.token = fmt.Sprintf("%064d", n)
	e.gate, e.times = e.token, max(e.times, 1)
	if e.path == "/one" {
		e.path += fmt.Sprintf("?account=%026d&", n)
	} else if e.body == "" {
		e.path += "?"
	}
	if e.body == "" {
		e.path += fmt.Sprintf("channel=imessage&address="+sampleNumber, 100+rand.N(rulesApiece)) //nolint:gosec // as above
	}
	return e
}

// hubBench measures a hub of 10,000 accounts and a million rules on PostgreSQL.
func hubBench(l *lab) (err error) {
	cluster, err := pgtest.Create()
	if err != nil {
		return fmt.Errorf("starting a database: %w", err)
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	small, err := l.startHub(cluster, hubAccounts/10)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, small.stop()) }()
	large, err := l.startHub(cluster, hubAccounts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, large.stop()) }()
	if err := errors.Join(cluster.Exec(`ALTER SYSTEM SET fsync = on`), cluster.Exec(`SELECT pg_reload_conf()`)); err != nil {
		return err
	}
	if err := l.hubRates(small, large); err != nil {
		return err
	}
	if err := l.hubRoundTrips(large); err != nil {
		return err
	}
	return large.sizes()
}

// hubRates takes short turns, so that a busy moment slows all the handlers.
func (l *lab) hubRates(small, large *hostedHub) (err error) {
	program, err := l.build("./bench/barehub")
	if err != nil {
		return err
	}
	bare, err := startServer(exec.Command(program, large.database))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bare.stop()) }()
	const approved = `"approved"`
	held := exchange{path: policyPath, body: `{"channel":"imessage","have":1}`, want: `{"version":1,"paused":false}`}
	calls := []struct {
		name   string
		server *server
		of     *hostedHub
		exchange
		seconds []float64
	}{
		{name: "A check", server: large.server, of: large, exchange: exchange{path: checkPath, want: approved}},
		{name: "Bare, the same two queries", server: bare, of: large, exchange: exchange{path: "/same", want: approved}},
		{name: "Bare, the rule's query alone", server: bare, of: large, exchange: exchange{path: "/one", want: approved}},
		{name: "A check, at a tenth of the size", server: small.server, of: small, exchange: exchange{path: checkPath, want: approved}},
		{name: "A gate's check of the rules that it holds", server: large.server, of: large, exchange: held},
		{name: "A gate fetches its 100 rules", server: large.server, of: large, exchange: exchange{path: policyPath, body: `{"channel":"imessage"}`, want: approved, times: rulesApiece}},
		{name: "An audit entry, on disk", server: large.server, of: large, exchange: exchange{path: "/api/gate/record", want: "{}",
			body: `{"actor":"local","action":"read","channel":"imessage","subject":"+12025550100","outcome":"released","detail":"12 messages"}`}},
	}
	// The first round warms the caches and does not count.
	for round := range l.runs + 1 {
		for i, c := range calls {
			mix := make([]exchange, checksATurn)
			for n := range mix {
				mix[n] = c.of.anyAccount(c.exchange)
			}
			began := time.Now()
			if err := c.server.load(checksATurn, mix...); err != nil {
				return err
			}
			if round > 0 {
				calls[i].seconds = append(c.seconds, time.Since(began).Seconds())
			}
		}
	}
	rate := func(i int) float64 { return checksATurn / slices.Sorted(slices.Values(calls[i].seconds))[l.runs/2] }
	fmt.Println("| 10,000 accounts, a million rules | Calls a second | A check's rate to it |\n|---|---|---|")
	for i, c := range calls {
		fmt.Printf("| %s | %.0f | %.2f |\n", c.name, rate(i), rate(0)/rate(i))
	}
	return nil
}
