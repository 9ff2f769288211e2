package mail

import (
	"errors"
	"io"
	"mime/multipart"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
)

const (
	maxDepth = 32
	maxParts = 1000
)

var (
	errTooManyParts = errors.New("too many parts")
	errCharset      = errors.New("an unknown charset")
	// errFound ends a walk early.
	errFound = errors.New("found")
)

// part is a leaf of a message's MIME tree.
type part struct {
	mediaType, charset, name string
	// attached means a file, as opposed to the message's text.
	attached bool
	// flowed and delSp say how the lines of plain text were wrapped.
	flowed, delSp bool
	// choice is the multipart/alternative that holds it, numbered from 1, or 0.
	choice int
	// body yields its bytes without their transfer encoding.
	body io.Reader
}

// walker visits a message's leaves in order, without holding any of them.
type walker struct {
	visit func(part) error
	seen  int
}

func (w *walker) walk(get func(name string) string, body io.Reader, depth, choice int) error {
	if w.seen++; w.seen > maxParts || depth > maxDepth {
		return errTooManyParts
	}
	mediaType, params := parseParameters(get("Content-Type"))
	if !isMediaType(mediaType) {
		mediaType = "text/plain"
	}
	if strings.HasPrefix(mediaType, "multipart/") {
		if mediaType == "multipart/alternative" && choice == 0 {
			choice = w.seen
		}
		for parts := multipart.NewReader(body, params["boundary"]); ; {
			p, err := parts.NextRawPart()
			if err == io.EOF { // a wrapped EOF means that the message is cut short
				return nil
			} else if err != nil {
				return err
			}
			if err := w.walk(p.Header.Get, p, depth+1, choice); err != nil {
				return err
			}
		}
	}
	encoding, _ := parseParameters(get("Content-Transfer-Encoding"))
	disposition, file := parseParameters(get("Content-Disposition"))
	name := file["filename"]
	if name == "" {
		name = params["name"]
	}
	isText := mediaType == "text/plain" || mediaType == "text/html"
	if choice != 0 && name == "" && !isText && mediaType != "text/calendar" && strings.HasPrefix(mediaType, "text/") {
		return nil // the same words again, as AMP or for a watch
	}
	return w.visit(part{
		mediaType: mediaType, charset: params["charset"], name: displayed(name), choice: choice, body: unencoded(body, encoding),
		flowed: strings.EqualFold(params["format"], "flowed"), delSp: strings.EqualFold(params["delsp"], "yes"),
		attached: !isText || disposition == "attachment" || name != "" && depth > 0,
	})
}

func isMediaType(s string) bool {
	kind, subtype, _ := strings.Cut(s, "/")
	return kind != "" && subtype != "" && len(s) < 128 && strings.Trim(kind+subtype, "abcdefghijklmnopqrstuvwxyz0123456789.+-_") == ""
}

// parseParameters reads `type; name=value`. Unlike mime.ParseMediaType it takes
// what mail programs really send: unquoted names and boundaries, in any charset.
func parseParameters(s string) (string, map[string]string) {
	head, rest, _ := strings.Cut(s, ";")
	head, _, _ = strings.Cut(head, "(")
	params := map[string]string{}
	for rest != "" {
		key, after, _ := strings.Cut(rest, "=")
		key = strings.ToLower(strings.TrimSpace(key[strings.LastIndexByte(key, ';')+1:]))
		after = strings.TrimSpace(after)
		var value string
		value, rest, _ = strings.Cut(after, ";")
		value = strings.TrimSpace(value)
		if strings.HasPrefix(after, `"`) {
			end, closed := skipEnclosed(after, 0)
			if !closed {
				end = len(after)
			}
			value, rest = strings.ReplaceAll(after[1:end], `\"`, `"`), after[min(end+1, len(after)):]
		}
		if _, repeated := params[key]; !repeated {
			params[key] = value
		}
	}
	for _, key := range []string{"name", "filename", "boundary"} {
		if value := extended(params, key); value != "" {
			params[key] = value
		}
	}
	return strings.ToLower(strings.TrimSpace(head)), params
}

// extended joins and decodes a parameter that is written as RFC 2231 has it.
func extended(params map[string]string, key string) string {
	if whole, ok := params[key+"*"]; ok {
		params[key+"*0*"] = whole
	}
	var joined strings.Builder
	label := ""
	for i := 0; ; i++ {
		section := key + "*" + strconv.Itoa(i)
		value, ok := params[section+"*"]
		if ok {
			if fields := strings.SplitN(value, "'", 3); i == 0 && len(fields) == 3 {
				label, value = fields[0], fields[2]
			}
			if plain, err := url.PathUnescape(value); err == nil {
				value = plain
			}
		} else if value, ok = params[section]; !ok {
			break
		}
		joined.WriteString(value)
	}
	if encoding, _ := charset.Lookup(label); encoding != nil {
		if decoded, err := encoding.NewDecoder().String(joined.String()); err == nil {
			return decoded
		}
	}
	return joined.String()
}
