package provider

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
)

// SecureURL parses an address that may be trusted with a secret: https, or
// http on loopback.
func SecureURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || u.User != nil {
		return nil, errors.New("it is not a plain URL")
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname())) {
		return nil, errors.New("it must use https, except on loopback")
	}
	return u, nil
}

// IsLoopback reports whether a host is this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// Segment escapes an id so that it stays one segment of a Request's path.
func Segment(id string) string { return url.PathEscape(id) }

func (c *Client) resolve(req Request) (*url.URL, error) {
	raw := req.Path
	if raw == "" || raw[0] == '/' {
		raw = strings.TrimSuffix(c.base.String(), "/") + raw
	}
	u, err := SecureURL(raw)
	if err != nil {
		return nil, fault.Upstream.Errorf("refusing a link from %s: %w", c.config.Name, err)
	}
	if !req.Anonymous && (u.Scheme != c.base.Scheme || !strings.EqualFold(u.Host, c.base.Host)) {
		return nil, fault.Upstream.Errorf("refusing a link from %s: it leads to another host", c.config.Name)
	}
	if slices.ContainsFunc(strings.Split(u.Path, "/"), func(s string) bool { return s == "." || s == ".." }) {
		return nil, fault.Invalid.Errorf("an id cannot be a path; use one from a listing")
	}
	if len(req.Query) > 0 {
		// OData does not read "+" as a space; everyone reads "%20".
		query := strings.ReplaceAll(req.Query.Encode(), "+", "%20")
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+query, "&")
	}
	return u, nil
}
