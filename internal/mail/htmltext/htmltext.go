// Package htmltext turns a mail's HTML into the text that a person would see.
//
// Links are kept as [text](url), and a table's rows as lines with " | " between
// cells. Text that markup, an inline style or a simple style rule hides is
// dropped. It lays nothing out, so it cannot see every way of hiding text, such
// as a colour that matches an image. It builds no tree: time and memory grow
// in step with the input.
package htmltext

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxOpen = 256
	maxAlt  = 80
)

// element is an open element, with what it has inherited.
type element struct {
	tag  atom.Atom
	name string
	look look
	pre  bool
	link bool
	// count is the items of a list or the cells of a row, so far.
	count int
	// headed marks a table of data, whose empty cells matter.
	headed bool
}

type converter struct {
	sheet sheet
	open  []element // open[0] is the document
	page  page
}

// Convert returns the visible text of an HTML document.
func Convert(source string) string {
	c := converter{sheet: readSheet(source), open: []element{{}}}
	z := html.NewTokenizer(strings.NewReader(source))
	for {
		switch kind := z.Next(); kind {
		case html.ErrorToken:
			c.closeFrom(1)
			return c.page.String()
		case html.TextToken:
			if top := c.top(); top.look.visible() {
				c.page.text(Visible(string(z.Text())), top.pre)
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			c.start(z.Token(), kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			c.end(z.Token())
		}
	}
}

func (c *converter) top() *element { return &c.open[len(c.open)-1] }

func attribute(t html.Token, name string) (string, bool) {
	for _, a := range t.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func (c *converter) start(t html.Token, selfClosing bool) {
	if t.DataAtom == atom.Head || t.DataAtom == atom.Svg && selfClosing {
		return // whatever a head may hold is unseen in its own right
	}
	c.closeImplied(t.DataAtom)
	parent := c.top()
	e := element{tag: t.DataAtom, name: t.Data, look: c.sheet.lookOf(t, parent.look), pre: parent.pre || t.DataAtom == atom.Pre}
	if !e.look.gone {
		c.draw(t, &e)
	}
	switch {
	case isVoid(e.tag):
	case len(c.open) < maxOpen:
		c.open = append(c.open, e)
	default:
		// Too deep to track, so doubt hides the rest of the deepest element that is.
		parent.look.gone = parent.look.gone || !e.look.visible()
		parent.link = parent.link || e.link
	}
}

func (c *converter) draw(t html.Token, e *element) {
	c.page.gap(gapAround(e.tag))
	switch e.tag {
	case atom.Br:
		c.page.lineBreak()
	case atom.A:
		href, _ := attribute(t, "href")
		e.link = c.page.startLink(href)
	case atom.Img:
		// A button is often an image. Elsewhere alt text is a place to hide words.
		if alt, _ := attribute(t, "alt"); e.look.visible() && len(alt) <= maxAlt {
			c.page.image(Visible(alt))
		}
	case atom.Li:
		c.page.bullet = "- "
		if list := c.nearest(atom.Ol, atom.Ul); list.tag == atom.Ol {
			list.count++
			c.page.bullet = strconv.Itoa(list.count) + ". "
		}
	case atom.Tr:
		c.page.row()
	case atom.Td, atom.Th:
		table, row := c.nearest(atom.Table), c.nearest(atom.Tr)
		table.headed = table.headed || e.tag == atom.Th
		row.count++
		c.page.cell(row.count == 1, table.headed)
	}
}

// nearest returns the innermost open element with one of the tags, or else the document.
func (c *converter) nearest(tags ...atom.Atom) *element {
	for i := len(c.open) - 1; i > 0; i-- {
		if slices.Contains(tags, c.open[i].tag) {
			return &c.open[i]
		}
	}
	return &c.open[0]
}

// closeImplied closes what HTML lets a writer leave open before a tag.
func (c *converter) closeImplied(tag atom.Atom) {
	switch tag {
	case atom.Tr:
		c.closeWithin([]atom.Atom{atom.Tr}, atom.Table)
	case atom.Td, atom.Th:
		c.closeWithin([]atom.Atom{atom.Td, atom.Th}, atom.Table)
	case atom.Li:
		c.closeWithin([]atom.Atom{atom.Li}, atom.Ul, atom.Ol, atom.Table)
	case atom.Dt, atom.Dd:
		c.closeWithin([]atom.Atom{atom.Dt, atom.Dd}, atom.Dl, atom.Table)
	case atom.A:
		c.end(html.Token{DataAtom: atom.A, Data: "a"})
	}
	if gapAround(tag) >= newLine && tag != atom.Table && tag != atom.Tr {
		c.closeWithin([]atom.Atom{atom.P}, atom.Table)
	}
}

func (c *converter) closeWithin(tags []atom.Atom, walls ...atom.Atom) {
	for i := len(c.open) - 1; i > 0 && !slices.Contains(walls, c.open[i].tag) && !isUnseen(c.open[i].tag); i-- {
		if slices.Contains(tags, c.open[i].tag) {
			c.closeFrom(i)
			return
		}
	}
}

// end ignores, as browsers do, an end tag that would reach out of a table, or an inline one out of a block.
func (c *converter) end(t html.Token) {
	if t.DataAtom == atom.Body || t.DataAtom == atom.Html {
		return
	}
	inline, inBlock := gapAround(t.DataAtom) == noGap && !isUnseen(t.DataAtom), false
	for i := len(c.open) - 1; i > 0; i-- {
		switch e := &c.open[i]; {
		case e.name == t.Data && inline && inBlock:
			if e.link {
				c.page.endLink()
				e.link = false
			}
			return
		case e.name == t.Data:
			c.closeFrom(i)
			return
		case e.tag == atom.Table:
			return
		default:
			inBlock = inBlock || gapAround(e.tag) != noGap
		}
	}
}

func (c *converter) closeFrom(i int) {
	for ; len(c.open) > i; c.open = c.open[:len(c.open)-1] {
		e := c.top()
		if e.link {
			c.page.endLink()
		}
		if !e.look.gone {
			c.page.gap(gapAround(e.tag))
			c.page.leave(e.tag)
		}
	}
}

func gapAround(tag atom.Atom) gap {
	switch tag {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Blockquote, atom.Pre, atom.Hr:
		return blankLine
	case atom.Div, atom.Table, atom.Tr, atom.Caption, atom.Ul, atom.Ol, atom.Li, atom.Dl, atom.Dt, atom.Dd, atom.Center,
		atom.Section, atom.Article, atom.Aside, atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Address,
		atom.Figure, atom.Figcaption, atom.Form, atom.Fieldset, atom.Details, atom.Summary:
		return newLine
	case atom.Td, atom.Th, atom.Thead, atom.Tbody, atom.Tfoot:
		return space
	}
	return noGap
}

func isVoid(tag atom.Atom) bool {
	switch tag {
	case atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta,
		atom.Param, atom.Source, atom.Track, atom.Wbr:
		return true
	}
	return false
}

// isUnseen names the elements whose text a mail program does not show.
func isUnseen(tag atom.Atom) bool {
	switch tag {
	case atom.Script, atom.Style, atom.Title, atom.Template, atom.Noscript, atom.Noembed, atom.Noframes, atom.Iframe,
		atom.Object, atom.Svg, atom.Canvas, atom.Audio, atom.Video, atom.Datalist, atom.Dialog, atom.Textarea, atom.Select:
		return true
	}
	return false
}
