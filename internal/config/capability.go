package config

import "fmt"

// Capability is something that agents may ask to have done.
type Capability struct {
	Name string `json:"name"`
}

func (c Capability) name() string { return c.Name }

func (c Capability) validate() error {
	if err := checkName(c.Name); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	return nil
}
