package htmltext

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// setting is a way of hiding text that a descendant can undo.
type setting int8

const (
	inherited setting = iota
	hides
	shows
)

// look is what styles do to an element's text.
type look struct {
	gone                       bool // with all its descendants
	visibility, size, coloring setting
}

func (l look) visible() bool {
	return !l.gone && l.visibility != hides && l.size != hides && l.coloring != hides
}

// with applies a later style. What any style removes stays removed.
func (l look) with(later look) look {
	pick := func(old, later setting) setting {
		if later != inherited {
			return later
		}
		return old
	}
	return look{l.gone || later.gone, pick(l.visibility, later.visibility), pick(l.size, later.size), pick(l.coloring, later.coloring)}
}

// sheet holds the rules whose selector is a tag, .class, #id, tag.class or tag#id.
type sheet map[string]look

func readSheet(source string) sheet {
	s := sheet{}
	for z, inStyle := html.NewTokenizer(strings.NewReader(source)), false; ; {
		switch z.Next() {
		case html.ErrorToken:
			return s
		case html.StartTagToken:
			name, more := z.TagName()
			inStyle = atom.Lookup(name) == atom.Style
			for inStyle && more {
				var key, value []byte
				key, value, more = z.TagAttr()
				inStyle = string(key) != "media" || onEveryScreen(string(value))
			}
		case html.TextToken:
			if inStyle {
				s.add(string(z.Text()))
			}
		default:
			inStyle = false
		}
	}
}

func (s sheet) add(css string) {
	css = strings.NewReplacer("<!--", "", "-->", "").Replace(plainCSS(css))
	conditional := 0 // how many blocks deep in a rule for some screens only
	for {
		i := strings.IndexAny(css, "{}")
		if i < 0 {
			return
		}
		head, opens := css[:i], css[i] == '{'
		head, css = strings.TrimSpace(head[strings.LastIndexByte(head, ';')+1:]), css[i+1:]
		switch {
		case !opens:
			conditional = max(0, conditional-1)
		case strings.HasPrefix(head, "@media ") && onEveryScreen(head[len("@media "):]):
			conditional += min(conditional, 1)
		case conditional > 0 || strings.HasPrefix(head, "@"):
			conditional++
		default:
			var declarations string
			declarations, css, _ = strings.Cut(css, "}")
			if l := parseStyle(declarations); l != (look{}) {
				for selector := range strings.SplitSeq(head, ",") {
					selector = strings.TrimSpace(selector)
					s[selector] = s[selector].with(l)
				}
			}
		}
	}
}

// onEveryScreen tells a list of media from one that is only for print, or for some widths.
func onEveryScreen(media string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(media), ","), func(medium string) bool {
		return slices.Contains([]string{"", "all", "screen", "only screen"}, strings.TrimSpace(medium))
	})
}

// plainCSS returns css in lower case, without its comments.
func plainCSS(css string) string {
	var b strings.Builder
	for css != "" {
		var kept string
		kept, css, _ = strings.Cut(css, "/*")
		_, css, _ = strings.Cut(css, "*/")
		b.WriteString(kept)
	}
	return strings.ToLower(b.String())
}

func (s sheet) lookOf(t html.Token, l look) look {
	l = l.with(s[t.Data])
	apply := func(selector string) { l = l.with(s[selector]).with(s[t.Data+selector]) }
	if classes, ok := attribute(t, "class"); ok && len(t.Data) < maxAlt {
		for class := range strings.FieldsSeq(strings.ToLower(classes)) {
			apply("." + class)
		}
	}
	if id, ok := attribute(t, "id"); ok {
		apply("#" + strings.ToLower(id))
	}
	if style, ok := attribute(t, "style"); ok {
		l = l.with(parseStyle(plainCSS(style)))
	}
	_, hidden := attribute(t, "hidden")
	l.gone = l.gone || hidden || isUnseen(t.DataAtom)
	return l
}

func parseStyle(declarations string) look {
	var l look
	var flat, clipped bool
	var color, background string
	hidesIf := func(hidden bool) setting {
		if hidden {
			return hides
		}
		return shows
	}
	for declaration := range strings.SplitSeq(declarations, ";") {
		property, value, _ := strings.Cut(declaration, ":")
		value, _, _ = strings.Cut(value, "!")
		value = strings.TrimSpace(value)
		n, unit, numeric := measure(value)
		switch strings.TrimSpace(property) {
		case "display":
			l.gone = l.gone || value == "none"
		case "opacity":
			l.gone = l.gone || numeric && (n < 0.1 || unit == "%" && n < 10)
		case "left", "top", "right", "text-indent", "margin-left", "margin-top":
			l.gone = l.gone || numeric && n <= -500
		case "clip", "clip-path", "transform":
			l.gone = l.gone || strings.HasPrefix(value, "rect(0") || strings.HasPrefix(value, "rect(1px") ||
				value == "inset(50%)" || value == "inset(100%)" || value == "scale(0)"
		case "height", "max-height", "width", "max-width":
			flat = flat || numeric && (n == 0 || n <= 1 && unit == "px")
		case "overflow", "overflow-x", "overflow-y":
			clipped = value == "hidden" || value == "clip"
		case "visibility":
			if value != "inherit" {
				l.visibility = hidesIf(value == "hidden" || value == "collapse")
			}
		case "font-size", "font":
			switch relative := unit == "em" || unit == "%"; {
			case numeric && (n < 0.1 || n <= 2 && unit != "em" && unit != "rem"):
				l.size = hides
			case !relative && value != "inherit":
				l.size = shows
			}
		case "color":
			color = strings.ReplaceAll(value, " ", "")
		case "background", "background-color":
			background = strings.ReplaceAll(value, " ", "")
		}
	}
	if color != "" && color != "inherit" {
		l.coloring = hidesIf(color == "transparent" || color == background || strings.HasPrefix(color, "rgba(") && strings.HasSuffix(color, ",0)"))
	}
	l.gone = l.gone || flat && clipped
	return l
}

// measure splits "12px" or "0/0 serif" into its first number and that number's unit.
func measure(value string) (n float64, unit string, ok bool) {
	unit = strings.TrimLeft(value, "+-.0123456789")
	n, err := strconv.ParseFloat(value[:len(value)-len(unit)], 64)
	if i := strings.IndexAny(unit, "/ "); i >= 0 {
		unit = unit[:i]
	}
	return n, unit, err == nil
}
