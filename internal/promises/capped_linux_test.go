package promises

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

// spaces never ends.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

// The service gets less further memory than one upload takes. The cap on time is
// on the processor's, which a busy machine does not change.
func TestLimitsHoldUnderACapOnMemoryAndTime(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes 200 MB, and the race detector's own memory would pass the cap")
	}
	t.Parallel()
	g := gatetest.New(t)
	const wordyFriend = "+12025550101"
	g.Allow(imessage, friend, policy.Plain)
	g.Allow(imessage, wordyFriend, policy.Plain)
	longest := strings.Repeat("😀", 100_000)
	g.Messages.Batch(func() {
		for i := range 20_000 {
			g.Messages.Add(sim.Message{From: friend, Text: fmt.Sprint("word ", i)})
		}
		g.Messages.Add(sim.Message{From: wordyFriend, Text: longest})
		g.Messages.Add(sim.Message{From: wordyFriend, Text: strings.Repeat(longest, 10)})
	})
	token := g.AddAgent("capped")
	serve := g.ServeCommand()
	// Each thread's stack counts as memory.
	serve.Env = append(serve.Env, "GOMAXPROCS=2")
	service := g.Start(serve)
	service.Limit(unix.RLIMIT_DATA, dataSize(t, service.PID())+96_000_000)
	service.Limit(unix.RLIMIT_CPU, 30)
	defer func() {
		if t.Failed() {
			t.Logf("the service's log: %.2000s", service.Log())
		}
	}()
	agent := api.Remote(service.URL).As(token)

	read, err := api.Read.Call(t.Context(), agent, gate.ReadQuery{Sender: friend, Limit: 500})
	if must(t, err); len(read.Messages) != 500 || !read.Truncated {
		t.Errorf("read %d of 20,000 messages, truncated %v", len(read.Messages), read.Truncated)
	}
	read, err = api.Read.Call(t.Context(), agent, gate.ReadQuery{Sender: wordyFriend})
	if must(t, err); len(read.Messages) != 2 || read.Messages[0].Text != longest || read.Messages[1].Text != longest || !read.Messages[1].Truncated {
		t.Error("a long text was not cut at 100,000 characters")
	}
	if _, err = api.Send.Call(t.Context(), agent, gate.Sending{Recipient: stranger, Text: longest}); !api.ProblemOf(err).Held() {
		t.Errorf("sending the longest text: %v", err)
	}

	const label, endless = `{"sender":"` + friend + `","name":"Ann"}`, 1 << 40
	for _, c := range []struct {
		path string
		size int64
		want int
	}{
		{"/label", 512 << 10, http.StatusOK},
		{"/label", endless, http.StatusRequestEntityTooLarge},
		{"/mcp", endless, http.StatusRequestEntityTooLarge},
		{"/upload", 100_000_000, http.StatusOK},
		{"/upload", endless, http.StatusRequestEntityTooLarge},
		{"/label", 512 << 10, http.StatusOK},
	} {
		body := io.LimitReader(io.MultiReader(strings.NewReader(label), spaces{}), c.size)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, service.URL+c.path, body)
		must(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
		must(t, err)
		if must(t, response.Body.Close()); response.StatusCode != c.want {
			t.Errorf("%d bytes to %s got %s, want %d", c.size, c.path, response.Status, c.want)
		}
	}
}

// dataSize is the bytes that count against a process's RLIMIT_DATA.
func dataSize(t *testing.T, pid int) (kib uint64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, rest, _ := strings.Cut(string(status), "VmData:")
	_, err = fmt.Sscan(rest, &kib)
	must(t, err)
	return kib << 10
}
