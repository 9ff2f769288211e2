package mail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/emersion/go-msgauth/dkim"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

const maxSignatures = 8

// LookupTXT asks the DNS, as net.DefaultResolver.LookupTXT does.
type LookupTXT func(ctx context.Context, name string) ([]string, error)

// DoubtNoDNS is the one verdict of VerifyDKIM that may differ next time.
const DoubtNoDNS = "the DNS did not answer when its signature was checked"

// SignedByAuthor reports whether a DKIM-Signature field claims the author's
// domain. Without one, the message need not be fetched for VerifyDKIM.
func (h Header) SignedByAuthor() bool {
	author := h.Author()
	return author.Kind() == address.Email && slices.ContainsFunc(h.values("DKIM-Signature"), func(signature string) bool {
		for tag := range strings.SplitSeq(signature, ";") {
			if name, value, _ := strings.Cut(tag, "="); strings.TrimSpace(name) == "d" {
				return aligned(author, strings.TrimSpace(value))
			}
		}
		return false
	})
}

// VerifyDKIM judges a raw message's author by the signatures of the author's own
// domain; no other is looked up. One that covers only part of the body (l=)
// fails. An error means that raw could not be read.
func VerifyDKIM(ctx context.Context, raw io.Reader, lookup LookupTXT) (Verdict, error) {
	var consumed bytes.Buffer
	h, err := ReadHeader(bufio.NewReader(io.TeeReader(raw, &consumed)))
	if errors.Is(err, ErrHeaderTooLarge) {
		return Verdict{channel.Unverified, DoubtUnaligned}, nil
	} else if err != nil {
		return Verdict{}, fault.Upstream.Errorf("reading a message: %w", err)
	}
	author := h.Author()
	if author.Kind() != address.Email {
		return Verdict{channel.Failed, DoubtNoAuthor}, nil
	}
	source := &watchedReader{r: io.MultiReader(&consumed, raw)}
	signatures, err := dkim.VerifyWithOptions(source, &dkim.VerifyOptions{
		MaxVerifications: maxSignatures,
		LookupTXT: func(name string) ([]string, error) {
			if !aligned(author, name[strings.LastIndex(name, "._domainkey.")+len("._domainkey."):]) {
				return nil, errors.New("not the author's domain")
			}
			return lookup(ctx, name)
		},
	})
	if source.err != nil {
		return Verdict{}, fault.Upstream.Errorf("reading a message: %w", source.err)
	}
	v := Verdict{channel.Unverified, DoubtUnaligned}
	if err != nil && !errors.Is(err, dkim.ErrTooManySignatures) {
		return v, nil // a message too malformed to check is unverified
	}
	for _, s := range signatures {
		switch {
		case !aligned(author, s.Domain):
		case s.Err == nil && h.gainedField(s.HeaderKeys):
			v = Verdict{channel.Failed, DoubtSignature}
		case s.Err == nil:
			return verified(), nil
		case dkim.IsTempFail(s.Err):
			v = Verdict{channel.Unverified, DoubtNoDNS}
		case dkim.IsPermFail(s.Err): // expired, or its key is retired: old mail, not forged mail
		case v.Doubt != DoubtNoDNS:
			v = Verdict{channel.Failed, DoubtSignature}
		}
	}
	return v, ctx.Err()
}

// gainedField reports whether a field that we read is repeated beyond what was
// signed. DKIM covers the lowest, so a copy put on top would go unnoticed.
func (h Header) gainedField(signed []string) bool {
	return slices.ContainsFunc([]string{"Subject", "Reply-To", "To", "Cc", "Content-Type", "Content-Transfer-Encoding"}, func(name string) bool {
		covered := slices.DeleteFunc(slices.Clone(signed), func(key string) bool { return !strings.EqualFold(key, name) })
		return len(h.values(name)) > max(len(covered), 1)
	})
}

// watchedReader tells a failure to fetch a message from a fault in the message.
type watchedReader struct {
	r   io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}
