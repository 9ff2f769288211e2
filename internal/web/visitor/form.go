package visitor

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

// Form is what a browser would send.
type Form struct {
	Action string
	Values url.Values
}

// FormOf returns what pressing a page's first button with a label would send.
func FormOf(page, label string) (Form, error) {
	document, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return Form{}, err
	}
	for button := range document.Descendants() {
		if !is(button, "button") || strings.TrimSpace(text(button)) != label {
			continue
		}
		for form := range button.Ancestors() {
			if is(form, "form") {
				return Form{cmp.Or(attribute(button, "formaction"), attribute(form, "action")), values(form, button)}, nil
			}
		}
	}
	return Form{}, fmt.Errorf("the page has no button %q", label)
}

func values(form, pressed *html.Node) url.Values {
	all := url.Values{}
	for n := range form.Descendants() {
		switch name := attribute(n, "name"); {
		case name == "":
		case is(n, "textarea"):
			all.Add(name, strings.ReplaceAll(text(n), "\n", "\r\n"))
		case is(n, "select"):
			for option := range n.Descendants() {
				if is(option, "option") && (!all.Has(name) || has(option, "selected")) {
					all.Set(name, attribute(option, "value"))
				}
			}
		case attribute(n, "type") == "checkbox":
			if has(n, "checked") {
				all.Add(name, cmp.Or(attribute(n, "value"), "on"))
			}
		case is(n, "input"), n == pressed:
			all.Add(name, attribute(n, "value"))
		}
	}
	return all
}

func is(n *html.Node, tag string) bool { return n.Type == html.ElementNode && n.Data == tag }

func lookUp(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func attribute(n *html.Node, name string) string {
	value, _ := lookUp(n, name)
	return value
}

func has(n *html.Node, name string) bool {
	_, ok := lookUp(n, name)
	return ok
}

func text(n *html.Node) string {
	var b strings.Builder
	for child := range n.Descendants() {
		if child.Type == html.TextNode {
			b.WriteString(child.Data)
		}
	}
	return b.String()
}
