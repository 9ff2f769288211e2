package imaptest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/testenv"
)

// Account is one user's mailbox, as the provider and the owner's mail program see it.
type Account struct {
	// Client is logged in, for whatever else a test wants to do.
	Client *imapclient.Client

	tb      testing.TB
	user    string
	servers *Servers
}

// Account opens a user's mailbox, which is empty the first time.
func (s *Servers) Account(tb testing.TB, user string) *Account {
	tb.Helper()
	client, err := imapclient.DialInsecure(s.IMAP, nil)
	testenv.Check(tb, err)
	tb.Cleanup(func() { _ = client.Close() }) // the server may have gone first
	testenv.Check(tb, client.Login(user, Password).Wait())
	return &Account{Client: client, tb: tb, user: user, servers: s}
}

// Append puts a message in a folder, unread and exactly as it is.
func (a *Account) Append(folder string, raw []byte, at time.Time) {
	a.tb.Helper()
	command := a.Client.Append(folder, int64(len(raw)), &imap.AppendOptions{Time: at})
	_, err := command.Write(raw)
	testenv.Check(a.tb, err)
	testenv.Check(a.tb, command.Close())
	_, err = command.Wait()
	testenv.Check(a.tb, err)
}

// Deliver puts a message in the inbox, under AuthservID's verdict on its From.
func (a *Account) Deliver(raw []byte, at time.Time, verdict fakemail.Verdict) {
	a.tb.Helper()
	result := map[fakemail.Verdict]string{fakemail.Pass: "pass", fakemail.None: "none", fakemail.Fail: "fail"}[verdict]
	added := fmt.Sprintf("Authentication-Results: %s; dmarc=%s header.from=%s\r\nReceived: from sender.example by %[1]s\r\n",
		AuthservID, result, fakemail.HeaderOf(raw).FromDomain())
	a.Append(Inbox, append([]byte(added), raw...), at)
}

// AddSent records mail that the account sent.
func (a *Account) AddSent(raw []byte, at time.Time) {
	a.tb.Helper()
	a.Append(Sent, raw, at)
}

// Messages returns a folder's messages, oldest first.
func (a *Account) Messages(folder string) []*imapclient.FetchMessageBuffer {
	a.tb.Helper()
	opened, err := a.Client.Select(folder, &imap.SelectOptions{ReadOnly: true}).Wait()
	testenv.Check(a.tb, err)
	if opened.NumMessages == 0 {
		return nil
	}
	all, err := a.Client.Fetch(imap.SeqSet{{Start: 1, Stop: opened.NumMessages}}, &imap.FetchOptions{
		UID: true, Flags: true, BodySection: []*imap.FetchItemBodySection{{Peek: true}},
	}).Collect()
	testenv.Check(a.tb, err)
	return all
}

// Unread reports whether the inbox's message with a channel's id is unread.
func (a *Account) Unread(id string) bool {
	a.tb.Helper()
	for _, m := range a.Messages(Inbox) {
		if strings.HasSuffix(id, "."+strconv.Itoa(int(m.UID))) {
			return !slices.Contains(m.Flags, imap.FlagSeen)
		}
	}
	a.tb.Fatalf("%s is not in the inbox", id)
	return false
}

// Drafts returns the saved drafts, oldest first.
func (a *Account) Drafts() []fakemail.Outgoing {
	a.tb.Helper()
	var drafts []fakemail.Outgoing
	for _, m := range a.Messages(Drafts) {
		drafts = append(drafts, outgoing(m.BodySection[0].Bytes))
	}
	return drafts
}

// Sent returns what the user handed to the SMTP server, oldest first. Mailpit
// adds a Bcc field for the recipients that only the envelope named.
func (a *Account) Sent() []fakemail.Outgoing {
	a.tb.Helper()
	var list struct {
		Messages []struct{ ID, Username string }
	}
	testenv.Check(a.tb, json.Unmarshal(a.get("messages?limit=500"), &list))
	var sent []fakemail.Outgoing
	for _, m := range slices.Backward(list.Messages) {
		if m.Username == a.user {
			sent = append(sent, outgoing(a.get("message/"+m.ID+"/raw")))
		}
	}
	return sent
}

func outgoing(raw []byte) fakemail.Outgoing {
	opened := fakemail.Open(raw)
	return fakemail.Outgoing{Opened: opened, Recipients: opened.Header.Addresses("To", "Cc", "Bcc")}
}

func (a *Account) get(path string) []byte {
	response, err := http.Get("http://" + a.servers.api + "/api/v1/" + path)
	testenv.Check(a.tb, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testenv.Check(a.tb, err)
	if response.StatusCode != http.StatusOK {
		a.tb.Fatalf("Mailpit answered %s to %s", response.Status, path)
	}
	return body
}
