package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Schwab is the name of the built-in capability.
const Schwab = "schwab"

// Capability is something that agents may ask to have done: Schwab, or a
// program of the owner's. Its secrets are kept elsewhere.
type Capability struct {
	Name string `json:"name"`

	Exec string `json:"exec,omitempty"`
	// SHA256 is the program as the owner accepted it.
	SHA256  string          `json:"sha256,omitempty"`
	Summary string          `json:"summary,omitempty"`
	Schema  json.RawMessage `json:"schema,omitempty"`
	// Env names the program's secret environment variables.
	Env       []string `json:"env,omitempty"`
	Timeout   string   `json:"timeout,omitempty"`
	Money     bool     `json:"money,omitempty"`
	CostField string   `json:"cost_field,omitempty"`

	// APIURL and CallbackURL replace Schwab's defaults.
	APIURL      string `json:"api_url,omitempty"`
	CallbackURL string `json:"callback_url,omitempty"`
}

func (c Capability) name() string { return c.Name }

// CapabilityName returns a name as the settings spell it, in whatever case it was typed.
func (c *Config) CapabilityName(typed string) string {
	for _, known := range append([]Capability{{Name: Schwab}}, c.Capabilities...) {
		if strings.EqualFold(known.Name, typed) {
			return known.Name
		}
	}
	return typed
}

// Deadline returns Timeout, or 0 if it is not set.
func (c Capability) Deadline() time.Duration {
	d, _ := time.ParseDuration(c.Timeout)
	return d
}

func (c Capability) validate() error {
	switch err := checkName(c.Name); {
	case err != nil:
		return fmt.Errorf("name: %w", err)
	case c.Name == Schwab && c.Exec != "":
		return errors.New("name: schwab is built in; give your program another name")
	case c.Name != Schwab && c.Exec == "":
		return errors.New("exec: name the program to run")
	case c.Timeout != "" && c.Deadline() <= 0:
		return fmt.Errorf("timeout: %q is not a time such as 30s or 5m", c.Timeout)
	}
	return cmp.Or(checkURL("api_url", c.APIURL), checkURL("callback_url", c.CallbackURL))
}
