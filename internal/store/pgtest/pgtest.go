// Package pgtest starts a real PostgreSQL cluster of its own, on loopback, for
// tests and benchmarks.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/whogoes/whogoes/internal/testenv"
)

// ErrMissing means that PostgreSQL's server is not installed.
var ErrMissing = errors.New("PostgreSQL's server (Debian's postgresql)")

// Cluster is one PostgreSQL server.
type Cluster struct {
	bin, dir, password string
	port               int
	claim              io.Closer
	server             *exec.Cmd
	exited             chan struct{}
}

// New starts a cluster that ends with the test. It takes a second or two, so -short skips the test.
func New(tb testing.TB) *Cluster {
	tb.Helper()
	if testing.Short() {
		tb.Skip("skipped: it starts PostgreSQL")
	}
	c, err := Create()
	if errors.Is(err, ErrMissing) {
		testenv.Missing(tb, err.Error())
	} else if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

// Create makes a cluster in a scratch folder and starts it.
func Create() (_ *Cluster, err error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		return nil, ErrMissing
	}
	c := &Cluster{bin: filepath.Dir(found[len(found)-1]), password: rand.Text()}
	if c.port, c.claim, err = testenv.ReservePort(); err != nil {
		return nil, err
	}
	// A test's own folder is closed to the user that the server may have to run as.
	if c.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, errors.Join(err, c.claim.Close())
	}
	if err := c.create(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) create() error {
	secret := filepath.Join(c.dir, "password")
	if err := os.WriteFile(secret, []byte(c.password), 0o600); err != nil {
		return err
	}
	initdb := c.command("initdb", "--username=whogoes", "--pwfile", secret, "--auth=scram-sha-256", "--no-sync", "--encoding=UTF8", "--locale=C")
	if err := unprivileged(initdb, c.dir, secret); err != nil {
		return err
	}
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	// Without fsync it still survives its own crash, though not the machine's. ALTER SYSTEM can put it back.
	if err := os.WriteFile(filepath.Join(c.dir, "data", "postgresql.auto.conf"), []byte("fsync = off\n"), 0o600); err != nil {
		return err
	}
	return c.Start()
}

func (c *Cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, name), append([]string{"-D", filepath.Join(c.dir, "data")}, args...)...)
	cmd.Dir, cmd.Env = c.dir, []string{"LC_ALL=C"}
	return cmd
}

// Start starts a stopped cluster, on the port that it had, and waits until it answers.
func (c *Cluster) Start() error {
	log, err := os.Create(filepath.Join(c.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // only the server writes to it
	server := c.command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(c.port), "-k", "", "-c", "max_connections=300")
	server.Stdout, server.Stderr = log, log
	if err := unprivileged(server); err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	c.server, c.exited = server, exited
	go func() {
		_ = server.Wait() // a crash is asked for, and a failed start is in the log
		close(exited)
	}()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); {
		if err = c.Exec(`SELECT 1`); err == nil {
			return nil
		}
		select {
		case <-exited:
			deadline = time.Time{}
		case <-time.After(25 * time.Millisecond):
		}
	}
	said, _ := os.ReadFile(log.Name())
	return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, said)
}

// Stop ends the server at once and with no checkpoint, as a crash would.
func (c *Cluster) Stop() error {
	if c.server == nil {
		return nil
	}
	if err := c.server.Process.Signal(immediateShutdown); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-c.exited
	c.server = nil
	return nil
}

// Restart is Stop, then Start.
func (c *Cluster) Restart() error { return errors.Join(c.Stop(), c.Start()) }

// Close stops the server and deletes its files.
func (c *Cluster) Close() error { return errors.Join(c.Stop(), c.claim.Close(), os.RemoveAll(c.dir)) }

// URL is that of the database that every cluster has, which is empty at first.
func (c *Cluster) URL() string {
	return fmt.Sprintf("postgres://whogoes:%s@127.0.0.1:%d/postgres?sslmode=disable", c.password, c.port)
}

// Exec runs statements in URL's database.
func (c *Cluster) Exec(statements string) error { return execute(c.URL(), statements) }

// NewDatabase makes another empty database in the cluster that has url, and returns its URL.
func NewDatabase(url string) (string, error) {
	name := "db_" + strings.ToLower(rand.Text())
	return strings.Replace(url, "/postgres?", "/"+name+"?", 1), execute(url, `CREATE DATABASE `+name+` TEMPLATE template0`)
}

func execute(url, statements string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}
