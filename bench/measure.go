package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"time"
)

// trial is a command to time as a whole process.
type trial struct {
	command func() *exec.Cmd
	// want must be in its output, so that a quick refusal cannot pass for speed.
	want string

	times  []time.Duration
	peakMB float64
}

// interleave runs the trials in turn, so that a busy moment slows them all.
// A first round warms the caches and does not count.
func interleave(rounds int, trials ...*trial) error {
	for round := range rounds + 1 {
		for _, t := range trials {
			cmd, began := t.command(), time.Now()
			out, err := output(cmd)
			took := time.Since(began)
			if err != nil {
				return err
			}
			if !bytes.Contains(out, []byte(t.want)) {
				return fmt.Errorf("%s did not print %q:\n%.500s", cmd, t.want, out)
			}
			if round > 0 {
				t.times, t.peakMB = append(t.times, took), max(t.peakMB, peakMB(cmd.ProcessState))
			}
		}
	}
	return nil
}

// ms is the median time.
func (t *trial) ms() float64 {
	return slices.Sorted(slices.Values(t.times))[len(t.times)/2].Seconds() * 1000
}
