package main

import (
	"errors"
	"fmt"
	"os/exec"
	"time"
)

func init() { register("reading", reading) }

// readingTrials are the commands on one database.
type readingTrials struct {
	floor, listNew, read, scan, search *trial
	// served is read on a second gate, whose service is running.
	served  *trial
	service *server
}

// reading times list-new over the last hour of messages, a read of 100 and a
// search whose only hit is the oldest message.
func reading(l *lab) error {
	fmt.Println("| macOS | Messages | Command | ms | Baseline ms | Ratio | To 100,000 | Peak MB |\n|---|---|---|---|---|---|---|---|")
	for _, schema := range []string{"13-ventura", "26-tahoe"} {
		small, err := l.readingTrials(schema, 100_000)
		if err != nil {
			return err
		}
		large, err := l.readingTrials(schema, 1_000_000)
		if err != nil {
			return errors.Join(err, small.service.stop())
		}
		err = interleave(l.runs, small.floor, small.listNew, small.read, small.served, large.floor, large.listNew, large.read, large.served)
		if err := errors.Join(err, small.service.stop(), large.service.stop()); err != nil {
			return err
		}
		if err := interleave(max(1, l.runs/8), small.scan, small.search, large.scan, large.search); err != nil {
			return err
		}
		for i, t := range []readingTrials{small, large} {
			line := func(name string, measured, baseline, onSmall *trial) {
				fmt.Printf("| %s | %s | `%s` | %.1f | %.1f | %.2f | %.2f | %.0f |\n", schema[:2], []string{"100,000", "1,000,000"}[i], name,
					measured.ms(), baseline.ms(), measured.ms()/baseline.ms(), measured.ms()/onSmall.ms(), measured.peakMB)
			}
			line("list-new", t.listNew, t.floor, small.listNew)
			line("read", t.read, t.floor, small.read)
			line("read, served", t.served, t.floor, small.served)
			line("search", t.search, t.scan, small.search)
		}
	}
	return nil
}

func (l *lab) readingTrials(schema string, messages int) (t readingTrials, err error) {
	db, err := l.database(schema, messages)
	if err != nil {
		return t, err
	}
	floor, err := l.build("./bench/floor")
	if err != nil {
		return t, err
	}
	scan, err := l.build("./bench/scan")
	if err != nil {
		return t, err
	}
	g, err := l.newGate(db)
	if err != nil {
		return t, err
	}
	served, err := l.newGate(db)
	if err != nil {
		return t, err
	}
	service, err := served.serve()
	// The databases are cached, so a window is counted back from their last message.
	last := func(window time.Duration) string {
		return fmt.Sprint(int((time.Since(newestMessage) + window).Minutes()))
	}
	return readingTrials{
		floor:   &trial{want: "-", command: func() *exec.Cmd { return exec.Command(floor, db) }},
		scan:    &trial{want: "1\n", command: func() *exec.Cmd { return exec.Command(scan, db, rareWord) }},
		listNew: &trial{want: friend, command: func() *exec.Cmd { return g.command("list-new", "--since", last(time.Hour)) }},
		read:    &trial{want: `"from_me"`, command: func() *exec.Cmd { return g.command("read", friend, "--since", last(7*24*time.Hour)) }},
		served:  &trial{want: `"from_me"`, command: func() *exec.Cmd { return served.command("read", friend, "--since", last(7*24*time.Hour)) }},
		service: service,
		search:  &trial{want: "I bought a " + rareWord, command: func() *exec.Cmd { return g.command("search", rareWord) }},
	}, err
}
