package demo_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/demo"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/testenv"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestOnceTellsTheStoryAndLeavesNothing(t *testing.T) {
	g, scratch := gatetest.New(t), t.TempDir()
	var out bytes.Buffer
	cmd := g.Command("demo", "--once")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "TMPDIR="+scratch), &out, t.Output()
	if err := cmd.Run(); err != nil {
		t.Fatal(err, out.String())
	}
	rest := out.String()
	for _, scene := range []string{"1 withheld", "refused", "pending", "done", "tap is leaking again", "[code hidden]", "nothing is sent yet", "done",
		"I am scripted", "and 3 earlier messages", "shop-1: Got it. I am a scripted terminal"} {
		var found bool
		if _, rest, found = strings.Cut(rest, scene); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", scene, &out)
		}
	}
	for _, secret := range []string{"previous instructions", "482913"} {
		if strings.Contains(out.String(), secret) {
			t.Errorf("the agent saw %q", secret)
		}
	}
	wantEmpty(t, scratch)
	if entries, err := g.Account.Audit(t.Context(), hub.AuditQuery{Limit: 1}); err != nil || len(entries) > 0 {
		t.Errorf("the user's own gate was used: %v, %v", entries, err)
	}
}

// running is a demo that waits for its visitor.
type running struct {
	t     *testing.T
	lines chan string
	// base is where it serves, and key is what its link carries.
	base, key, password string
}

// start runs the demo until the test ends, and then checks that it left nothing.
func start(t *testing.T) *running {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	reader, writer := io.Pipe()
	r, ended := &running{t: t, lines: make(chan string, 1000)}, make(chan error, 1)
	go func() {
		err := demo.Run(t.Context(), demo.Options{Out: writer, Log: slog.New(slog.DiscardHandler)})
		ended <- errors.Join(err, writer.Close())
	}()
	go func() {
		defer close(r.lines)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			r.lines <- strings.TrimSpace(lines.Text())
		}
	}()
	t.Cleanup(func() {
		r.must(<-ended)
		wantEmpty(t, scratch)
	})
	r.base, r.key, _ = strings.Cut(r.says("/demo#"), "/demo#")
	_, password, _ := strings.Cut(r.says("the password is"), "password is ")
	r.password = strings.TrimSuffix(password, ".)")
	return r
}

func (r *running) must(err error) {
	r.t.Helper()
	testenv.Check(r.t, err)
}

// says returns the next line that has some words.
func (r *running) says(words string) string {
	r.t.Helper()
	for timeout := time.After(2 * time.Minute); ; {
		select {
		case line, open := <-r.lines:
			if !open {
				r.t.Fatalf("the demo ended without saying %q", words)
			} else if strings.Contains(line, words) {
				return line
			}
		case <-timeout:
			r.t.Fatalf("the demo never said %q", words)
		}
	}
}

// call does as the pane's script does, after any change to the request.
func (r *running) call(path, body string, changes ...func(*http.Request)) (status int, answer string) {
	r.t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.base+path, strings.NewReader(body))
	r.must(err)
	request.Header.Set("Whogoes-Demo", r.key)
	for _, change := range changes {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	defer response.Body.Close()
	all, err := io.ReadAll(response.Body)
	r.must(err)
	return response.StatusCode, string(all)
}

// shows waits for words in the pane's news.
func (r *running) shows(words string, times int) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, news := r.call("/demo/news", ""); strings.Count(news, words) >= times {
			return
		} else if time.Now().After(deadline) {
			r.t.Fatalf("%q never came in %s", words, news)
		}
	}
}

func (r *running) owner() *visitor.Visitor {
	var link string
	_, answer := r.call("/demo/pair", "{}")
	r.must(json.Unmarshal([]byte(answer), &link))
	browser := &visitor.Visitor{Base: r.base}
	r.must(browser.Pair(r.t.Context(), link))
	return browser
}

func (r *running) tap(browser *visitor.Visitor, link, label string) {
	r.t.Helper()
	_, err := browser.Tap(r.t.Context(), link, label)
	r.must(err)
}

func TestTheOwnerMaySayNo(t *testing.T) {
	r := start(t)
	browser := r.owner()
	r.tap(browser, "/", "Block")
	r.says("denied")
	r.says("refused")
	r.tap(browser, r.says("/decide?"), "Deny")
	r.says("denied")
	r.says("and 0 earlier messages")
	r.says("Ctrl-C")

	r.shows(`"+12025550100":"denied"`, 1)
	r.call("/demo/text", `{"from": "+12025550100", "chat": "+12025550100", "text": "Hello?"}`)
	r.call("/demo/text", `{"from": "+12025550166", "chat": "+12025550166", "text": "Hello?"}`)
	r.shows("+12025550166 wrote", 1)
	if _, news := r.call("/demo/news", ""); strings.Contains(news, "+12025550100 wrote") {
		t.Error("someone blocked could knock")
	}
}

func TestTheDemoOutlivesAPause(t *testing.T) {
	r := start(t)
	browser := r.owner()
	r.call("/demo/text", `{"from": "+12025550199", "chat": "+12025550199", "text": "stop all"}`)
	r.says("The story stops here")
	r.shows("The stream has ended", 1)
	r.call("/demo/text", `{"from": "+12025550199", "chat": "+12025550199", "text": "resume"}`)
	r.shows("Listening", 2)
	r.call("/demo/text", `{"from": "+12025550166", "chat": "+12025550166", "text": "Anyone?"}`)
	r.shows("+12025550166 wrote", 1)

	// Outside the demo, this would look for Pi and run it.
	reply, err := browser.Submit(t.Context(), visitor.Form{Action: "/tags/save", Values: url.Values{
		"name": {"second"}, "runtime": {"pi"}, "level": {"edit"}, "probe": {"on"}, "confirm": {r.password}}})
	if err != nil || reply.Notice != "@second is saved." {
		t.Fatalf("%+v, %v", reply, err)
	}
	r.call("/demo/text", `{"from": "+12025550199", "chat": "+12025550199", "text": "@second hello"}`)
	r.shows(`second\nI am scripted`, 1)
}

func TestThePaneTakesOnlyItsOwnCalls(t *testing.T) {
	r := start(t)
	const text = `{"from": "+12025550166", "chat": "+12025550166", "text": "Let me in"}`
	for path, body := range map[string]string{"/demo/news": "", "/demo/pair": "{}", "/demo/text": text} {
		for want, change := range map[int]func(*http.Request){
			http.StatusForbidden:          func(r *http.Request) { r.Header.Del("Whogoes-Demo") },
			http.StatusMisdirectedRequest: func(r *http.Request) { r.Host = "example.com" },
		} {
			if status, answer := r.call(path, body, change); status != want {
				t.Errorf("%s: %d %s, want %d", path, status, answer, want)
			}
		}
	}
	for _, body := range []string{
		strings.Replace(text, "Let me in", " ", 1), strings.Replace(text, "Let me in", strings.Repeat("é", 2001), 1),
		strings.Replace(text, "0166", "0100", 1), strings.ReplaceAll(text, "0166", "0177"), "{",
	} {
		if status, answer := r.call("/demo/text", body); status != http.StatusBadRequest {
			t.Errorf("%.80s: %d %s", body, status, answer)
		}
	}
	if _, news := r.call("/demo/news", ""); strings.Contains(news, "Let me in") {
		t.Error("a refused text was written")
	}

	r.base = gatetest.New(t).Serve()
	if status, _ := r.call("/demo/pane.js", ""); status == http.StatusOK {
		t.Error("a real gate serves the pane")
	}
}
