package gmail_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/gmail"
	"github.com/whogoes/whogoes/internal/channel/gmail/gmailtest"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

// asJSON turns a multipart upload into the same call with the message as "raw".
func asJSON(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, boundary, _ := strings.Cut(r.Header.Get("Content-Type"), "boundary=")
		parts := multipart.NewReader(r.Body, boundary)
		about := fakemail.Plain(json.RawMessage(must(io.ReadAll(must(parts.NextPart()))))).(fakemail.Object)
		message := about
		if inner, ok := about["message"].(fakemail.Object); ok {
			message = inner
		}
		message["raw"] = base64.URLEncoding.EncodeToString(must(io.ReadAll(must(parts.NextPart()))))
		plain := httptest.NewRequest(r.Method, strings.TrimPrefix(r.URL.Path, "/upload"), bytes.NewReader(must(json.Marshal(about))))
		plain.Header = http.Header{"Authorization": r.Header["Authorization"], "Content-Type": {"application/json"}}
		next.ServeHTTP(w, plain)
	}
}

// emulate has no profile, batches or multipart uploads, so a proxy adds them. It
// drops Google's verdict from a message's metadata, so all mail here is unverified.
func TestAgainstEmulate(t *testing.T) {
	base, browser := channeltest.Emulator(t, "google")
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(base)))
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.Handle("/upload/", asJSON(proxy))
	mux.Handle("/batch/gmail/v1", gmailtest.Batch(proxy))
	var profiles atomic.Int32
	mux.HandleFunc("/gmail/v1/users/me/profile", func(w http.ResponseWriter, _ *http.Request) {
		// A new id each time makes the channel ask emulate for its history.
		fakemail.WriteJSON(w, http.StatusOK, fakemail.Object{"emailAddress": fakemail.Owner, "historyId": fmt.Sprint(profiles.Add(1))})
	})
	front := httptest.NewServer(mux)
	defer front.Close()

	a := &account{TB: t, options: gmail.Options{ID: "work", Dir: t.TempDir(), BaseURL: front.URL, AuthURL: base + "/o/oauth2/v2/auth", TokenURL: base + "/oauth2/token"}}
	source := channeltest.LogIn(t, gmail.OAuth(a.options, mailbox.Send, mailbox.Manage, mailbox.Calendar), browser)
	first := must(source.Token(t.Context(), ""))
	token := must(source.Token(t.Context(), first))
	if token == first {
		t.Error("the token was not refreshed")
	}
	a.options.Token = source.Token
	c := a.open()

	file := fakemail.File{Name: "plan.bin", Data: []byte{0, 0xfb, 0xff}}
	var ids []string
	for range 3 {
		raw := fakemail.Letter{From: ann, Subject: "Lunch", Text: "Shall we meet?", Header: []string{"Message-ID: <b@example.org>"}, Files: []fakemail.File{file}}.Bytes()
		body := must(json.Marshal(fakemail.Object{"raw": base64.URLEncoding.EncodeToString(raw), "labelIds": []string{"INBOX", "UNREAD"}}))
		req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, base+"/gmail/v1/users/me/messages/import", bytes.NewReader(body)))
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		answer, err := http.DefaultClient.Do(req)
		var made struct{ ID string }
		if err != nil || json.NewDecoder(answer.Body).Decode(&made) != nil || answer.Body.Close() != nil || made.ID == "" {
			t.Fatalf("importing: %v", err)
		}
		ids = append(ids, made.ID)
	}
	if got := list(c); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(ids))) {
		t.Fatalf("listed %v, want %v", got, ids)
	}
	e := must(c.Envelope(t.Context(), ids[0]))
	_, data, err := c.Attachment(t.Context(), e, 0)
	if content := must(c.Contents(t.Context(), []channel.Envelope{e}, nil))[0]; err != nil || e.Author != ann || e.Trust != channel.Unverified ||
		content.Text != "Shall we meet?" || !bytes.Equal(must(io.ReadAll(data)), file.Data) {
		t.Errorf("got %+v, %+v, %v", e, content, err)
	}

	reply := toAnn
	reply.ReplyTo = e.ID
	sent := must(c.Envelope(t.Context(), must(c.Send(t.Context(), reply)).IDs[0]))
	if content := must(c.Contents(t.Context(), []channel.Envelope{sent}, nil))[0]; !sent.FromMe || sent.Chat != ann || content.Subject != "Re: Lunch" {
		t.Errorf("sent %+v, %+v", sent, content)
	}
	reply.SaveOnly = true
	must(c.Send(t.Context(), reply))
	must(c.Apply(t.Context(), channel.Archive, ids[:1]))
	must(c.Apply(t.Context(), channel.Delete, ids[1:]))
	if got := list(c); len(got) != 2 || !slices.Contains(got, sent.ID) || !slices.Contains(got, e.ID) {
		t.Errorf("by its history, the mailbox holds %v", got)
	}

	saved := must(c.SaveFilter(t.Context(), must(c.PlanFilter(t.Context(), "", spec{From: ann, Action: "archive"}))))
	if all := must(c.Filters(t.Context())); len(all) != 1 || !strings.Contains(all[0].Summary, ann) || c.DeleteFilter(t.Context(), saved.ID) != nil {
		t.Errorf("got %+v", all)
	}

	day := time.Date(2025, 8, 27, 0, 0, 0, 0, time.UTC)
	calendar := must(c.Calendars(t.Context()))[0].ID
	must(c.CreateEvent(t.Context(), calendar, "key", channel.Event{Subject: "Away", Start: day, End: day.AddDate(0, 0, 1), AllDay: true}))
	if got := must(c.Events(t.Context(), calendar, day.AddDate(0, 0, -1), day.AddDate(0, 0, 2))); len(got) != 1 || !got[0].AllDay || !got[0].Start.Equal(day) {
		t.Errorf("got %+v", got)
	}
}
