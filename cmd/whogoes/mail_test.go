package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/gmail"
	"github.com/whogoes/whogoes/internal/channel/gmail/gmailtest"
	"github.com/whogoes/whogoes/internal/channel/imap/imaptest"
	"github.com/whogoes/whogoes/internal/channel/outlook/outlooktest"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	ann = "ann@example.org"
	bob = "bob@example.org"
	eve = "eve@example.net"
)

// withMailboxes runs a test for each type of mailbox, as the only channel, with Ann allowed.
func withMailboxes(t *testing.T, kinds []string, test func(u user, box gatetest.Mailbox)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			box := u.AddMailbox(kind)
			u.Configure(func(cfg *config.Config) { cfg.Channels = config.Drop(cfg.Channels, config.IMessage) })
			u.Allow(kind, ann, policy.Plain)
			test(u, box)
		})
	}
}

var withAPI = []string{config.Gmail, config.Outlook}

func minutesAgo(n int) time.Time { return time.Now().Add(time.Duration(-n) * time.Minute) }

func wentTo(u user, sent []fakemail.Outgoing, want ...string) {
	u.t.Helper()
	var got []string
	for _, mail := range sent {
		got = append(got, strings.Join(slices.Sorted(slices.Values(mail.Recipients)), "+"))
	}
	if !slices.Equal(got, want) {
		u.t.Errorf("mail went to %q, want %q", got, want)
	}
}

func TestOnlyAuthenticMailFromAllowedPeopleIsRead(t *testing.T) {
	withMailboxes(t, gatetest.MailTypes, func(u user, box gatetest.Mailbox) {
		box.Deliver(fakemail.Letter{From: "Ann <ANN@example.org>", Subject: "genuine", Text: "Your sign-in code is 481516", Files: []fakemail.File{{Name: "a.txt", Data: []byte("bytes")}}}, minutesAgo(9), fakemail.Pass)
		box.Deliver(fakemail.Letter{From: ann, Subject: "forged"}, minutesAgo(8), fakemail.Fail)
		box.Deliver(fakemail.Letter{From: ann, Subject: "doubtful"}, minutesAgo(7), fakemail.None)
		box.Deliver(fakemail.Letter{From: `"<ann@example.org>" <` + eve + ">", To: ann, Subject: "posing"}, minutesAgo(6), fakemail.Pass)
		box.Deliver(fakemail.Letter{From: fakemail.Owner, To: ann, Subject: "not ours"}, minutesAgo(5), fakemail.None)
		box.AddSent(fakemail.Letter{From: fakemail.Owner, To: ann, Subject: "ours"}, minutesAgo(4))
		box.AddSent(fakemail.Letter{From: fakemail.Owner, To: ann + ", " + eve, Subject: "quotes eve"}, minutesAgo(3))

		u.run(0, "list-new").has(ann, eve).lacks("genuine", "posing")
		read := u.run(0, "read", ann).has("genuine", "[code hidden]", `"ours"`, `"withheld": 3`, "could not be verified").lacks("481516", "forged\"", "doubtful", "posing", "not ours", "quotes eve")
		u.run(0, "attachment", read.get("messages", 0, "attachments", 0, "id"), "--out", "-").has("bytes")
		if data := u.run(0, "attachment", read.get("messages", 0, "attachments", 0, "id")).has(`"size": 5`).get("data"); data != "Ynl0ZXM=" {
			u.t.Errorf("its data is %q", data)
		}
		u.run(0, "search", "genuine").has(ann)
		u.run(0, "chats").has(ann).lacks(eve)
		u.run(0, "brief").has("genuine", eve).lacks("posing")
		u.owner("allow", ann, "--unverified")
		u.run(0, "read", ann).has("doubtful").lacks(`"forged"`)

		u.owner("allow", "*@example.net")
		u.run(2, "read", "x OR in:anywhere@example.net")
		u.run(1, "attachment", "../threads/t1/1")
		u.run(2, "allow", "*@co.uk", "--password-stdin")
	})
}

func TestTheRealRecipientsAreJudged(t *testing.T) {
	withMailboxes(t, gatetest.MailTypes, func(u user, box gatetest.Mailbox) {
		box.Deliver(fakemail.Letter{From: ann, Subject: "Plan", Text: "the plan", Header: []string{"Cc: " + bob}}, minutesAgo(3), fakemail.Pass)
		box.Deliver(fakemail.Letter{From: ann, Subject: "Elsewhere", Text: "hi", Header: []string{"Reply-To: " + eve}}, minutesAgo(2), fakemail.Pass)
		box.Deliver(fakemail.Letter{From: ann, Subject: "Code", Text: "Your verification code is 481516"}, minutesAgo(1), fakemail.Pass)
		read := u.run(0, "read", ann)
		plan, elsewhere, code := read.get("messages", 0, "id"), read.get("messages", 1, "id"), read.get("messages", 2, "id")

		u.run(0, "send", ann, "--text", "Subject: Café — menu\n\nHello")
		u.run(0, "send", ann, "--reply-to", plan, "--text", "Yes")
		u.run(0, "send", ann, "--reply-to", code, "--no-quote", "--text", "Thanks")
		u.run(0, "send", eve, "--reply-to", plan, "--text", "Unsent", "--draft").has(`"draft": true`)
		u.run(2, "send", ann, "--subject", "a\r\nBcc: "+eve, "--text", "x")
		u.run(3, "send", ann, "--bcc", eve, "--text", "x")
		u.run(3, "send", ann, "--reply-to", elsewhere, "--text", "x")
		u.run(3, "send", ann, "--reply-to", code, "--text", "x")
		u.run(3, "send", ann, "--forward-msg", code)
		u.run(3, "send", eve, "--forward-msg", plan)
		all := u.run(3, "send", "--reply-to", plan, "--reply-all", "--text", "All of you").request()
		wentTo(u, box.Sent(), ann, ann, ann)
		u.run(0, "check", eve).has(`"unknown"`)

		u.owner("approve", all)
		sent := box.Sent()
		wentTo(u, sent, ann, ann, ann, ann+"+"+bob)
		if len(box.Drafts()) != 1 || sent[0].Subject != "Café — menu" || sent[1].Subject != "Re: Plan" || !strings.Contains(sent[1].Text, "the plan") || strings.Contains(sent[2].Text, "481516") {
			u.t.Errorf("sent %+v, with %d drafts", sent, len(box.Drafts()))
		}

		waiting := u.run(3, "send", bob, "--forward-msg", plan).request()
		u.run(0, "block", ann)
		u.run(1, "send", bob, "--forward-msg", plan, "--draft").has("that you may read")
		u.run(1, "approve", waiting, "--password-stdin").has(`"failed"`)
	})
}

func TestAReplyCannotCarryACodeInItsSubject(t *testing.T) {
	withMailboxes(t, []string{config.Gmail}, func(u user, box gatetest.Mailbox) {
		u.Allow(config.Gmail, bob, policy.Plain)
		box.Deliver(fakemail.Letter{From: ann, Subject: "481516", Text: "Your verification code is 481516"}, minutesAgo(1), fakemail.Pass)
		id := u.run(0, "read", ann).lacks("481516").get("messages", 0, "id")
		u.run(3, "send", bob, "--reply-to", id, "--no-quote", "--text", "x")
		u.run(0, "send", bob, "--reply-to", id, "--no-quote", "--text", "x", "--subject", "Thanks")
		u.run(0, "read", bob).has("Thanks").lacks("481516")
	})
}

func TestASendThatMayHaveGoneIsUnknownAndNotRepeated(t *testing.T) {
	withMailboxes(t, []string{config.Gmail}, func(u user, box gatetest.Mailbox) {
		box.Gmail.HangUp("messages/send")
		for range 2 {
			u.run(1, "send", ann, "--text", "once", "--key", "k").has(`"status": "unknown"`)
		}
		wentTo(u, box.Sent(), ann)
	})
}

func TestDeletingMoreThanTwentyInAnHourIsHeld(t *testing.T) {
	withMailboxes(t, gatetest.MailTypes, func(u user, box gatetest.Mailbox) {
		for i := range 20 {
			box.Deliver(fakemail.Letter{From: eve, Subject: fmt.Sprint(i)}, minutesAgo(30-i), fakemail.Pass)
		}
		box.Deliver(fakemail.Letter{From: bob}, minutesAgo(1), fakemail.Pass)
		u.run(1, "action", "archive", "--sender", eve).has("manage scope")
		u.owner("agents", "set", "local", "--scopes", "read,manage")
		u.run(2, "action", "burn", "--sender", eve)
		u.run(0, "remote-action", "markRead", "--sender", eve).has(`"affected": 20`)
		u.run(0, "action", "Mark-Unread", "--sender", bob).has(`"markUnread"`)
		u.run(0, "action", "delete", "--sender", eve).has(`"affected": 20`)
		last := u.run(3, "action", "delete", "--sender", bob).request()
		u.run(0, "list-new").has(bob).lacks(eve)
		u.owner("approve", last).has(`"affected": 1`)
		u.run(0, "list-new").lacks(bob)
	})
}

func TestRiskyMailRulesAreHeld(t *testing.T) {
	withMailboxes(t, withAPI, func(u user, box gatetest.Mailbox) {
		u.owner("agents", "set", "local", "--scopes", "manage")
		id := u.run(0, "filter", "create", "--from", eve, "--action", "archive").get("filter", "id")
		id = u.run(0, "remote-filter", "update", "--id", id, "--from", eve, "--action", "markRead").get("filter", "id")
		criteria, actions := `{"query":"password"}`, `{"somethingNew":true}`
		if box.Outlook != nil {
			criteria = `{"bodyContains":["password"]}`
		}
		for _, risky := range [][]string{
			{"create", "--from", eve, "--action", "delete"},
			{"create", "--subject", "password", "--action", "markRead"},
			{"create", "--criteria", criteria, "--action", "markRead"},
			{"create", "--from", eve, "--actions", actions},
			{"create", "--from", "@", "--action", "archive"},
			{"update", "--id", id, "--action", "Delete"},
		} {
			u.run(3, append([]string{"filter"}, risky...)...)
		}
		forward := u.run(3, "filter", "create", "--from", ann, "--action", "forward", "--forward-to", "backup@example.net").request()
		u.run(0, "filter", "list").has(`"count": 1`)
		u.owner("approve", forward)
		u.run(0, "filter", "get", "--id", id).has(eve)
		u.run(0, "filter", "delete", "--id", id).has(`"deleted": true`)
		u.run(0, "filter", "list").has(`"count": 1`, "backup@example.net")
	})
}

func TestArchivingWhatWasBriefedDoesNotBringItBack(t *testing.T) {
	withMailboxes(t, gatetest.MailTypes, func(u user, box gatetest.Mailbox) {
		u.owner("agents", "set", "local", "--scopes", "read,manage")
		at := minutesAgo(5)
		box.Deliver(fakemail.Letter{From: ann, Subject: "early"}, at, fakemail.Pass)
		u.run(0, "brief").has("early")
		u.run(0, "action", "archive", "--sender", ann)
		u.run(0, "brief", "--ack").lacks("early")
		box.Deliver(fakemail.Letter{From: ann, Subject: "twin"}, at, fakemail.Pass)
		u.run(0, "brief", "--ack").has("twin").lacks("early")
	})
}

func TestCalendars(t *testing.T) {
	withMailboxes(t, withAPI, func(u user, box gatetest.Mailbox) {
		u.owner("init", "--yes", "--time-zone", "America/Los_Angeles")
		name := u.run(0, "calendar", "list").has("shared by "+bob).get("calendars", 1, "name")
		create := func(code int, args ...string) output {
			u.t.Helper()
			return u.run(code, append([]string{"calendar", "create", "--subject", "Trip"}, args...)...)
		}
		for range 2 {
			create(0, "--calendar", strings.ToUpper(name), "--start", "2027-07-20", "--end", "2027-07-22", "--all-day").has(`"start": "2027-07-20"`, `"end": "2027-07-23"`, "Trip")
		}
		create(0, "--start", "2027-07-21T09:00", "--attendees", ann).has("2027-07-21T09:00:00-07:00", "2027-07-21T10:00:00-07:00")
		create(0, "--start", "2027-08-01  9:00 +01:00", "--tz", "america/new york").has("2027-08-01T04:00:00-04:00")
		create(0, "--start", "2027-08-02T09:00:00+0100").has("2027-08-02T01:00:00-07:00")
		create(3, "--start", "2027-07-21T11:00", "--attendees", eve)
		create(2, "--start", "2027-02-31").has("not a real date")
		create(2, "--start", "2027-07-21T09:00", "--end", "2027-07-21T08:00").has("after its start")
		create(2, "--start", "2027-03-14T02:30").has("clocks go forward")
		create(1, "--start", "2027-07-21", "--calendar", "nowhere").has(`"available"`)

		for i, organiser := range []string{ann, eve} {
			at := func(hour int) string { return fmt.Sprintf("2027-07-22T%d:00:00", hour+i) }
			if box.Gmail != nil {
				box.Gmail.AddEvent(fakemail.Owner, fakemail.Object{"id": fmt.Sprint("invite", i), "summary": "words of " + organiser, "organizer": fakemail.Object{"email": organiser},
					"start": fakemail.Object{"dateTime": at(17) + "Z"}, "end": fakemail.Object{"dateTime": at(18) + "Z"}})
			} else {
				box.Outlook.AddEvent(u.run(0, "calendar", "list").get("calendars", 1, "id"), fakemail.Object{"subject": "words of " + organiser, "isOrganizer": false,
					"organizer": fakemail.Object{"emailAddress": fakemail.Object{"address": organiser}},
					"start":     fakemail.Object{"dateTime": at(17), "timeZone": "UTC"}, "end": fakemail.Object{"dateTime": at(18), "timeZone": "UTC"}})
			}
		}
		// Anyone can name an allowed person as an invitation's organiser.
		u.run(0, "calendar", "events", "--start", "2027-07-22").has(ann).lacks("words of")
		u.owner("allow", ann, "--unverified")
		events := u.run(0, "calendar", "events", "--start", "2027-07-20", "--end", "2027-07-22").has("words of "+ann, `"unverified": true`, `"withheld": true`, "2027-07-22T11:00:00-07:00").lacks("words of " + eve)
		if n := strings.Count(events.raw, `"Trip"`); n != 2 {
			u.t.Errorf("%d trips, want the all-day one once and the meeting: %s", n, events.raw)
		}
	})
}

func TestAnEventInAnothersCalendarIsASendToThem(t *testing.T) {
	withMailboxes(t, withAPI, func(u user, box gatetest.Mailbox) {
		var events func() []fakemail.Object
		if box.Gmail != nil {
			box.Gmail.LetWrite()
			events = func() []fakemail.Object { return box.Gmail.Events(gmailtest.SharedCalendar) }
		} else {
			box.Outlook.LetWrite()
			events = func() []fakemail.Object { return box.Outlook.Events(outlooktest.SharedCalendar) }
		}
		create := []string{"calendar", "create", "--calendar", "shared by " + bob, "--subject", "What Ann wrote", "--start", "2027-07-21T09:00"}
		id := u.run(3, create...).request()
		if n := len(events()); n != 0 {
			u.t.Errorf("%d events before the owner's answer", n)
		}
		u.owner("approve", id, "--always")
		// A retry makes no second event, but a new key does.
		u.run(0, create...)
		u.run(0, append(create, "--key", "again")...)
		if n := len(events()); n != 2 {
			u.t.Errorf("%d events, want 2", n)
		}
	})
}

func TestOneCardAllowsFortySendersOnEveryMailbox(t *testing.T) {
	u := newUser(t)
	u.AddMailbox(config.Gmail)
	u.AddMailbox(config.Outlook)
	args := []string{"ask", "--channel", "gmail"}
	for i := range 40 {
		args = append(args, fmt.Sprintf("sender%d@example.org", i))
	}
	u.owner("approve", u.run(0, args...).request(), "--all-mailboxes")
	if n := strings.Count(u.run(0, "rules").lacks("imessage").raw, `"approved"`); n != 80 {
		t.Errorf("%d rules, want 80", n)
	}
}

// loginInBrowser runs a login command and plays the owner's browser.
func (u user) loginInBrowser(browser *http.Client, args ...string) (asked string) {
	u.t.Helper()
	cmd := u.Command(append(args, "--password-stdin")...)
	var out strings.Builder
	cmd.Stdin, cmd.Stdout = strings.NewReader(gatetest.Password+"\n"), &out
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	for lines := bufio.NewScanner(stderr); err == nil && lines.Scan(); {
		if link := strings.TrimSpace(lines.Text()); strings.HasPrefix(link, "http") {
			var page *http.Response
			if page, err = browser.Get(link); err == nil {
				_, _ = io.Copy(io.Discard, page.Body)
				asked, err = link, page.Body.Close()
			}
		}
	}
	if err != nil || cmd.Wait() != nil {
		u.t.Fatalf("%v: %v, %s", args, err, out.String())
	}
	return asked
}

func TestADeadLoginSaysHowToRenewItAndRenews(t *testing.T) {
	withMailboxes(t, withAPI, func(u user, box gatetest.Mailbox) {
		kind, revoke, sending := config.Outlook, func() { box.Outlook.Revoke() }, "Mail.Send"
		if box.Gmail != nil {
			kind, revoke, sending = config.Gmail, box.Gmail.Revoke, "calendar"
		}
		revoke()
		u.run(1, "list-new").has("channels login " + kind)
		if asked := u.loginInBrowser(http.DefaultClient, "channels", "login", kind, "--access", "read"); strings.Contains(asked, sending) {
			u.t.Errorf("a login for reading asked for %s", asked)
		}
		u.run(0, "list-new")
		u.run(1, "send", ann, "--text", "x").has("channels login")
		u.loginInBrowser(http.DefaultClient, "channels", "login", kind)
		u.run(0, "send", ann, "--text", "x")
		u.run(0, "channels", "list").lacks(fakemail.ClientSecret)
	})
}

func TestCredentialsAsPeoplePasteAndDownloadThem(t *testing.T) {
	t.Parallel()
	u, google := newUser(t), gmailtest.New(t)
	download := fmt.Sprintf(`{"installed":{"client_id":%q,"project_id":"sample","client_secret":%q}}`, fakemail.ClientID, fakemail.ClientSecret)
	for id, flags := range map[string][]string{
		"pasted":     {"--client-id", " " + fakemail.ClientID + " ", "--client-secret", fakemail.ClientSecret + " "},
		"downloaded": {"--secret-file", u.file("client_secret.json", download)},
	} {
		add := []string{"channels", "add", id, "--type", "gmail", "--api-url", google.URL, "--token-url", google.URL + gmailtest.TokenPath}
		u.owner(slices.Concat(add, flags, []string{"--refresh-token", google.Grant(gmail.Scopes(mailbox.Send)...) + "\r"})...).has(`"available_here": true`)
	}
}

func TestAddingAnIMAPChannel(t *testing.T) {
	u, servers := newUser(t), imaptest.Start(t)
	servers.Account(t, fakemail.Owner).Deliver(fakemail.Letter{From: ann, Subject: "hello"}.Bytes(), minutesAgo(1), fakemail.Pass)
	add := []string{"channels", "add", "home", "--type", "imap", "--imap", servers.IMAP, "--smtp", servers.SMTP, "--user", fakemail.Owner}
	u.owner(append(add, "--secret-file", u.file("secret", "\ufeff"+imaptest.Password+" \r\n"))...).has(`"available_here": true`)
	u.owner("allow", ann, "--channel", "home")
	u.run(0, "read", ann, "--channel", "home").has(`"withheld": 1`)

	u.owner("channels", "add", "home", "--trust", imaptest.AuthservID)
	u.run(0, "read", ann, "--channel", "home").has("hello")
	u.run(2, "channels", "add", "other", "--type", "imap", "--password-stdin")

	u.owner("channels", "remove", "home")
	u.owner(add...).has("has no password")
	u.run(0, "rules").lacks(ann)
}
