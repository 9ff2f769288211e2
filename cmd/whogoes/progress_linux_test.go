package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/config"
)

// openTerminal returns a pseudo-terminal: what a person sees, and what a program is given.
func openTerminal(t *testing.T) (screen, device *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = screen.Close() })
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return screen, device
}

func TestAFirstListingShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	box := u.AddMailbox(config.Outlook)
	for i := range 251 {
		box.Deliver(fakemail.Letter{From: ann}, minutesAgo(1).Add(-time.Duration(i)*time.Second), fakemail.Pass)
	}
	u.Serve()
	// The second page waits until the progress has been seen, and is then asked for again.
	seen := make(chan struct{})
	box.Outlook.Intercept("skip", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-seen:
		case <-time.After(time.Minute):
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	screen, device := openTerminal(t)
	var out, piped strings.Builder
	onTerminal, onPipe := u.Command("list-new", "--channel", "outlook"), u.Command("list-new", "--channel", "outlook")
	onTerminal.Stdout, onTerminal.Stderr, onPipe.Stderr = &out, device, &piped
	if err := onTerminal.Start(); err != nil {
		t.Fatal(err)
	}
	_ = device.Close()

	const line = `Listing "outlook": 250 messages...`
	shown := bufio.NewReader(screen)
	for latest, err := "", error(nil); !strings.HasSuffix(latest+"..", line); latest, err = shown.ReadString('.') {
		if err != nil {
			t.Fatalf("the terminal never showed %s", line)
		}
	}
	close(seen)
	rest, _ := io.ReadAll(shown) // it ends with an error once the command has gone
	if err := onTerminal.Wait(); err != nil || !strings.HasSuffix(string(rest), strings.Repeat(" ", len(line))+"\r") || !json.Valid([]byte(out.String())) {
		t.Errorf("%v; the terminal ends with %q, and stdout is %s", err, rest, &out)
	}
	if left, err := api.Progress.Call(t.Context(), u.Agent, struct{}{}); err != nil || len(left.Listings) > 0 {
		t.Errorf("still under way: %v, %v", left, err)
	}

	u.Gate.Gate.Report("outlook", 1, 2)
	box.Outlook.SetLatency(time.Second)
	if err := onPipe.Run(); err != nil || piped.Len() > 0 {
		t.Errorf("%v; a pipe got %q", err, &piped)
	}
}
