package config

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// Hub is the hub that a gate has joined. The read token and the gate's key are secrets.
type Hub struct {
	URL string `json:"url,omitempty"`
	// Account and Gate are the ids that the hub gave.
	Account string `json:"account,omitempty"`
	Gate    string `json:"gate,omitempty"`
}

// Joined reports whether the rules are on a server.
func (h Hub) Joined() bool { return h.URL != "" }

func (h Hub) validate() error {
	if h == (Hub{}) {
		return nil
	}
	if h.URL == "" || h.Account == "" || h.Gate == "" {
		return errors.New("hub: take this key out, and join with `whogoes init --api-url URL --token READ_TOKEN`")
	}
	return CheckHubURL("hub.url", h.URL)
}

// CheckHubURL refuses plain HTTP off this machine. The password goes that way,
// and whoever could alter an answer could approve anything.
func CheckHubURL(key, value string) error {
	if err := checkURL(key, value); err != nil {
		return err
	}
	u, err := url.Parse(value)
	if err != nil || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errors.New(key + ": give the hub's address alone, such as https://hub.example.com")
	}
	ip, err := netip.ParseAddr(u.Hostname())
	if local := strings.EqualFold(u.Hostname(), "localhost") || err == nil && ip.Unmap().IsLoopback(); u.Scheme != "https" && !local {
		return errors.New(key + ": a hub is reached by https://, unless it is on this machine's loopback")
	}
	return nil
}
