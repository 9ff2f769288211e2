package main

import (
	"context"
	"fmt"
	"slices"
	"testing"
)

// fixture lets a benchmark start the tests' fakes and servers. It has the
// methods that they call.
type fixture struct {
	testing.TB
	ctx      context.Context
	cleanups []func()
}

// setupFailure carries a fixture's error out of the fake that met it.
type setupFailure struct{ error }

// withFixture runs a job, and then stops what it started.
func withFixture(job func(testing.TB) error) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	f := &fixture{ctx: ctx}
	defer func() {
		cause := recover()
		cancel()
		for _, cleanup := range slices.Backward(f.cleanups) {
			cleanup()
		}
		if failure, ok := cause.(setupFailure); ok {
			err = failure.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	return job(f)
}

func (f *fixture) Helper()                          {}
func (f *fixture) Context() context.Context         { return f.ctx }
func (f *fixture) Cleanup(cleanup func())           { f.cleanups = append(f.cleanups, cleanup) }
func (f *fixture) Fatal(args ...any)                { f.Fatalf("%s", fmt.Sprint(args...)) }
func (f *fixture) Skipf(format string, args ...any) { f.Fatalf(format, args...) }
func (f *fixture) Fatalf(format string, args ...any) {
	panic(setupFailure{fmt.Errorf(format, args...)})
}
