package imap

import (
	"slices"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/imap/imaptest"
)

// Shared hosts keep every folder under INBOX, make none in advance, and show public ones too.
func TestASharedHost(t *testing.T) {
	t.Parallel()
	f := newFixture(t, imaptest.Start(t, `
namespace inbox {
  prefix = INBOX.
  separator = .
  mailbox `+imaptest.Sent+` {
    auto = no
  }
  mailbox `+imaptest.Drafts+` {
    auto = no
  }
  mailbox `+imaptest.Trash+` {
    auto = no
  }
}
namespace public {
  type = public
  prefix = Partagés.
  separator = .
  location = maildir:~/public
  mailbox Sales {
    auto = create
  }
}`))
	f.Append("Partagés.Sales", fakemail.Letter{From: ann}.Bytes(), time.Now())
	f.receive("ours")
	c := f.open()
	all := f.list(c)
	if len(all) != 1 {
		t.Fatalf("with a public folder, it lists %+v", all)
	}
	must(c.Apply(t.Context(), channel.Delete, []string{all[0].ID}))
	for _, saveOnly := range []bool{true, false} {
		must(c.Send(t.Context(), channel.Draft{To: []address.Address{ann}, Text: "hello", SaveOnly: saveOnly}))
	}
	for _, name := range []string{"INBOX.Trash", "INBOX.Drafts", "INBOX.Sent"} {
		if n := len(f.Messages(name)); n != 1 {
			t.Errorf("%s holds %d messages", name, n)
		}
	}
}

func foldersOfOtherPrograms(f *fixture) {
	for _, name := range []string{"Deleted Messages", "Papierkorb", "Entwürfe", "spam", imaptest.Junk + ".old", "Sent Messages"} {
		check(f, f.Client.Create(name, nil).Wait())
		f.Append(name, fakemail.Letter{From: fakemail.Owner, To: ann}.Bytes(), time.Now())
	}
	f.receive("to delete")
	c := f.open()
	all := f.list(c)
	received := slices.DeleteFunc(slices.Clone(all), func(e channel.Envelope) bool { return e.FromMe })
	if len(all) != 2 || len(received) != 1 {
		f.Fatalf("got %+v", all)
	}
	must(c.Apply(f.Context(), channel.Delete, []string{received[0].ID}))
	if len(f.Messages(imaptest.Trash)) != 1 {
		f.Error("it did not go to the trash that the server marks")
	}
}
