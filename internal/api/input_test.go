package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
)

func TestMalformedRequestsNameTheirFault(t *testing.T) {
	s := serve(t)
	const to = `POST /send {"recipient":"` + ann + `",`
	for request, want := range map[string]string{
		to + `"text":"Hi"`:                              "ends too soon",
		to + `"text":"Hi"} {}`:                          "follows the end",
		to + `"text":"Hi","darft":true}`:                "darft",
		to + `"text":["Hi"]}`:                           "where text in quotes belongs",
		to + "\"text\":\"\xff\"}":                       "not UTF-8",
		"POST /send []":                                 "JSON object",
		"POST /send " + strings.Repeat("[", 100_000):    "",
		"GET /read?sender=" + ann + "&sender=a@b.co":    "given twice",
		"GET /read?sender=" + ann + "&limit=many":       "whole number",
		"GET /read?sender=" + ann + "&limit=501":        "1 to 500",
		"GET /read?sender=" + ann + "&since=-1":         "not a length of time",
		"GET /read?sender=" + ann + "&snice=5":          "snice",
		"GET /read?sender=%zz":                          "cannot be read",
		"POST /ask?senders=" + stranger:                 "JSON body",
		"GET /request?id=abc&wait=" + fmt.Sprint(1<<30): "seconds",
	} {
		s.do(request).is(400, want)
	}
	s.do(to + `"text":"Hi","draft":true}`).is(501)
	if len(s.Sends()) > 0 {
		t.Error("something was sent")
	}
	s.do("POST /label \ufeff{\"sender\":\" 202-555-0100 \",\r\n\"name\":\"Ann\"}\r\n").is(200, ann)
}

// begin sends a request's head and the start of its body, and returns a function that waits for the answer.
func (s *service) begin(path, framing, body string) func() answer {
	conn, err := net.Dial("tcp", strings.Replace(s.url, "http://localhost", "127.0.0.1", 1))
	check(s.t, err)
	s.t.Cleanup(func() { check(s.t, conn.Close()) })
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: gate\r\nAuthorization: %s\r\n%s\r\n\r\n%s", path, s.header.Get("Authorization"), framing, body)
	check(s.t, err)
	return func() answer {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		check(s.t, err)
		return answerOf(s.t, path, response)
	}
}

func TestOversizedRequestsAreRefusedUnread(t *testing.T) {
	s := serve(t)
	s.begin("/send", fmt.Sprint("Content-Length: ", api.MaxBody+1), "")().is(413, "512 KiB")
	s.begin("/upload", fmt.Sprint("Content-Length: ", gate.MaxUpload+1), "")().is(413, "100 MB")
	s.begin("/send", "Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n", api.MaxBody+1, strings.Repeat(" ", api.MaxBody+1)))().is(413, "512 KiB")
	s.do("POST /brief {}" + strings.Repeat(" ", api.MaxBody-2)).is(200)
}

func TestASlowRequestGetsAnError(t *testing.T) {
	s := serve(t, func(g *gatetest.Gate) { g.API.Patience = 100 * time.Millisecond })
	for _, path := range []string{"/send", "/upload", "/mcp"} {
		s.begin(path, "Content-Length: 100", "{")().is(408, "too slowly")
	}
	if left, err := os.ReadDir(s.Home.Path("outbox")); err != nil || len(left) > 0 {
		t.Errorf("half an upload was kept: %v, %v", left, err)
	}
}

func TestPatienceDoesNotLimitTheCallItself(t *testing.T) {
	s := serve(t, func(g *gatetest.Gate) { g.API.Patience = time.Second })
	check(t, sim.Behave(s.Messages.Path(), sim.Behaviour{Delay: 1500 * time.Millisecond}))
	s.do(`POST /send {"recipient":"` + ann + `","text":"Yes"}`).is(200)
}

func TestStalledRequestsBlockNobody(t *testing.T) {
	s := serve(t, func(g *gatetest.Gate) { g.API.Patience = time.Hour })
	for range 20 {
		for _, path := range []string{"/send", "/upload", "/mcp"} {
			s.begin(path, "Content-Length: 100", "{")
		}
	}
	s.do("GET /read?sender="+ann).is(200, "Lunch?")
	s.do("POST /upload whole").is(200, `"size":5`)
	s.do(`POST /send {"recipient":"` + ann + `","text":"Yes"}`).is(200)
}

func TestASlowOsascriptStallsNoRead(t *testing.T) {
	s := serve(t)
	check(t, sim.Behave(s.Messages.Path(), sim.Behaviour{Delay: 3 * time.Second}))
	body := `{"recipient":"` + ann + `","text":"Yes"}`
	sent := s.begin("/send", fmt.Sprint("Content-Length: ", len(body)), body)
	for len(s.Sends()) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	s.do("GET /read?sender="+ann).is(200, "Lunch?")
	s.do("GET /requests").is(200, `"status":"running"`)
	sent().is(200)
}

func TestAnUploadServesOneSendByItsOwnAgent(t *testing.T) {
	s := serve(t)
	id := s.do("POST /upload \x00\xffbytes").is(200, `"size":7`).text("id")
	send := func(upload, name string) string {
		return fmt.Sprintf(`POST /send {"recipient":%q,"files":[{"upload":%q,"name":%q}]}`, ann, upload, name)
	}
	s.as(s.AddAgent("other")).do(send(id, "a.bin")).is(400, "no such upload")
	s.do(send(id, "../a.bin")).is(400, "file's name")
	s.do(send(s.Home.ConfigPath(), "a.bin")).is(400, "no such upload")
	s.do(send(id, "a.bin")).is(200)
	s.do(send(id, "a.bin")).is(400, "no such upload")
	if sends := s.Sends(); len(sends) != 1 || !strings.HasSuffix(sends[0].File, "a.bin") {
		t.Errorf("Messages got %+v", sends)
	}
}

func TestAnAttachmentIsNeverAPage(t *testing.T) {
	s := serve(t)
	q := gate.AttachmentQuery{ID: s.annWrote.GUID + "/1"}
	got := s.do("GET /attachment?id="+q.ID).is(200, "<p>Soup")
	if got.header.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(got.header.Get("Content-Disposition"), "attachment;") {
		t.Errorf("it comes with %v", got.header)
	}
	for _, client := range []*api.Client{s.Agent, api.Socket(s.Home.Socket()), api.Remote(s.url).As(s.AddAgent("other"))} {
		file, body, err := client.Download(t.Context(), q)
		check(t, err)
		data, err := io.ReadAll(body)
		check(t, err)
		check(t, body.Close())
		if client.HangUp(); file.Name != "menü.html" || file.Type != "text/html" || string(data) != "<p>Soup" {
			t.Errorf("got %+v with %q", file, data)
		}
	}
}

func TestALostSendIsUnknownAndALostReadIsNot(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	}))
	client := api.Remote(proxy.URL)
	_, sendErr := api.Send.Call(t.Context(), client, gate.Sending{})
	_, readErr := api.Read.Call(t.Context(), client, gate.ReadQuery{})
	client.HangUp()
	proxy.Close()
	_, unsentErr := api.Send.Call(t.Context(), client, gate.Sending{})
	if fault.KindOf(sendErr) != fault.Uncertain || fault.KindOf(readErr) != fault.Unavailable || fault.KindOf(unsentErr) != fault.Unavailable {
		t.Errorf("got %v; %v; %v", sendErr, readErr, unsentErr)
	}
}
