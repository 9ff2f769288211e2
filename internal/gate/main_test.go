package gate_test

import (
	"errors"
	"testing"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const (
	friend   = "+12025550100"
	stranger = "+12025550111"
	imessage = "imessage"
)

var local = gate.LocalCaller()

// ok unwraps a call that must succeed: ok(g.Gate.Read(…))(t).
func ok[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// fails checks a call's kind of fault: fails(g.Gate.Read(…))(t, fault.Refused).
func fails[T any](value T, err error) func(*testing.T, fault.Kind) {
	return func(t *testing.T, kind fault.Kind) {
		t.Helper()
		if fault.KindOf(err) != kind {
			t.Errorf("got %+v, %v; want a fault of kind %s", value, err, kind)
		}
	}
}

// held unwraps a call that must wait for the owner.
func held[T any](value T, err error) func(*testing.T) hub.Request {
	return func(t *testing.T) hub.Request {
		t.Helper()
		unfinished, is := errors.AsType[*gate.Unfinished](err)
		if !is || unfinished.Request.Status != hub.Pending {
			t.Fatalf("got %+v, %v; want it held", value, err)
		}
		return unfinished.Request
	}
}

func texts(messages []gate.Message) (all []string) {
	for _, m := range messages {
		all = append(all, m.Text)
	}
	return all
}
