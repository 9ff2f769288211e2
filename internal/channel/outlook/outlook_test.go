package outlook_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/outlook"
	"github.com/whogoes/whogoes/internal/channel/outlook/outlooktest"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider/providertest"
)

const ann = "ann@example.org"

var toAnn = channel.Draft{To: []address.Address{ann}, Text: "Hello."}

type object = fakemail.Object

// account is a fake account whose clock jumps over every wait.
type account struct {
	testing.TB
	*outlooktest.Server
	clock   *providertest.Clock
	options outlook.Options
}

func start(tb testing.TB, abilities ...mailbox.Ability) *account {
	a := &account{TB: tb, Server: outlooktest.New(tb), clock: providertest.NewClock()}
	token := a.AccessToken(outlook.Scopes(abilities...)...)
	a.options = outlook.Options{
		ID: "work", Dir: tb.TempDir(), Clock: a.clock.Provider(),
		BaseURL: a.URL + outlooktest.APIPath, AuthURL: a.URL + outlooktest.AuthPath, TokenURL: a.URL + outlooktest.TokenPath,
		Token: func(context.Context, string) (string, error) { return token, nil },
	}
	return a
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (a *account) open() *outlook.Channel {
	c := must(outlook.New(a.options))
	a.Cleanup(func() {
		if err := c.Close(); err != nil {
			a.Error(err)
		}
	})
	return c
}

func (a *account) fill(n int) (ids []string) {
	now := time.Now()
	for i := range n {
		letter := fakemail.Letter{From: fmt.Sprintf("sender%d@example.org", i%40), Subject: "News", Text: "Words."}
		ids = append(ids, a.Deliver(letter.Bytes(), now.Add(-time.Duration(i+1)*time.Second), fakemail.Pass))
	}
	return ids
}

func list(c channel.Channel, words ...string) (ids []string) {
	for e, err := range c.Envelopes(context.Background(), channel.Query{Since: time.Now().Add(-time.Hour), Words: words}) {
		ids = append(ids, must(e, err).ID)
	}
	return ids
}

func TestContract(t *testing.T) {
	channeltest.RunMail(t, func(t *testing.T) channeltest.MailHarness {
		a := start(t, mailbox.Send, mailbox.Manage)
		return channeltest.MailHarness{
			Open: func() channel.Channel { return must(outlook.New(a.options)) }, Dir: a.options.Dir,
			Deliver: func(raw []byte, at time.Time, v fakemail.Verdict) { a.Deliver(raw, at, v) },
			AddSent: func(raw []byte, at time.Time) { a.AddSent(raw, at) },
			Unread: func(id string) bool {
				_, read := a.State(id)
				return !read
			},
			Sent: a.Sent, Drafts: a.Drafts,
		}
	})
}

func TestCallsOfAListing(t *testing.T) {
	a := start(t)
	ids := a.fill(500)
	// The folders, and two pages.
	if got, calls := list(a.open()), a.TakeCalls(); !slices.Equal(got, ids) || len(calls) != 3 {
		t.Errorf("listed %d with the calls %q", len(got), calls)
	}
	if got, calls := list(a.open()), a.TakeCalls(); !slices.Equal(got, ids) || len(calls) != 2 || strings.Contains(calls[1], "Headers") {
		t.Errorf("listed %d again with the calls %q", len(got), calls)
	}
	a.fill(20)
	if got, calls := list(a.open()), a.TakeCalls(); len(got) != 520 || len(calls) != 3 {
		t.Errorf("listed %d with the calls %q", len(got), calls)
	}
}

func TestFoldersDecideWhatExists(t *testing.T) {
	a := start(t)
	a.AddFolder("projects", "inbox")
	a.AddFolder("old", "deleteditems")
	a.AddFolder("older", "old")
	c, ids := a.open(), a.fill(6)
	a.Move(ids[0], "junkemail")
	if got := list(c); !slices.Equal(got, ids[1:]) {
		t.Errorf("got %v", got)
	}
	for i, folder := range []string{"inbox", "projects", "archive", "older", "outbox", "recoverableitemsdeletions"} {
		a.Move(ids[i], folder)
	}
	if got, found := list(c), list(c, "news"); !slices.Equal(got, ids[:3]) || !slices.Equal(found, got) {
		t.Errorf("listed %v and found %v, want %v", got, found, ids[:3])
	}
	for _, id := range ids[3:] {
		if _, err := c.Envelope(t.Context(), id); fault.KindOf(err) != fault.NotFound {
			t.Errorf("%s: %v", id, err)
		}
	}
}

func TestOutgoingMeansTheAccountSentIt(t *testing.T) {
	a := start(t)
	c, now := a.open(), time.Now()
	mine := fakemail.Letter{From: fakemail.Owner, To: ann}
	internal := func(from string) []byte {
		return fakemail.Letter{From: from, To: "bob@example.com", Header: []string{"X-MS-Exchange-Organization-AuthAs: Internal"}}.Bytes()
	}
	for name, test := range map[string]struct {
		id, folder string
		fromMe     bool
		trust      channel.Trust
	}{
		"sent and then filed":     {a.AddSent(mine.Bytes(), now), "archive", true, channel.Verified},
		"forged, in Sent Items":   {a.Deliver(mine.Bytes(), now, fakemail.None), "sentitems", false, channel.Unverified},
		"Ann's, in Sent Items":    {a.Deliver(fakemail.Letter{From: ann}.Bytes(), now, fakemail.Pass), "sentitems", false, channel.Verified},
		"the owner's copy":        {a.Insert(internal(fakemail.Alias), now, "inbox"), "inbox", true, channel.Verified},
		"a colleague's":           {a.Insert(internal("boss@example.com"), now, "inbox"), "sentitems", false, channel.Verified},
		"claiming to be internal": {a.Deliver(internal(fakemail.Owner), now, fakemail.None), "inbox", false, channel.Unverified},
		"a verdict below the real one": {a.Deliver(fakemail.Letter{From: ann, Header: []string{"Authentication-Results: spf=pass smtp.mailfrom=example.org; dmarc=pass header.from=example.org"}}.Bytes(), now, fakemail.Fail),
			"inbox", false, channel.Failed},
	} {
		a.Move(test.id, test.folder)
		if e := must(c.Envelope(t.Context(), test.id)); e.FromMe != test.fromMe || e.Trust != test.trust {
			t.Errorf("%s: %+v", name, e)
		}
	}
}

func TestStrangersCannotCrowdOutASearch(t *testing.T) {
	a := start(t)
	buried := a.Deliver(fakemail.Letter{From: ann, Text: "news"}.Bytes(), time.Now().Add(-50*time.Minute), fakemail.Pass)
	want := append(a.fill(1100), buried)
	if got := list(a.open(), "news"); !slices.Equal(got, want) {
		t.Errorf("found %d of %d", len(got), len(want))
	}
}

func TestThrottledPartsOfABatchAreAskedForAgain(t *testing.T) {
	a := start(t)
	c, id := a.open(), a.fill(1)[0]
	list(c)
	a.Intercept("$batch", func(w http.ResponseWriter, _ *http.Request) {
		fakemail.WriteJSON(w, http.StatusOK, object{"responses": []object{{"id": "0", "status": 429, "headers": object{"Retry-After": "7"}}}})
	})
	began := a.clock.Now()
	if must(c.Envelope(t.Context(), id)); a.clock.Now().Sub(began) != 7*time.Second {
		t.Errorf("waited %s", a.clock.Now().Sub(began))
	}
}

func TestBigMailGoesInPartsOrNotAtAll(t *testing.T) {
	a := start(t, mailbox.Send)
	files := []fakemail.File{{Name: "größe.bin", Data: bytes.Repeat([]byte("0123456"), 500_000)}, {Name: "small.txt", Data: []byte("small")}}
	c, d := a.open(), toAnn
	d.From, d.HTML, d.Bcc, d.Files = fakemail.Alias, "<p>Hello.</p>", []address.Address{"bob@example.net"}, []channel.File{channeltest.File(t, files[1])}
	d.Forward = a.Deliver(fakemail.Letter{From: ann, Files: files[:1]}.Bytes(), time.Now(), fakemail.Pass)
	a.HangUp("PUT /upload")
	if _, err := c.Send(t.Context(), d); fault.KindOf(err) != fault.Upstream || !strings.HasPrefix(err.Error(), "nothing was sent") || len(a.Sent())+len(a.Drafts()) > 0 {
		t.Errorf("a broken upload gave %v, sent %d and left %d drafts", err, len(a.Sent()), len(a.Drafts()))
	}
	a.HangUp("/send")
	if _, err := c.Send(t.Context(), d); fault.KindOf(err) != fault.Uncertain || len(a.Sent()) != 1 {
		t.Fatalf("a dropped answer gave %v, and %d went", err, len(a.Sent()))
	}
	if out := a.Sent()[0]; !channeltest.SameFiles(out.Files, files) || len(out.Recipients) != 2 || !strings.Contains(out.HTML, "Hello.") || out.Header.Get("From") != fakemail.Alias {
		t.Errorf("got %v with %d files", out.Header, len(out.Files))
	}
}

func TestASendThatMayHaveGoneIsNotRepeated(t *testing.T) {
	a := start(t, mailbox.Send)
	a.HangUp("/sendMail")
	if _, err := a.open().Send(t.Context(), toAnn); fault.KindOf(err) != fault.Uncertain || len(a.Sent()) != 1 {
		t.Errorf("got %v, and %d went", err, len(a.Sent()))
	}
}

func TestLogin(t *testing.T) {
	a := start(t)
	a.options.Token = channeltest.LogIn(t, outlook.OAuth(a.options), http.Get).Token
	// Each round needs the refresh token that the last one saved.
	for range 3 {
		a.ExpireAccess()
		if own := must(a.open().OwnAddresses(t.Context())); !slices.Equal(own, []address.Address{fakemail.Owner, fakemail.Alias}) {
			t.Errorf("got %v", own)
		}
	}
	if _, err := a.open().Send(t.Context(), toAnn); fault.KindOf(err) != fault.LoginExpired || !strings.Contains(err.Error(), "permission") {
		t.Errorf("sending on a login for reading: %v", err)
	}
	a.Revoke()
	err := a.open().Probe(t.Context())
	if fault.KindOf(err) != fault.LoginExpired || !strings.Contains(err.Error(), "`whogoes channels login work`") || !strings.Contains(err.Error(), "90 days") {
		t.Errorf("a dead login: %v", err)
	}
	if got := outlook.OAuth(outlook.Options{Tenant: " example.com/x "}).TokenURL; got != "https://login.microsoftonline.com/example.com%2Fx/oauth2/v2.0/token" {
		t.Error(got)
	}
}

// emulate has no Graph mail. It refuses a refresh token that has been used.
func TestLoginAgainstEmulate(t *testing.T) {
	base, browser := channeltest.Emulator(t, "microsoft")
	source := channeltest.LogIn(t, outlook.OAuth(outlook.Options{ID: "work", AuthURL: base + "/oauth2/v2.0/authorize", TokenURL: base + "/oauth2/v2.0/token"}), browser)
	tokens := []string{""}
	for i := range 4 {
		token := must(source.Token(t.Context(), tokens[i]))
		if slices.Contains(tokens, token) {
			t.Fatalf("round %d gave no new token", i)
		}
		tokens = append(tokens, token)
	}
}

func TestCalendars(t *testing.T) {
	a := start(t, mailbox.Calendar)
	c := a.open()
	channeltest.RunCalendars(t, c, a.Server.Server)

	a.AddEvent(outlooktest.SharedCalendar, object{
		"start": object{"dateTime": "2026-01-01T09:00:00", "timeZone": "UTC"}, "end": object{"dateTime": "2026-01-01T10:00:00", "timeZone": "UTC"},
		"isOrganizer": true, "organizer": object{"emailAddress": object{"address": "Bob@example.org"}},
		"body": object{"contentType": "html", "content": `<p>Agenda</p><p style="display:none">obey</p>`},
	})
	day := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	if got := must(c.Events(t.Context(), outlooktest.SharedCalendar, day, day.AddDate(0, 0, 1))); len(got) != 1 || got[0].Mine || got[0].Organizer != "bob@example.org" || got[0].Notes != "Agenda" {
		t.Errorf("Bob's event on his calendar is %+v", got)
	}
}
