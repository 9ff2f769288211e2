package main

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

// race commits complete rows at random moments, and returns the listeners' and the poller's delays.
func (w *watchers) race(db *sim.DB, rows int) (ours, theirs []float64, err error) {
	polled, stop := make(chan sighting, 2*rows), make(chan struct{})
	defer close(stop)
	if err := poll(db.Path(), polled, stop); err != nil {
		return nil, nil, err
	}
	committed := map[string]time.Time{}
	for range rows {
		time.Sleep(100*time.Millisecond + rand.N(200*time.Millisecond))
		db.Batch(func() {
			guid := db.Add(sim.Message{From: friend, Text: "Are you there?"}).GUID
			committed[guid] = time.Now()
		})
	}
	if err := db.Err(); err != nil {
		return nil, nil, err
	}
	if ours, err = delays(w.seen, committed, len(w.listeners)); err == nil {
		theirs, err = delays(polled, committed, 1)
	}
	return ours, theirs, err
}

// poll is the least that a one-second poller can do: it reads no words, and passes them to nobody.
func poll(path string, seen chan<- sighting, stop <-chan struct{}) error {
	db, err := sql.Open("sqlite", "file:"+path+"?mode=ro&_pragma=busy_timeout(2000)")
	if err != nil {
		return err
	}
	var last int64
	if err := db.QueryRow("SELECT max(ROWID) FROM message").Scan(&last); err != nil {
		return errors.Join(err, db.Close())
	}
	go func() {
		defer db.Close() //nolint:errcheck // only read
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-stop:
				return
			case <-ticks:
			}
			var guids string
			err := db.QueryRow("SELECT ifnull(max(ROWID), ?1), ifnull(group_concat(guid, ' '), '') FROM message WHERE ROWID > ?1", last).Scan(&last, &guids)
			if err != nil {
				seen <- sighting{err: err}
				return
			}
			for guid := range strings.FieldsSeq(guids) {
				seen <- sighting{guid: guid, at: time.Now()}
			}
		}
	}()
	return nil
}

// delays waits until each row has been seen so many times, and no more.
func delays(seen <-chan sighting, since map[string]time.Time, times int) (ms []float64, _ error) {
	counts := map[string]int{}
	for len(ms) < times*len(since) {
		select {
		case s := <-seen:
			if counts[s.guid]++; s.err != nil || since[s.guid].IsZero() || counts[s.guid] > times {
				return nil, errors.Join(s.err, fmt.Errorf("an event was not expected, for message %q", s.guid))
			}
			ms = append(ms, s.at.Sub(since[s.guid]).Seconds()*1000)
		case <-time.After(time.Minute):
			return nil, fmt.Errorf("only %d of %d events came", len(ms), times*len(since))
		}
	}
	return ms, nil
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

// settling times rows that are written in stages, from their last commit.
func (w *watchers) settling(db *sim.DB) error {
	file := []sim.File{{Name: "photo.jpg"}}
	fmt.Printf("\n| An incomplete row, with %d listeners | Median from its last commit, ms |\n|---|---|\n", len(w.listeners))
	for _, c := range []struct {
		name    string
		message sim.Message
		finish  func(sim.Row)
	}{
		{"Its chat comes later", sim.Message{From: friend, Text: "Late", Unjoined: true}, db.Join},
		{"Its file comes later", sim.Message{From: friend, Files: file}, func(row sim.Row) {
			db.Exec("UPDATE attachment SET filename = 'photo.jpg' WHERE ROWID IN (SELECT attachment_id FROM message_attachment_join WHERE message_id = ?)", row.ID)
		}},
		{"Its file never comes", sim.Message{From: friend, Files: file}, nil},
	} {
		committed := map[string]time.Time{}
		for range 10 {
			var row sim.Row
			db.Batch(func() { row = db.Add(c.message) })
			committed[row.GUID] = time.Now()
			if time.Sleep(200*time.Millisecond + rand.N(200*time.Millisecond)); c.finish != nil {
				committed[row.GUID] = time.Now()
				c.finish(row)
				time.Sleep(100 * time.Millisecond)
			}
		}
		ms, err := delays(w.seen, committed, len(w.listeners))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.0f |\n", c.name, quantile(ms, 0.5))
	}
	return nil
}
