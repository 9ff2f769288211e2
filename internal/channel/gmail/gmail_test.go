package gmail_test

import (
	"context"
	"encoding/json"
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
	"github.com/whogoes/whogoes/internal/channel/gmail"
	"github.com/whogoes/whogoes/internal/channel/gmail/gmailtest"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider/providertest"
)

const ann = "ann@example.org"

var toAnn = channel.Draft{To: []address.Address{ann}, Text: "Hello."}

// account is a fake account whose clock jumps over every wait.
type account struct {
	testing.TB
	*gmailtest.Server
	clock   *providertest.Clock
	options gmail.Options
}

func start(tb testing.TB, abilities ...mailbox.Ability) *account {
	a := &account{TB: tb, Server: gmailtest.New(tb), clock: providertest.NewClock()}
	a.SetClock(a.clock.Now)
	token := a.AccessToken(gmail.Scopes(abilities...)...)
	a.options = gmail.Options{
		ID: "work", Dir: tb.TempDir(), Clock: a.clock.Provider(),
		BaseURL: a.URL, AuthURL: a.URL + gmailtest.AuthPath, TokenURL: a.URL + gmailtest.TokenPath,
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

func (a *account) open() *gmail.Channel {
	c := must(gmail.New(a.options))
	a.Cleanup(func() {
		if err := c.Close(); err != nil {
			a.Error(err)
		}
	})
	return c
}

func (a *account) fill(n int) (ids []string) {
	for i := range n {
		letter := fakemail.Letter{From: fmt.Sprintf("sender%d@example.org", i%40), Subject: "News", Text: "Words.", Header: []string{fmt.Sprintf("Message-ID: <%d@example.org>", i)}}
		ids = append(ids, a.Deliver(letter.Bytes(), time.Now().Add(-time.Duration(i+1)*time.Second), fakemail.Pass))
	}
	return ids
}

func list(c channel.Channel) (ids []string) {
	for e, err := range c.Envelopes(context.Background(), channel.Query{Since: time.Now().Add(-time.Hour)}) {
		ids = append(ids, must(e, err).ID)
	}
	return ids
}

func plain(all []gmailtest.Outgoing) (out []fakemail.Outgoing) {
	for _, o := range all {
		out = append(out, o.Outgoing)
	}
	return out
}

func TestContract(t *testing.T) {
	channeltest.RunMail(t, func(t *testing.T) channeltest.MailHarness {
		a := start(t, mailbox.Send, mailbox.Manage)
		return channeltest.MailHarness{
			Open: func() channel.Channel { return must(gmail.New(a.options)) }, Dir: a.options.Dir,
			Deliver: func(raw []byte, at time.Time, v fakemail.Verdict) { a.Deliver(raw, at, v) },
			AddSent: func(raw []byte, at time.Time) { a.AddSent(raw, at) },
			Unread:  func(id string) bool { return slices.Contains(a.Labels(id), "UNREAD") },
			Sent:    func() []fakemail.Outgoing { return plain(a.Sent()) },
			Drafts:  func() []fakemail.Outgoing { return plain(a.Drafts()) },
		}
	})
}

func TestCallsOfAListing(t *testing.T) {
	a := start(t)
	ids := a.fill(500)
	if got := list(a.open()); !slices.Equal(got, ids) {
		t.Errorf("listed %d of 500", len(got))
	}
	// The profile, one page, and ten batches of 50.
	if units, refusals := a.Quota(); len(a.TakeCalls()) != 12 || units != 1+5+500*20 || refusals != 0 {
		t.Errorf("the first listing took %d units, and %d calls were over the quota", units, refusals)
	}
	a.clock.Advance(time.Minute)
	if list(a.open()); len(a.TakeCalls()) != 1 {
		t.Error("an unchanged mailbox should take one call")
	}
	a.fill(30)
	if got, calls := list(a.open()), a.TakeCalls(); len(got) != 530 || len(calls) != 3 {
		t.Errorf("listed %d with the calls %q", len(got), calls)
	}
}

func TestEveryPageIsRead(t *testing.T) {
	a := start(t)
	c := a.open()
	list(c)
	// More than a page of history, and then more than a page of messages.
	if ids := a.fill(520); !slices.Equal(list(c), ids) {
		t.Error("a page was lost")
	}
}

func TestHistoryKeepsTheCacheTrue(t *testing.T) {
	a := start(t)
	c, ids := a.open(), a.fill(5)
	a.Insert(fakemail.Letter{From: fakemail.Owner}.Bytes(), time.Now(), "DRAFT")
	a.Relabel(ids[0], []string{"SPAM"}, []string{"INBOX"})
	expect := func(want ...string) {
		t.Helper()
		if got := list(c); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	expect(ids[1:]...)
	a.Relabel(ids[0], []string{"INBOX"}, []string{"SPAM"})
	a.Relabel(ids[1], nil, []string{"INBOX"})
	a.Relabel(ids[2], []string{"TRASH"}, nil)
	a.Relabel(ids[2], []string{"SPAM"}, []string{"TRASH"})
	a.Erase(ids[3])
	expect(ids[0], ids[1], ids[4])

	a.Erase(ids[4])
	a.ExpireHistory()
	a.TakeCalls()
	expect(ids[0], ids[1])
	if calls := strings.Join(a.TakeCalls(), "\n"); strings.Contains(calls, "batch") {
		t.Errorf("known verdicts were fetched again:\n%s", calls)
	}
	if gone := must(c.Contents(t.Context(), []channel.Envelope{{ID: ids[4]}, {ID: ids[0]}}, nil)); !gone[0].Unreadable || gone[1].Subject != "News" {
		t.Errorf("got %+v", gone)
	}
}

func TestThrottledPartsOfABatchAreAskedForAgain(t *testing.T) {
	a := start(t)
	ids := a.fill(299)
	list(a.open())
	// This process does not know that the quota is all but spent.
	a.clock.Advance(55 * time.Second)
	a.options.Dir = t.TempDir()
	got := list(a.open())
	if _, refusals := a.Quota(); !slices.Equal(got, ids) || refusals == 0 {
		t.Errorf("listed %d of 299, after %d refusals", len(got), refusals)
	}
}

func TestARefusedBatchIsNotAnEmptyMailbox(t *testing.T) {
	a := start(t)
	a.fill(3)
	a.Intercept("/batch/", gmailtest.Batch(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fakemail.WriteJSON(w, http.StatusBadRequest, json.RawMessage(`{"error":{"errors":[{"reason":"invalidArgument"}]}}`))
	})).ServeHTTP)
	if _, err := a.open().Chats(t.Context(), func(address.Address) bool { return true }, nil); fault.KindOf(err) != fault.Upstream {
		t.Errorf("got %v", err)
	}
}

func TestAnEnvelopeAsksForNoWords(t *testing.T) {
	a := start(t)
	must(a.open().Envelope(t.Context(), a.fill(1)[0]))
	if call := a.TakeCalls()[0]; !strings.Contains(call, "fields=id%2C") || !strings.Contains(call, "metadataHeaders=From") || strings.Contains(call, "Subject") || strings.Contains(call, "snippet") {
		t.Error(call)
	}
}

func TestRepliesJoinTheThread(t *testing.T) {
	a := start(t, mailbox.Send)
	d := toAnn
	d.ReplyTo = a.fill(1)[0]
	c := a.open()
	receipt := must(c.Send(t.Context(), d))
	d.SaveOnly = true
	must(c.Send(t.Context(), d))
	if a.Sent()[0].Thread != d.ReplyTo || a.Drafts()[0].Thread != d.ReplyTo || !must(c.Envelope(t.Context(), receipt.IDs[0])).FromMe {
		t.Errorf("sent %+v and saved %+v", a.Sent(), a.Drafts())
	}
}

func TestOnlyVerifiedAliasesSend(t *testing.T) {
	a := start(t, mailbox.Send)
	c, d := a.open(), toAnn
	if own := must(c.OwnAddresses(t.Context())); !slices.Equal(own, []address.Address{fakemail.Owner, fakemail.Alias}) {
		t.Errorf("got %v", own)
	}
	d.From = gmailtest.PendingAlias
	if _, err := c.Send(t.Context(), d); fault.KindOf(err) != fault.Invalid {
		t.Errorf("got %v", err)
	}
	d.From = fakemail.Alias
	if must(c.Send(t.Context(), d)); a.Sent()[0].Header.Get("From") != fakemail.Alias {
		t.Errorf("got %v", a.Sent()[0].Header)
	}
}

func TestASendThatMayHaveGoneIsNotRepeated(t *testing.T) {
	a := start(t, mailbox.Send)
	a.HangUp("/messages/send")
	if _, err := a.open().Send(t.Context(), toAnn); fault.KindOf(err) != fault.Uncertain || len(a.Sent()) != 1 {
		t.Errorf("got %v, and %d went", err, len(a.Sent()))
	}
	ctx, timeUp := context.WithCancel(t.Context())
	defer timeUp()
	a.Intercept("/messages/send", func(http.ResponseWriter, *http.Request) {
		timeUp()
		panic(http.ErrAbortHandler)
	})
	if _, err := a.open().Send(ctx, toAnn); fault.KindOf(err) != fault.Uncertain {
		t.Errorf("a timeout gave %v", err)
	}
}

func TestTooBigASendIsRefusedAtOnce(t *testing.T) {
	d := toAnn
	d.Files = []channel.File{{Name: "film.mov", Size: 27e6}}
	if err := start(t, mailbox.Send).open().Vet(t.Context(), d); fault.KindOf(err) != fault.TooLarge || !strings.Contains(err.Error(), "26 MB") {
		t.Errorf("got %v", err)
	}
}

func TestLogin(t *testing.T) {
	a := start(t)
	a.options.Token = channeltest.LogIn(t, gmail.OAuth(a.options), http.Get).Token
	c, ids := a.open(), a.fill(3)
	a.Intercept("/batch/", func(w http.ResponseWriter, r *http.Request) {
		a.ExpireAccess()
		gmailtest.Batch(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })).ServeHTTP(w, r)
	})
	if !slices.Equal(list(c), ids) {
		t.Error("a token that lapsed in a batch lost messages")
	}
	if _, err := c.Send(t.Context(), toAnn); fault.KindOf(err) != fault.LoginExpired || !strings.Contains(err.Error(), "permission") || len(a.Sent()) > 0 {
		t.Errorf("sending on a login for reading: %v", err)
	}
	a.Revoke()
	err := c.Probe(t.Context())
	if fault.KindOf(err) != fault.LoginExpired || !strings.Contains(err.Error(), "`whogoes channels login work`") || !strings.Contains(err.Error(), "seven days") {
		t.Errorf("a dead login: %v", err)
	}
}

func TestCalendars(t *testing.T) {
	a := start(t, mailbox.Calendar)
	channeltest.RunCalendars(t, a.open(), a.Server.Server)
}

func TestOnlyTheOwnersOwnWordsAreMine(t *testing.T) {
	type o = fakemail.Object
	a := start(t, mailbox.Calendar)
	c, me := a.open(), o{"email": fakemail.Owner, "self": true}
	for i, test := range []struct {
		calendar  string
		event     o
		organizer address.Address
	}{
		{fakemail.Owner, o{"organizer": o{"email": ann}, "creator": me}, ann},
		{fakemail.Owner, o{"organizer": me, "creator": o{"email": ann}}, ann},
		{fakemail.Owner, o{"organizer": me, "creator": me, "eventType": "fromGmail"}, ""},
		{fakemail.Owner, o{"organizer": me, "creator": me, "guestsCanModify": true, "attendees": []o{{"email": ann}}}, ""},
		{gmailtest.SharedCalendar, o{"organizer": o{"email": gmailtest.SharedCalendar, "self": true}, "creator": o{"email": ann}}, ann},
	} {
		day := time.Date(2026, 1, 1+i, 0, 0, 0, 0, time.UTC)
		test.event["start"], test.event["end"] = o{"dateTime": day}, o{"dateTime": day.Add(time.Hour)}
		a.AddEvent(test.calendar, fakemail.Plain(test.event).(o))
		if got := must(c.Events(t.Context(), test.calendar, day, day.Add(time.Hour))); len(got) != 1 || got[0].Mine || got[0].Organizer != test.organizer {
			t.Errorf("%v gave %+v", test.event, got)
		}
	}
}
