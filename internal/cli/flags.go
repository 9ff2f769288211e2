package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/fault"
)

// addressList is a flag that takes addresses by repeating it or with commas,
// and leaves the comma in `"Lee, Ann" <ann@example.com>` alone.
type addressList []string

func (l *addressList) String() string { return strings.Join(*l, ", ") }

func (l *addressList) Type() string { return "addresses" }

func (l *addressList) Set(value string) error {
	quoted := false
	for _, item := range strings.FieldsFunc(value, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ',' || r == ';')
	}) {
		if item = strings.TrimSpace(item); item != "" {
			*l = append(*l, item)
		}
	}
	return nil
}

// pathFlag is a path made absolute, since the service runs in another folder.
type pathFlag string

func (p *pathFlag) String() string { return string(*p) }

func (p *pathFlag) Type() string { return "path" }

func (p *pathFlag) Set(value string) (err error) {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		// The shell leaves it alone in quotes and after an equals sign.
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		value = filepath.Join(home, rest)
	}
	if value != "" {
		value, err = filepath.Abs(value)
	}
	*p = pathFlag(value)
	return err
}

// given returns a flag's value if it was on the command line, and otherwise nil.
func given[T any](cmd *cobra.Command, name string, value T) *T {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return &value
}

// oneNumberApart catches `allow 202 555 0100`, whose pieces could pass for short codes.
func oneNumberApart(subjects []string) error {
	for _, subject := range subjects {
		if len(subjects) > 1 && len(subject) <= 4 && strings.Trim(subject, "+()0123456789") == "" {
			return fault.Invalid.Errorf("%q looks like a piece of a phone number; put a number with spaces in quotes", subject)
		}
	}
	return nil
}
