package imap

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

const (
	maxEnvelopeFields = 256 << 10
	maxMessage        = 100 << 20
	dnsTimeout        = 5 * time.Second
)

// judgement is what a message's header says of it.
type judgement struct {
	mailbox.Entry
	// needsDKIM means that only its signature can tell more.
	needsDKIM bool
}

func (a *account) judge(ctx context.Context, ids []string) (map[string]judgement, error) {
	options := &imap.FetchOptions{UID: true, InternalDate: true, BodySection: []*imap.FetchItemBodySection{{
		Specifier: imap.PartSpecifierHeader, HeaderFields: append(mail.EnvelopeFields(), "DKIM-Signature"),
		Partial: &imap.SectionPartial{Size: maxEnvelopeFields}, Peek: true,
	}}}
	judged := map[string]judgement{}
	for p, uids := range byPlace(ids) {
		if err := a.look(ctx, func(s *session) error {
			f, ok, err := s.enter(p, false)
			if !ok {
				return err
			}
			return s.fetchEach(imap.UIDSetNum(uids...), options, func(m *imapclient.FetchMessageBuffer) {
				if len(m.BodySection) == 1 { // else it is news of a flag
					j := a.judgeHeader(m.BodySection[0].Bytes, f.Sent)
					j.ID, j.Time = p.id(m.UID), m.InternalDate
					judged[j.ID] = j
				}
			})
		}); err != nil {
			return nil, err
		}
	}
	return judged, nil
}

func (a *account) judgeHeader(fields []byte, inSent bool) judgement {
	h, err := mail.ReadHeader(bufio.NewReader(bytes.NewReader(fields)))
	if err != nil || len(fields) >= maxEnvelopeFields {
		return judgement{} // the part that we did not get could name a second author
	}
	author, v := h.Author(), h.Verdict(mail.Authority(a.opts.Trust))
	// Others can get mail into Sent: by writing to me+Sent@, or on Gmail by forging From.
	delivered := h.Get("Received") != "" || h.Get("Authentication-Results") != ""
	if inSent && (!delivered || slices.Contains(a.own, author) && v.Trust != channel.Failed) {
		return judgement{Entry: mailbox.Entry{Sent: true, To: h.Recipients()}}
	}
	return judgement{mailbox.Entry{From: author, Trust: v.Trust, Doubt: v.Doubt}, v.Doubt == mail.DoubtNoVerdict && h.SignedByAuthor()}
}

// Describe downloads a message only to check a signature that nobody we trust has checked.
func (a *account) Describe(ctx context.Context, ids []string) ([]mailbox.Entry, error) {
	judged, err := a.judge(ctx, ids)
	if err != nil {
		return nil, err
	}
	lookup := remembering(a.opts.LookupTXT)
	var entries []mailbox.Entry
	for id, j := range judged {
		if j.needsDKIM {
			raw, err := a.Raw(ctx, id)
			if err == nil {
				var v mail.Verdict
				v, err = mail.VerifyDKIM(ctx, raw, lookup)
				j.Trust, j.Doubt = v.Trust, v.Doubt
				raw.Close()
			}
			if errors.Is(err, mailbox.ErrNoMessage) {
				continue
			} else if err != nil && fault.KindOf(err) != fault.TooLarge {
				return nil, err
			}
		}
		entries = append(entries, j.Entry)
	}
	return entries, nil
}

// remembering asks for each name once, and briefly, so that one sender's dead DNS cannot stall a listing.
func remembering(lookup mail.LookupTXT) mail.LookupTXT {
	var answers sync.Map
	return func(ctx context.Context, name string) ([]string, error) {
		answer, _ := answers.LoadOrStore(name, sync.OnceValues(func() ([]string, error) {
			ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
			defer cancel()
			return lookup(ctx, name+".") // the dot keeps the resolver from trying its search domains
		}))
		return answer.(func() ([]string, error))()
	}
}
