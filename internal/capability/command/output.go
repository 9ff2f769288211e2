package command

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

const (
	maxStdout = 64 << 10
	maxStderr = 4 << 10
)

// output keeps the start of a stream and discards the rest, since stopping a
// program for talking too much would leave its work half done.
type output struct {
	limit   int
	secrets []string
	// kept runs past the limit by slack, to catch a secret that straddles it.
	kept  []byte
	slack int
}

// newOutput hides secrets in the forms that a careless log line gives them. A
// program that means to reveal one always can.
func newOutput(limit int, secrets map[string]string) *output {
	o := &output{limit: limit, slack: 1}
	for _, value := range secrets {
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		inJSON, _ := json.Marshal(value) // a string always encodes
		quoted := strconv.Quote(value)
		for _, form := range []string{
			value, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value),
			base64.RawStdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)),
		} {
			o.secrets = append(o.secrets, form)
			o.slack = max(o.slack, len(form))
		}
	}
	return o
}

func (o *output) Write(p []byte) (int, error) {
	o.kept = append(o.kept, p[:min(len(p), o.limit+o.slack-len(o.kept))]...)
	return len(p), nil
}

func (o *output) truncated() bool { return len(o.kept) > o.limit }

func (o *output) text() string {
	var text strings.Builder
	hiddenUntil := 0
	for i, b := range o.kept[:min(len(o.kept), o.limit)] {
		for _, secret := range o.secrets {
			if secret[0] == b && bytes.HasPrefix(o.kept[i:], []byte(secret)) {
				if i >= hiddenUntil {
					text.WriteString("[secret]")
				}
				hiddenUntil = max(hiddenUntil, i+len(secret))
			}
		}
		if i >= hiddenUntil {
			text.WriteByte(b)
		}
	}
	return strings.TrimSpace(strings.ToValidUTF8(text.String(), "\ufffd"))
}
