package gmail

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// A whole answer gives its bytes however it is padded, and a cut one never passes for whole.
func FuzzRawField(f *testing.F) {
	for i, seed := range []string{"", "a", "ab", "abc", "\xfb\xff\xfe\r\n"} {
		f.Add([]byte(seed), uint8(i))
	}
	f.Fuzz(func(t *testing.T, message []byte, cut uint8) {
		read := func(answer string) ([]byte, error) {
			r, err := rawField(iotest.HalfReader(strings.NewReader(answer)))
			if err != nil {
				return nil, err
			}
			return io.ReadAll(r)
		}
		const front = `{"id": "raw", "labelIds": ["raw"],` + "\n" + ` "raw" : "`
		for _, padding := range []string{"=", `\u003d`, ""} {
			got, err := read(front + strings.ReplaceAll(base64.URLEncoding.EncodeToString(message), "=", padding) + `"}`)
			if err != nil || !bytes.Equal(got, message) {
				t.Fatalf("with the padding %q, got %q, %v", padding, got, err)
			}
		}
		open := front + base64.RawURLEncoding.EncodeToString(message)
		if got, err := read(open[:max(len(open)-int(cut), 0)]); err == nil {
			t.Fatalf("a cut answer gave %q", got)
		}
	})
}
