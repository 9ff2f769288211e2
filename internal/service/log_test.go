package service

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/config"
)

func TestLogIsBoundedAndKeepsTheLatestLines(t *testing.T) {
	s := &Service{Home: &config.Home{Dir: t.TempDir()}}
	const runs, each = 5, 1000
	line := func(n int) string { return fmt.Sprintf("%05d %s", n, strings.Repeat("x", 1000)) }
	for run := range runs {
		log, err := openLog(s.Home.Path(logFile))
		if err != nil {
			t.Fatal(err)
		}
		for n := range each {
			if _, err := fmt.Fprintln(log, line(run*each+n)); err != nil {
				t.Fatal(err)
			}
		}
		if err := log.Close(); err != nil {
			t.Fatal(err)
		}
	}
	entries, _ := os.ReadDir(s.Home.Dir)
	for _, entry := range entries {
		if info, _ := entry.Info(); len(entries) != 2 || info.Size() > maxLog {
			t.Errorf("one of %d files has %d bytes", len(entries), info.Size())
		}
	}
	const wanted = 1200 // more than one file holds
	got, err := s.Log(wanted)
	if err != nil || len(got.Lines) != wanted || !got.Truncated {
		t.Fatalf("%d lines, truncated %v, %v", len(got.Lines), got.Truncated, err)
	}
	for i, text := range got.Lines {
		if text != line(runs*each-wanted+i) {
			t.Fatalf("line %d is %.5s", i, text)
		}
	}
}
