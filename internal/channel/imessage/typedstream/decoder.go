package typedstream

import (
	"strconv"
	"strings"
)

// header is version 4, the little-endian signature and system version 1000.
const header = "\x04\x0bstreamtyped\x81\xe8\x03"

const (
	tagInt16 = 0x81
	tagInt32 = 0x82
	tagFloat = 0x83
	tagNew   = 0x84
	tagNil   = 0x85
	tagEnd   = 0x86
	tagInt64 = 0x87

	firstTag       = 0x80
	lastTag        = 0x91
	firstReference = -110

	maxDepth = 64
	maxTypes = 256 // letters in one group's type string
)

// object is an entry of the object table: an instance, a class or a C string.
type object struct {
	class  string
	values []value // of all its groups, in order
}

type value struct {
	number int64
	text   string
	object *object
}

// decoder reads the stream's grammar. After a failure every read gives zero, so
// that callers need only check once, and what was read before it stays usable.
type decoder struct {
	data    []byte
	strings []string
	objects []*object
	depth   int
	failed  bool
}

func (d *decoder) fail() { d.failed, d.data = true, nil }

func (d *decoder) stream() *object {
	d.strings, d.objects = make([]string, 0, 16), make([]*object, 0, 16)
	if string(d.take(int64(len(header)))) != header || d.shared() != "@" {
		return nil
	}
	return d.object()
}

func (d *decoder) take(n int64) []byte {
	if n < 0 || n > int64(len(d.data)) {
		d.fail()
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) byte() byte {
	if b := d.take(1); b != nil {
		return b[0]
	}
	return 0
}

// integer reads the number that begins with head. Unlike in BER, 0x81 means two bytes.
func (d *decoder) integer(head byte, signed bool) int64 {
	n, width := uint64(head), 1
	if head >= firstTag && head <= lastTag {
		switch head {
		case tagInt16:
			width = 2
		case tagInt32:
			width = 4
		case tagInt64:
			width = 8
		default:
			d.fail()
		}
		n = 0
		for i, b := range d.take(int64(width)) {
			n |= uint64(b) << (8 * i)
		}
	}
	if spare := 64 - 8*width; signed {
		return int64(n<<spare) >> spare
	}
	return int64(n)
}

func lookUp[T any](d *decoder, head byte, table []T) (entry T) {
	i := d.integer(head, true) - firstReference
	if d.failed || i < 0 || i >= int64(len(table)) {
		d.fail()
		return entry
	}
	return table[i]
}

func (d *decoder) counted() string { return string(d.take(d.integer(d.byte(), false))) }

func (d *decoder) shared() string {
	switch head := d.byte(); head {
	case tagNil:
		return ""
	case tagNew:
		s := d.counted()
		d.strings = append(d.strings, s)
		return s
	default:
		return lookUp(d, head, d.strings)
	}
}

// entry reads nil, a reference, or a new entry of the object table, which takes
// its place there before fill reads what it holds.
func (d *decoder) entry(fill func(*object)) *object {
	switch head := d.byte(); {
	case head == tagNil:
		return nil
	case head != tagNew:
		return lookUp(d, head, d.objects)
	case d.depth == maxDepth:
		d.fail()
		return nil
	}
	o := &object{}
	d.objects = append(d.objects, o)
	d.depth++
	fill(o)
	d.depth--
	return o
}

func (d *decoder) class() *object {
	return d.entry(func(c *object) {
		c.class = d.shared()
		d.integer(d.byte(), true) // its version
		d.class()                 // its superclass
	})
}

func (d *decoder) object() *object {
	return d.entry(func(o *object) {
		if c := d.class(); c != nil {
			o.class = c.class
		}
		for len(d.data) > 0 && d.data[0] != tagEnd {
			d.group(o)
		}
		d.byte()
	})
}

func (d *decoder) group(o *object) {
	types := d.shared()
	if types == "" || len(types) > maxTypes {
		d.fail()
	}
	for types != "" && !d.failed {
		letter := types[0]
		types = types[1:]
		var v value
		switch letter {
		case '@':
			v.object = d.object()
		case '+':
			v.text = d.counted()
		case '*':
			d.entry(func(*object) { d.shared() })
		case 'c', 'C', 'B':
			v.number = int64(d.byte())
		case 's', 'i', 'l', 'q':
			v.number = d.integer(d.byte(), true)
		case 'S', 'I', 'L', 'Q':
			v.number = d.integer(d.byte(), false)
		case 'f':
			d.skipFloat(4)
		case 'd':
			d.skipFloat(8)
		case '[':
			types = d.skipBytes(types)
		case '{': // a struct is its fields in turn
			_, types, _ = strings.Cut(types, "=")
			continue
		case '}':
			continue
		default:
			d.fail()
		}
		// An unfinished object may still hold the text; an unfinished string is nothing.
		if !d.failed || v.object != nil {
			o.values = append(o.values, v)
		}
	}
}

func (d *decoder) skipFloat(size int64) {
	if head := d.byte(); head == tagFloat {
		d.take(size)
	} else {
		d.integer(head, true)
	}
}

// skipBytes passes over an array whose type continues "12c]", and returns the types after it.
func (d *decoder) skipBytes(types string) string {
	count, rest, _ := strings.Cut(types, "c]")
	n, err := strconv.ParseInt(count, 10, 64)
	if err != nil {
		d.fail()
	}
	d.take(n)
	return rest
}
