package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
)

const maxName = 48

// Check refuses settings that could not be read back.
func (c *Config) Check() error {
	if err := c.normalize(); err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	return nil
}

// normalize checks every setting and gives addresses their one spelling. An
// error begins with the key that is wrong.
func (c *Config) normalize() error {
	if c.Region = strings.ToUpper(cmp.Or(c.Region, "US")); c.Region == "UK" {
		c.Region = "GB"
	}
	if !address.KnownRegion(c.Region) {
		return fmt.Errorf("region: %q is not a two-letter region code such as US or GB", c.Region)
	}
	for i, typed := range c.Me {
		me, err := ownAddress(typed, c.Region)
		if err != nil {
			return fmt.Errorf("me[%d]: %w", i, err)
		}
		c.Me[i] = me
	}
	if c.TimeZone != "" {
		if _, err := time.LoadLocation(c.TimeZone); err != nil {
			return fmt.Errorf("time_zone: %q is not a name such as Europe/London", c.TimeZone)
		}
	}
	if c.Serve.Port < 0 || c.Serve.Port > 65535 {
		return fmt.Errorf("serve.port: %d is not between 1 and 65535", c.Serve.Port)
	}
	if (c.Serve.TLSCert == "") != (c.Serve.TLSKey == "") {
		return errors.New("serve.tls_cert and serve.tls_key: give both or neither")
	}
	return cmp.Or(
		each("channels", c.Channels), each("agents", c.Agents), each("capabilities", c.Capabilities), c.normalizeTags(),
		each("access.channels", c.Access.Doors),
		checkURL("serve.url", c.Serve.URL), checkURL("remote.url", c.Remote.URL), c.Hub.validate(), c.normalizeNotify())
}

func (c *Config) normalizeNotify() (err error) {
	if c.Notify.To != "" {
		if c.Notify.To, err = ownAddress(c.Notify.To, c.Region); err != nil {
			return fmt.Errorf("notify.to: %w", err)
		}
		if !c.IsMe(c.Notify.To) {
			return fmt.Errorf("notify.to: %s is not one of your own addresses; add it with `whogoes init --me`", c.Notify.To)
		}
	}
	switch c.Notify.ByText = strings.ToLower(strings.TrimSpace(c.Notify.ByText)); c.Notify.ByText {
	case "", ByTextOn, ByTextOff, ByTextAuto:
	default:
		return fmt.Errorf("notify.by_text: %.32q is not on, off or auto", c.Notify.ByText)
	}
	return cmp.Or(checkURL("notify.ntfy", c.Notify.Ntfy), checkURL("notify.webhook", c.Notify.Webhook))
}

func ownAddress(typed address.Address, region string) (address.Address, error) {
	a, err := address.Parse(string(typed), region)
	if err == nil && a.Kind() != address.Phone && a.Kind() != address.Email {
		err = fmt.Errorf("%s is not a phone number or an email address", a)
	}
	return a, err
}

func each[T interface {
	named
	validate() error
}](key string, list []T) error {
	for i, item := range list {
		if err := item.validate(); err != nil {
			return fmt.Errorf("%s[%d].%w", key, i, err)
		}
		if _, twice := Find(list[:i], item.name()); twice {
			return fmt.Errorf("%s[%d]: %q is there twice", key, i, item.name())
		}
	}
	return nil
}

// checkName keeps names safe in a path, a URL and a tool's name.
func checkName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name == "" || len(name) > maxName || strings.Trim(name, allowed) != "" || name[0] == '-' {
		return fmt.Errorf("%.64q is not a name of 1 to %d letters, digits, _ or -", name, maxName)
	}
	return nil
}

// checkURL does not echo the value, which for a push service is a secret.
func checkURL(key, value string) error {
	if u, err := url.Parse(value); value != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("%s: it must be a URL that starts with https:// or http://", key)
	}
	return nil
}
