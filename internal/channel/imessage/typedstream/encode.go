package typedstream

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf16"
)

// Encode archives runs as Messages does.
func Encode(runs ...Run) []byte {
	var text strings.Builder
	for _, run := range runs {
		text.WriteString(run.Text)
	}
	e := encoder{out: []byte(header)}
	e.begin("NSAttributedString", 0)
	e.text(text.String())
	var numbered []Attributes
	for _, run := range runs {
		if run.Text == "" {
			continue
		}
		known := slices.Contains(numbered, run.Attributes)
		if !known {
			numbered = append(numbered, run.Attributes)
		}
		e.shared("iI")
		e.integer(slices.Index(numbered, run.Attributes) + 1)
		e.integer(len(utf16.Encode([]rune(run.Text))))
		if !known {
			e.attributes(run.Attributes)
		}
	}
	return append(e.out, tagEnd)
}

type encoder struct {
	out     []byte
	strings []string
	objects []string // names of classes and C strings; "" for instances
}

func (e *encoder) integer(n int) {
	switch {
	case n >= firstReference && n <= math.MaxInt8:
		e.out = append(e.out, byte(n))
	case n >= math.MinInt16 && n <= math.MaxInt16:
		e.out = binary.LittleEndian.AppendUint16(append(e.out, tagInt16), uint16(n))
	default:
		e.out = binary.LittleEndian.AppendUint32(append(e.out, tagInt32), uint32(n))
	}
}

// introduce writes a reference to name, or enters it in the table and reports that it is new.
func (e *encoder) introduce(table *[]string, name string) bool {
	if i := slices.Index(*table, name); i >= 0 {
		e.integer(i + firstReference)
		return false
	}
	*table, e.out = append(*table, name), append(e.out, tagNew)
	return true
}

func (e *encoder) counted(s string) {
	e.integer(len(s))
	e.out = append(e.out, s...)
}

func (e *encoder) shared(s string) {
	if e.introduce(&e.strings, s) {
		e.counted(s)
	}
}

func (e *encoder) class(name string, version int) {
	if !e.introduce(&e.objects, name) {
		return
	}
	e.shared(name)
	e.integer(version)
	switch name {
	case "NSObject":
		e.out = append(e.out, tagNil)
	case "NSNumber":
		e.class("NSValue", 0)
	default:
		e.class("NSObject", 0)
	}
}

func (e *encoder) begin(class string, version int) {
	e.shared("@")
	e.objects, e.out = append(e.objects, ""), append(e.out, tagNew)
	e.class(class, version)
}

func (e *encoder) text(s string) {
	e.begin("NSString", 1)
	e.shared("+")
	e.counted(s)
	e.out = append(e.out, tagEnd)
}

func (e *encoder) beginDictionary(entries int) {
	e.begin("NSDictionary", 0)
	e.shared("i")
	e.integer(entries)
}

func (e *encoder) attributes(a Attributes) {
	entries := slices.DeleteFunc(
		[][2]string{{fileKey, a.File}, {mentionKey, a.Mention}, {transcriptKey, a.Transcript}, {codeKey, a.Code}},
		func(entry [2]string) bool { return entry[1] == "" })
	e.beginDictionary(len(entries) + 1)
	for _, entry := range entries {
		e.text(entry[0])
		if entry[0] != codeKey {
			e.text(entry[1])
			continue
		}
		e.beginDictionary(1)
		e.text("code")
		e.text(entry[1])
		e.out = append(e.out, tagEnd)
	}
	e.text(partKey)
	e.begin("NSNumber", 0)
	e.shared("*")
	if e.introduce(&e.objects, "i") {
		e.shared("i")
	}
	e.shared("i")
	e.integer(a.Part)
	e.out = append(e.out, tagEnd, tagEnd)
}
