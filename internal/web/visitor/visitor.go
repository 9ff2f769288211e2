// Package visitor uses the owner's pages over HTTP as a browser and its script
// would, for the demo and for tests.
package visitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/whogoes/whogoes/internal/web"
)

// Visitor is one browser.
type Visitor struct {
	// Base is where the pages are, without a final slash.
	Base string
	// Cookie and Key are the two halves of its sign-in.
	Cookie *http.Cookie
	Key    string
}

// Request returns the request that the pages' script would make: a POST if there is a form.
func (v *Visitor) Request(ctx context.Context, link string, form url.Values) (*http.Request, error) {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	r, err := http.NewRequestWithContext(ctx, method, v.Base+strings.TrimPrefix(link, v.Base), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Accept", "text/html")
	r.Header.Set(web.KeyHeader, v.Key)
	if v.Cookie != nil {
		r.AddCookie(v.Cookie)
	}
	return r, nil
}

func (v *Visitor) fetch(ctx context.Context, link string, form url.Values) (reply web.Reply, _ error) {
	request, err := v.Request(ctx, link, form)
	if err != nil {
		return reply, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.Header.Get("Content-Type") != "application/json" {
		return web.Reply{HTML: string(body)}, err
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, err
	}
	if cookies := response.Cookies(); reply.Key != "" && len(cookies) > 0 {
		v.Key, v.Cookie = reply.Key, cookies[0]
	}
	if reply.Error != "" {
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}

// Open returns the HTML of a page, or of a part of one.
func (v *Visitor) Open(ctx context.Context, link string) (string, error) {
	reply, err := v.fetch(ctx, link, nil)
	return reply.HTML, err
}

// Submit sends a form. The reply's Error is also returned as an error.
func (v *Visitor) Submit(ctx context.Context, form Form) (web.Reply, error) {
	if form.Values == nil {
		form.Values = url.Values{}
	}
	return v.fetch(ctx, form.Action, form.Values)
}

// Pair signs in with a pairing link.
func (v *Visitor) Pair(ctx context.Context, link string) error {
	_, code, _ := strings.Cut(link, "#")
	_, err := v.Submit(ctx, Form{"/pair", url.Values{"code": {code}}})
	return err
}

// Tap opens a page and presses its first button with a label.
func (v *Visitor) Tap(ctx context.Context, link, label string) (web.Reply, error) {
	page, err := v.Open(ctx, link)
	if err != nil {
		return web.Reply{}, err
	}
	form, err := FormOf(page, label)
	if err != nil {
		return web.Reply{}, fmt.Errorf("%s: %w", link, err)
	}
	return v.Submit(ctx, form)
}
