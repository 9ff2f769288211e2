//go:build linux

package trial

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
)

var (
	seed       = flag.Uint64("seed", 1, "the seed of the trial's dice")
	operations = flag.Int("operations", 2000, "the least number of agents' calls that the gate answers; a quarter of it with -short")
	kills      = flag.Int("kills", 5, "the least number of times that the service is killed; a quarter of it with -short")
)

// withClock makes the test binary play a service whose clock can be set, on the port that it holds.
const withClock = "WHOGOES_TEST_WITH_CLOCK"

func TestMain(m *testing.M) {
	if os.Getenv(withClock) != "" {
		fmt.Fprintln(os.Stderr, serveWithClock())
		os.Exit(1)
	}
	if strings.HasSuffix(os.Args[0], ".osascript") {
		// The record of what was sent must not share the service's full disk.
		var limit unix.Rlimit
		if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil {
			panic(err)
		}
		if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: limit.Max, Max: limit.Max}); err != nil {
			panic(err)
		}
	}
	gatetest.Main(m)
}

// clock is the system's, moved by a skew.
type clock struct{ skew atomic.Int64 }

func (c *clock) now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())).Round(0) }

// serveWithClock serves as the command does. It reads skews from stdin, and echoes each once it holds.
func serveWithClock() error {
	ctx := context.Background()
	home, err := config.FindHome()
	if err != nil {
		return err
	}
	a, err := app.Open(ctx, home, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err != nil {
		return err
	}
	var c clock
	a.Gate.Now, a.Hub.Now = c.now, c.now
	go func() {
		for {
			var skew int64
			if _, err := fmt.Scanln(&skew); err != nil {
				os.Exit(1)
			}
			c.skew.Store(skew)
			fmt.Println(skew)
		}
	}()
	port, err := strconv.Atoi(os.Getenv(withClock))
	if err = errors.Join(err, os.Unsetenv(withClock)); err != nil {
		return err
	}
	return a.Serve(ctx, config.Serve{Bind: "127.0.0.1", Port: port}, func(l app.Listening) {
		_ = json.NewEncoder(os.Stderr).Encode(map[string]string{"reachable_on": l.Direct()})
	})
}
