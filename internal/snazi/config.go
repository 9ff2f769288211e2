// Package snazi reads what an installation of snazi holds: its settings, and the
// sender list that its server keeps. It changes neither.
package snazi

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// Config is snazi's config.json. Like snazi, it passes over keys that it does not know.
type Config struct {
	APIURL   string    `json:"apiUrl"`
	APIKey   string    `json:"apiKey"`
	Channels []Channel `json:"channels"`

	ServeToken string `json:"serveToken"`
	ServeBind  string `json:"serveBind"`
	// ServePort may have been typed as a string.
	ServePort json.Number `json:"servePort"`

	RemoteURL   string `json:"remoteUrl"`
	RemoteToken string `json:"remoteToken"`
}

// Channel is one of snazi's accounts.
type Channel struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Name string `json:"name"`
	Auth Auth   `json:"auth"`
}

// Auth is a mail channel's login.
type Auth struct {
	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret"`
	RefreshToken string `json:"refreshToken"`
	TenantID     string `json:"tenantId"`
	Scope        string `json:"scope"`
	User         string `json:"user"`
}

// UnmarshalJSON also reads the old form, which is the type alone.
func (c *Channel) UnmarshalJSON(raw []byte) error {
	type object Channel
	if json.Unmarshal(raw, &c.ID) != nil {
		if err := json.Unmarshal(raw, (*object)(c)); err != nil {
			return err
		}
	}
	c.ID, c.Type = cmp.Or(c.ID, c.Type), cmp.Or(c.Type, c.ID)
	return nil
}

// Dir returns snazi's folder in a home folder.
func Dir(userHome string) string { return filepath.Join(userHome, ".snazi") }

// ConfigPath returns the settings in snazi's folder.
func ConfigPath(dir string) string { return filepath.Join(dir, "config.json") }

// Read reads the settings in snazi's folder.
func Read(dir string) (*Config, error) {
	path := ConfigPath(dir)
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound.Errorf("there is no %s; name snazi's folder with --from", path)
	} else if err != nil {
		return nil, fault.Invalid.Errorf("cannot read snazi's settings: %w", err)
	}
	var c Config
	// The first pass names the line of a mistake.
	var whole json.RawMessage
	// snazi takes the last of a repeated key.
	if err = config.DecodeJSON(raw, &whole); err == nil || errors.Is(err, config.ErrRepeatedKey) {
		err = json.Unmarshal(whole, &c)
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("%s: %w; correct it there", path, err)
	}
	if len(c.Channels) == 0 {
		c.Channels = []Channel{{ID: config.IMessage, Type: config.IMessage}}
	}
	return &c, nil
}

// HoldsSecrets reports whether the settings give access to anything.
func (c *Config) HoldsSecrets() bool {
	return c.APIKey+c.ServeToken+c.RemoteToken != "" || slices.ContainsFunc(c.Channels, func(ch Channel) bool { return ch.Auth.RefreshToken != "" })
}

// ServiceFile returns the definition of snazi's background service, if it is installed.
func ServiceFile(userHome string) string {
	for _, path := range []string{
		filepath.Join(userHome, "Library", "LaunchAgents", "com.soup-nazi.snazi-serve.plist"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(userHome, ".config")), "systemd", "user", "snazi.service"),
	} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
