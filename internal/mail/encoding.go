package mail

import (
	"bufio"
	"fmt"
	"io"
	"mime/quotedprintable"
)

// unencoded undoes a Content-Transfer-Encoding.
func unencoded(body io.Reader, encoding string) io.Reader {
	switch encoding {
	case "base64":
		return &base64Reader{r: body}
	case "quoted-printable":
		return quotedprintable.NewReader(&controlEscaper{r: bufio.NewReader(body)})
	}
	return body
}

// base64Reader takes what encoding/base64 refuses and mail has: stray
// characters, pieces that were padded one by one, and a list's footer after the end.
type base64Reader struct {
	r io.Reader
	// bits ends in the count bits that make no byte yet.
	bits, count uint
	padded      bool
	err         error
}

func (b *base64Reader) Read(p []byte) (kept int, _ error) {
	for kept == 0 && b.err == nil && len(p) > 0 {
		var n int
		n, b.err = b.r.Read(p)
		for _, c := range p[:n] {
			if value, ok := sextet(c); ok {
				b.bits, b.count, b.padded = b.bits<<6|uint(value), b.count+6, false
				if b.count >= 8 {
					b.count -= 8
					p[kept] = byte(b.bits >> b.count)
					kept++
				}
			} else if c == '=' {
				b.count, b.padded = 0, true
			} else if b.padded && c > ' ' {
				b.err = io.EOF
				break
			}
		}
	}
	if b.err == io.EOF && b.count == 6 {
		b.err = io.ErrUnexpectedEOF
	}
	return kept, b.err
}

func sextet(c byte) (byte, bool) {
	switch {
	case c >= 'a' && c <= 'z':
		return c - 'a' + 26, true
	case c >= 'A' && c <= 'Z':
		return c - 'A', true
	case c >= '0' && c <= '9':
		return c - '0' + 52, true
	case c == '+':
		return 62, true
	}
	return 63, c == '/'
}

// controlEscaper quotes the control characters that a sender left bare, such as
// the ESC of ISO-2022-JP, at which mime/quotedprintable would give up.
type controlEscaper struct {
	r       *bufio.Reader
	pending []byte
}

func (e *controlEscaper) Read(p []byte) (int, error) {
	for n := range p {
		if len(e.pending) > 0 {
			p[n], e.pending = e.pending[0], e.pending[1:]
			continue
		}
		c, err := e.r.ReadByte()
		if err != nil {
			return n, err
		}
		if c < ' ' && c != '\t' && c != '\r' && c != '\n' || c == 0x7f {
			c, e.pending = '=', fmt.Appendf(nil, "%02X", c)
		}
		p[n] = c
	}
	return len(p), nil
}
