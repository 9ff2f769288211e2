// Package typedstream reads and writes the archived attributed strings in which
// Messages keeps a message's words.
//
// Any input is safe to decode: every length, reference and nesting depth is
// checked, and time and memory grow in step with the input. Errors never quote it.
package typedstream

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrDamaged means that not even the text could be read.
var ErrDamaged = errors.New("damaged typedstream")

// Body is an attributed string.
type Body struct {
	Text string
	// Runs spell out Text. They are nil if the attributes are damaged.
	Runs []Run
}

// Run is a stretch of text with the same attributes.
type Run struct {
	Text string
	Attributes
}

// Attributes are those of Messages' attributes that carry meaning.
type Attributes struct {
	Part       int    // the bubble that the run belongs to
	File       string // the GUID of the attachment at this spot
	Mention    string // the address of whoever is mentioned
	Code       string // a one-time code
	Transcript string // of an audio message
}

const (
	partKey       = "__kIMMessagePartAttributeName"
	fileKey       = "__kIMFileTransferGUIDAttributeName"
	mentionKey    = "__kIMMentionConfirmedMention"
	codeKey       = "__kIMOneTimeCodeAttributeName"
	transcriptKey = "IMAudioTranscription"
)

// Decode reads a body. The text comes first, so damage after it costs only the runs.
func Decode(data []byte) (Body, error) {
	if text, ok := plain(data); ok {
		return Body{Text: text, Runs: []Run{{Text: text}}}, nil
	}
	return parse(data)
}

// plain recognises the commonest body, one run with no attribute but part 0,
// which saves building its twenty objects.
func plain(data []byte) (string, bool) {
	const (
		firstRun = "\x86\x84\x02iI\x01"
		closing  = "\x92\x84\x84\x84\x0cNSDictionary\x00\x94\x84\x01i\x01\x92\x84\x96\x96\x1d" + partKey +
			"\x86\x92\x84\x84\x84\x08NSNumber\x00\x84\x84\x07NSValue\x00\x94\x84\x01*\x84\x99\x99\x00\x86\x86\x86"
	)
	rest, ok := bytes.CutPrefix(data, []byte(opening))
	if !ok || !bytes.HasSuffix(rest, []byte(closing)) {
		return "", false
	}
	d := decoder{data: rest}
	text := d.counted()
	if string(d.take(int64(len(firstRun)))) != firstRun {
		return "", false
	}
	units := d.integer(d.byte(), false)
	for _, r := range text {
		units -= int64(utf16.RuneLen(r))
	}
	return text, units == 0 && len(d.data) == len(closing)
}

func parse(data []byte) (Body, error) {
	d := decoder{data: data}
	root := d.stream()
	if root == nil || !strings.HasSuffix(root.class, "AttributedString") || len(root.values) == 0 {
		return Body{}, ErrDamaged
	}
	text, ok := root.values[0].object.text()
	if !ok {
		return Body{}, ErrDamaged
	}
	if d.failed {
		return Body{Text: text}, nil
	}
	return Body{Text: text, Runs: runs(text, root.values[1:])}, nil
}

// The two ways in which Messages' own archives begin, up to the text's length.
const (
	opening        = header + "\x84\x01@\x84\x84\x84\x12NSAttributedString\x00\x84\x84\x08NSObject\x00\x85\x92\x84\x84\x84\x08NSString\x01\x94\x84\x01+"
	mutableOpening = header + "\x84\x01@\x84\x84\x84\x19NSMutableAttributedString\x00\x84\x84\x12NSAttributedString\x00\x84\x84\x08NSObject\x00\x85" +
		"\x92\x84\x84\x84\x0fNSMutableString\x01\x84\x84\x08NSString\x01\x95\x84\x01+"
)

// Text returns the text that Decode would, or nil. For the usual bodies it is
// a slice of data and allocates nothing, which makes searching affordable.
func Text(data []byte) []byte {
	for _, start := range [...]string{opening, mutableOpening} {
		if rest, ok := bytes.CutPrefix(data, []byte(start)); ok {
			d := decoder{data: rest}
			return d.take(d.integer(d.byte(), false))
		}
	}
	body, err := Decode(data)
	if err != nil {
		return nil
	}
	return []byte(body.Text)
}

// runs reads pairs of dictionary number and UTF-16 length. A dictionary follows
// only the first use of its number.
func runs(text string, values []value) []Run {
	var found []Run
	var numbered []Attributes
	parsed := map[*object]Attributes{}
	for len(values) >= 2 {
		number, units := values[0].number, values[1].number
		values = values[2:]
		if number == int64(len(numbered))+1 && len(values) > 0 {
			dict := values[0].object
			if _, ok := parsed[dict]; !ok {
				parsed[dict] = attributes(dict)
			}
			numbered, values = append(numbered, parsed[dict]), values[1:]
		}
		end := 0
		for units > 0 && end < len(text) {
			r, size := utf8.DecodeRuneInString(text[end:])
			end, units = end+size, units-int64(utf16.RuneLen(r))
		}
		if units != 0 || number < 1 || number > int64(len(numbered)) {
			return nil
		}
		found, text = append(found, Run{text[:end], numbered[number-1]}), text[end:]
	}
	if text != "" {
		return nil
	}
	return found
}

func attributes(dict *object) Attributes {
	var a Attributes
	for key, v := range dict.entries {
		switch key {
		case partKey:
			if len(v.values) == 2 { // an NSNumber: its type, then itself
				a.Part = int(v.values[1].number)
			}
		case fileKey:
			a.File, _ = v.text()
		case mentionKey:
			a.Mention, _ = v.text()
		case transcriptKey:
			a.Transcript, _ = v.text()
		case codeKey:
			a.Code = v.code()
		}
	}
	return a
}

func (o *object) code() string {
	// Real ones have two entries. The bound stops many runs from each walking one huge dictionary.
	if len(o.values) > 32 {
		return ""
	}
	for key, v := range o.entries {
		if code, ok := v.text(); ok && key == "code" {
			return code
		}
	}
	return ""
}

// text reads an NSString.
func (o *object) text() (string, bool) {
	if o == nil || len(o.values) == 0 || o.class != "NSString" && o.class != "NSMutableString" {
		return "", false
	}
	return o.values[0].text, true
}

// entries reads an NSDictionary: a count, then keys and values in turn.
func (o *object) entries(yield func(string, *object) bool) {
	for i := 1; o != nil && i+1 < len(o.values); i += 2 {
		key, ok := o.values[i].object.text()
		if v := o.values[i+1].object; ok && v != nil && !yield(key, v) {
			return
		}
	}
}
