// Bench measures whogoes against the least that the same job could cost, in the same run.
//
//	go run ./bench [-runs N] [NAME...]
//
// Run it from the project's top folder. To add a benchmark, add a file that calls register.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

var benchmarks = map[string]func(*lab) error{}

func register(name string, run func(*lab) error) { benchmarks[name] = run }

func main() {
	sim.Main()
	log.SetFlags(0)
	if len(os.Args) > 3 && os.Args[1] == peakFlag {
		if err := reportPeak(os.Args[2], os.Args[3:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	runs := flag.Int("runs", 40, "how often to run each quick command")
	flag.Parse()
	all, names := slices.Sorted(maps.Keys(benchmarks)), flag.Args()
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if benchmarks[name] == nil {
			log.Fatalf("there is no benchmark %q; choose from %v", name, all)
		}
	}
	if len(names) == 1 {
		if err := runOne(names[0], *runs); err != nil {
			log.Fatal(err)
		}
		return
	}
	// Each gets a process of its own, because Linux counts a parent's peak memory in its children's.
	for _, name := range names {
		cmd := exec.Command(os.Args[0], "-runs", fmt.Sprint(*runs), name)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func runOne(name string, runs int) error {
	dir, err := os.MkdirTemp("", "whogoes-bench-")
	if err != nil {
		return err
	}
	fmt.Printf("\n## %s\n\n", name)
	return errors.Join(benchmarks[name](&lab{dir: dir, runs: runs}), os.RemoveAll(dir))
}
