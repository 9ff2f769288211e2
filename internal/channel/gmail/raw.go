package gmail

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"time"

	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

const (
	// maxRawBytes is the 70 MB that Workspace may receive, in base64.
	maxRawBytes = 100 << 20
	bigTimeout  = 5 * time.Minute
)

// Raw decodes as it reads, so that a big message is not also held as JSON and as base64.
func (s source) Raw(ctx context.Context, id string) (io.ReadCloser, error) {
	stream, err := s.client.Stream(ctx, provider.Request{
		Path: messagePath(id), Query: url.Values{"format": {"raw"}, "fields": {"raw"}},
		Cost: costRaw, MaxBytes: maxRawBytes, Timeout: bigTimeout,
	})
	if isMissing(err) {
		return nil, mailbox.ErrNoMessage
	} else if err != nil {
		return nil, s.advise(err)
	}
	raw, err := rawField(stream)
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{raw, stream}, nil
}

// rawField returns the decoded value of a JSON object's "raw".
func rawField(r io.Reader) (io.Reader, error) {
	decoder := json.NewDecoder(r)
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, errMalformed
	}
	for {
		key, err := decoder.Token()
		if err == nil && key == "raw" {
			break
		}
		if err != nil || decoder.Decode(new(json.RawMessage)) != nil {
			return nil, errMalformed
		}
	}
	rest := bufio.NewReader(io.MultiReader(decoder.Buffered(), r))
	if gap, err := rest.ReadSlice('"'); err != nil || string(bytes.TrimSpace(gap[:len(gap)-1])) != ":" {
		return nil, errMalformed
	}
	return base64.NewDecoder(base64.RawURLEncoding, &unpadded{r: rest}), nil
}

// unpadded reads base64 up to its padding, which may be escaped, or its closing quote.
type unpadded struct {
	r    io.Reader
	done bool
}

func (u *unpadded) Read(p []byte) (int, error) {
	if u.done {
		return 0, io.EOF
	}
	n, err := u.r.Read(p)
	if end := bytes.IndexAny(p[:n], `"=\`); end >= 0 {
		u.done = true
		return end, nil
	}
	if errors.Is(err, io.EOF) {
		err = errMalformed
	}
	return n, err
}
