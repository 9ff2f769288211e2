package mail

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
)

// unencoded undoes a Content-Transfer-Encoding.
func unencoded(body io.Reader, encoding string) io.Reader {
	switch encoding {
	case "base64":
		return &base64Reader{r: body}
	case "quoted-printable":
		return printableReader{bufio.NewReaderSize(body, 1024)}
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
	if errors.Is(b.err, io.EOF) && b.count == 6 {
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

// printableReader takes what mime/quotedprintable refuses and mail has: lines of
// any length, and bare control characters such as the ESC of ISO-2022-JP.
type printableReader struct{ r *bufio.Reader }

func (q printableReader) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		c, err := q.r.ReadByte()
		if err != nil {
			return n, err
		}
		if p[n] = c; c == '=' {
			ahead, err := q.r.Peek(lineLength)
			if err != nil && err != io.EOF {
				return n, err
			}
			if rest := bytes.TrimLeft(ahead, " \t\r"); len(rest) == 0 || rest[0] == '\n' {
				_, _ = q.r.Discard(min(len(ahead)-len(rest)+1, len(ahead))) // a soft break, already buffered
				continue
			}
			if decoded, _ := hex.Decode(p[n:n+1], ahead[:min(2, len(ahead))]); decoded == 1 {
				_, _ = q.r.Discard(2)
			}
		}
		n++
	}
	return n, nil
}
