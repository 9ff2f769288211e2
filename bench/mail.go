package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

func init() { register("mail", mail) }

const (
	mailWindow  = 500
	mailSenders = 50
	// bigFile is the most that Gmail takes. In base64 it makes a message of 34 MB.
	bigFile = 25_000_000
	ann     = "ann@example.org"
)

// mail runs whole commands, without the service, against each kind of provider.
// It needs the Dovecot and Mailpit of .ci/tools, and waits out Gmail's real quota.
func mail(l *lab) error {
	var listings, sizes strings.Builder
	for _, kind := range []struct {
		name  string
		start func(testing.TB) provider
	}{{"imap", startIMAP}, {"outlook", startOutlook}, {"gmail", startGmail}} {
		if err := withFixture(func(tb testing.TB) error {
			listing, errListing := l.listing(kind.name, kind.start(tb))
			size, errSize := l.bigMessage(kind.name, kind.start(tb))
			listings.WriteString(listing)
			sizes.WriteString(size)
			return errors.Join(errListing, errSize)
		}); err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
	}
	fmt.Printf("| `list-new`, %d messages, %s a call | Calls | Seconds | Quota |\n|---|---|---|---|\n%s\n", mailWindow, latency, &listings)
	fmt.Printf("| Peak MB, with a 25 MB file | `read` | `attachment --out` | `attachment` | `send --forward-msg` |\n|---|---|---|---|---|\n%s", &sizes)
	return nil
}

func (l *lab) newMailGate(kind string, p provider) (gate, error) {
	g, err := l.newEmptyGate()
	if err == nil {
		_, err = g.asOwner(append([]string{"channels", "add", kind}, p.flags...)...)
	}
	if err == nil {
		_, err = g.asOwner("allow", ann)
	}
	return g, err
}

func (l *lab) listing(kind string, p provider) (rows string, _ error) {
	g, err := l.newMailGate(kind, p)
	if err != nil {
		return "", err
	}
	for i := range mailWindow {
		letter := fakemail.Letter{From: fmt.Sprintf("sender%d@example.org", i%mailSenders), Subject: "News", Text: "Words."}
		p.deliver(letter.Bytes(), time.Now().Add(time.Duration(i-mailWindow)*time.Second))
	}
	quota := func() (units, refusals int) { return 0, 0 }
	if p.quota != nil {
		quota = p.quota
	}
	for _, turn := range []string{"first", "repeated"} {
		p.takeCalls()
		unitsBefore, refusedBefore := quota()
		began := time.Now()
		out, err := output(g.command("list-new"))
		if err != nil {
			return "", err
		}
		took := time.Since(began)
		if bytes.Count(out, fmt.Appendf(nil, `"message_count": %d,`, mailWindow/mailSenders)) != mailSenders {
			return "", fmt.Errorf("list-new missed some mail:\n%.500s", out)
		}
		spent := ""
		if units, refused := quota(); p.quota != nil {
			spent = fmt.Sprintf("%d units, %d calls refused", units-unitsBefore, refused-refusedBefore)
		}
		rows += fmt.Sprintf("| %s, %s | %d | %.2f | %s |\n", kind, turn, p.takeCalls(), took.Seconds(), spent)
	}
	return rows, nil
}

func (l *lab) bigMessage(kind string, p provider) (row string, _ error) {
	g, err := l.newMailGate(kind, p)
	if err != nil {
		return "", err
	}
	data := make([]byte, bigFile)
	_, _ = rand.Read(data) // it never fails
	p.deliver(fakemail.Letter{From: ann, Text: "Big.", Files: []fakemail.File{{Name: "big.bin", Data: data}}}.Bytes(), time.Now().Add(-time.Minute))

	out, reading, err := l.peak(g.command("read", ann))
	var read struct{ Messages []struct{ ID string } }
	if err != nil || json.Unmarshal(out, &read) != nil || len(read.Messages) != 1 {
		return "", errors.Join(fmt.Errorf("read gave %.500s", out), err)
	}
	id, saved := read.Messages[0].ID, filepath.Join(g.home, "big.bin")
	_, saving, err := l.peak(g.command("attachment", id+"/1", "--out", saved))
	if got, _ := os.ReadFile(saved); err != nil || !bytes.Equal(got, data) {
		return "", errors.Join(errors.New("the attachment did not arrive whole"), err)
	}
	out, printing, err := l.peak(g.command("attachment", id+"/1"))
	var printed struct{ Data []byte }
	if err != nil || json.Unmarshal(out, &printed) != nil || !bytes.Equal(printed.Data, data) {
		return "", errors.Join(errors.New("the attachment was not printed whole"), err)
	}
	_, forwarding, err := l.peak(g.command("send", ann, "--forward-msg", id))
	return fmt.Sprintf("| %s | %.0f | %.0f | %.0f | %.0f |\n", kind, reading, saving, printing, forwarding), err
}
