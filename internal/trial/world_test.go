//go:build linux

package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/testenv"
)

// The cast. The owner allows and revokes friends, guests and correspondents, and never allows a stranger.
var (
	friends        = []string{"+12025550100", "+12025550101"}
	guests         = []string{"+12025550110", "+12025550111", "+12025550112"} // who may also summon
	strangers      = []string{"+12025550120", "+12025550121"}
	correspondents = []string{"ann@example.org", "bob@example.org"}

	known    = slices.Concat(friends, guests, correspondents)
	texters  = slices.Concat(friends, guests, strangers, []string{visitor})
	everyone = slices.Concat(texters, correspondents, []string{mailStranger})
)

const (
	me           = sim.OwnerPhone
	mailStranger = "eve@example.net"
	// visitor is allowed only for a while.
	visitor = "+12025550130"
	// newcomer first writes once the faults are over.
	newcomer = "+12025550140"
	group    = "chat1"
	program  = "ledger"
)

func channelOf(who string) string {
	if address.Address(who).Kind() == address.Email {
		return config.Outlook
	}
	return config.IMessage
}

// world is one trial.
type world struct {
	*gatetest.Gate
	model
	t      *testing.T
	mail   gatetest.Mailbox
	clock  clock
	tokens map[string]string
	// port stays the trial's while the service is dead, so that its agents call no other test's server.
	port string

	service atomic.Pointer[service]
	// mac guards Messages, and deciding makes the owner one person.
	mac, deciding sync.Mutex
	lastRow       sim.Row

	effects effects
	// over ends the actors, and the trial at the first broken promise.
	over    context.Context
	end     context.CancelFunc
	faulted atomic.Int32
}

func newWorld(t *testing.T) *world {
	w := &world{Gate: gatetest.New(t), t: t, model: model{held: map[right][]span{}, counts: map[string]int{}}, tokens: map[string]string{}}
	w.port = strconv.Itoa(testenv.FreePort(t))
	w.over, w.end = context.WithCancel(t.Context())
	w.Hub.Now, w.Gate.Gate.Now = w.clock.now, w.clock.now
	w.mail = w.AddMailbox(config.Outlook)
	for _, name := range []string{"http", "socket", "cli", "mcp", "watch"} {
		w.tokens[name] = w.AddAgent(name)
	}
	w.tokens["terminal"] = w.AddAgent("terminal", config.Read, config.Send, config.Terminal)
	w.addTag()

	path := filepath.Join(w.Dir, "bin", program)
	runnertest.Write(t, path, fmt.Sprintf("#!/bin/sh\nulimit -S -f \"$(ulimit -H -f)\"\necho \"$(cat)\" >>'%s'\necho '{}'\n", w.runsFile()))
	w.must(os.WriteFile(w.runsFile(), nil, 0o600))
	set, err := json.Marshal(map[string]string{"exec": path})
	w.must(err)
	_, err = w.API.Console.SaveCapability(t.Context(), gatetest.Owner, owner.CapabilityChange{Name: program, Set: set})
	w.must(err)

	// The owner has written to everyone, so that anyone may try to summon.
	w.Messages.Group(group, texters...)
	w.Messages.Add(sim.Message{Group: group, Text: "Hello"})
	for _, who := range append([]string{me, newcomer}, texters...) {
		w.Messages.Add(sim.Message{To: who, Text: "Hello"})
	}
	w.Allow(config.IMessage, address.OfGroup(group), policy.Plain)
	w.give(unpaused, reading(me), writing(me))
	for _, who := range known {
		w.must(w.allow(who, true))
	}
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	testenv.Check(w.t, err)
}

const moment = "15:04:05.000"

// fail ends the trial. Any goroutine may call it.
func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	if w.faulted.Add(1) <= 5 {
		w.t.Errorf(time.Now().Format(moment)+" "+format, args...)
	}
	w.end()
}

// broke reports a broken promise, by its number.
func (w *world) broke(promise int, format string, args ...any) {
	w.t.Helper()
	w.fail("promise %d: %s", promise, fmt.Sprintf(format, args...))
}

// rest waits a moment, and reports whether the trial goes on.
func (w *world) rest(d time.Duration) bool {
	select {
	case <-w.over.Done():
	case <-time.After(d):
	}
	return w.over.Err() == nil
}

type dice struct{ *rand.Rand }

func diceOf(actor int) dice { return dice{rand.New(rand.NewPCG(*seed, uint64(actor)))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }
