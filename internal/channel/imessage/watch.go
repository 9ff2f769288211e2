package imessage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
)

const (
	// pulse is how often Watch asks whether anything was committed. File events
	// would be quicker, but they stop when the WAL is replaced and across sleep.
	pulse = 50 * time.Millisecond
	// pulsesPerStat spaces out the look for replaced files, since they are rare.
	pulsesPerStat = 5
)

// Watch wakes its caller after each commit, and when the files are replaced.
func (c *Channel) Watch(ctx context.Context, wake func()) error {
	for ctx.Err() == nil {
		if err := c.watchFile(ctx, wake); err != nil {
			return c.opts.explain(err)
		}
		// The readers' connections are on the same old files.
		if err := c.Close(); err != nil {
			return c.opts.explain(err)
		}
	}
	return nil
}

// watchFile returns when the database or its WAL is no longer the one that it opened.
func (c *Channel) watchFile(ctx context.Context, wake func()) (err error) {
	file, err := os.Stat(c.opts.DB)
	if err != nil {
		return err
	}
	// The driver starts a goroutine for each query that can be cancelled.
	steady := context.WithoutCancel(ctx)
	db, err := open(steady, c.opts, file, smallCache)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.release()) }()
	// data_version only compares with itself on one connection.
	conn, err := db.pool.Conn(steady)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	statement, err := conn.PrepareContext(steady, "PRAGMA data_version")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, statement.Close()) }()

	wal := statOrNil(c.opts.DB + "-wal")
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	for seen, pulses := int64(-1), 1; ; pulses++ {
		var version int64
		if err := statement.QueryRowContext(steady).Scan(&version); err != nil {
			return err
		}
		if version != seen {
			seen = version
			wake()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if pulses%pulsesPerStat != 0 {
			continue
		}
		if now := statOrNil(c.opts.DB); now == nil || !unchanged(file, now) {
			return nil
		}
		if now := statOrNil(c.opts.DB + "-wal"); (now != nil || wal != nil) && !os.SameFile(wal, now) {
			return nil
		}
	}
}

// statOrNil leaves the reason for a failure to the opening that follows.
func statOrNil(path string) fs.FileInfo {
	info, _ := os.Stat(path)
	return info
}

// Reread finds the message that now holds an envelope's row.
func (c *Channel) Reread(ctx context.Context, e channel.Envelope) (channel.Change, error) {
	return use(ctx, c, func(db *database) (channel.Change, error) {
		r, err := db.rowOf(ctx, e)
		if err == nil {
			r, err = db.message(ctx, "m.guid", r.guid)
		}
		switch {
		case err != nil:
			return channel.Change{}, err
		case r == nil:
			return channel.Change{}, errNoMessage()
		}
		return channel.Change{Message: r.envelope(), Self: r.self}, nil
	})
}
