// Package contacts reads names from the Contacts databases of macOS, on any OS.
//
// Names are for display only: nothing may be decided by one. Each is a single
// line of at most 64 visible characters. Nothing is cached or written.
package contacts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/whogoes/whogoes/internal/address"
)

const maxName = 64

// Book is the owner's Contacts.
type Book struct {
	// Dir is the AddressBook folder. Empty means the one that macOS uses.
	Dir string
	// Region is where numbers without a country code belong.
	Region string
}

// Card is one address of a person or an organisation.
type Card struct {
	Name    string
	Address address.Address
}

// Names returns the names of those addresses that have one. If several cards
// share an address, the first name in the alphabet is given.
func (b Book) Names(ctx context.Context, addresses []address.Address) (map[address.Address]string, error) {
	wanted := map[address.Address][]address.Address{}
	hints := map[string]bool{}
	hasAlias := slices.ContainsFunc(addresses, func(a address.Address) bool { return a.Kind() == address.Alias })
	for _, a := range addresses {
		wanted[a.Public()] = append(wanted[a.Public()], a)
		hints[hint(string(a))] = true
	}
	names := map[address.Address]string{}
	// Parsing is slow, so hints rule most entries out first. An alias gives none, and stands for an email.
	likely := func(typed string) bool { return hints[hint(typed)] || hasAlias && strings.Contains(typed, "@") }
	err := b.each(ctx, likely, func(e entry) {
		card, ok := b.card(e)
		if !ok {
			return
		}
		for _, a := range wanted[card.Address.Public()] {
			if old, ok := names[a]; !ok || card.Name < old {
				names[a] = card.Name
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// Find returns, by name, the cards whose names, nickname or organisation hold
// every word of the query, as Fold has them.
func (b Book) Find(ctx context.Context, query string) ([]Card, error) {
	words := strings.Fields(Fold(query))
	var cards []Card
	err := b.each(ctx, func(string) bool { return true }, func(e entry) {
		known := Fold(e.person + " " + e.nickname + " " + e.organization)
		if slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(known, w) }) {
			return
		}
		if card, ok := b.card(e); ok {
			cards = append(cards, card)
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(cards, func(x, y Card) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Address, y.Address))
	})
	return slices.Compact(cards), nil
}

func (b Book) card(e entry) (Card, bool) {
	a, err := address.Parse(e.typed, b.Region)
	name := cmp.Or(clean(e.person), clean(e.nickname), clean(e.organization))
	return Card{name, a}, err == nil && name != "" && a.Kind() != address.Domain && a.Kind() != address.Group && a.Kind() != address.Alias
}

// hint is the same for every spelling of an address: the last three digits of a
// number, or the last three letters and digits before the @ of an email.
func hint(typed string) string {
	if at := strings.LastIndexByte(typed, '@'); at >= 0 {
		local := typed[:at]
		local = local[strings.LastIndexAny(local, "<: ")+1:]
		local = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, norm.NFKC.String(local))
		return local[max(0, len(local)-3):]
	}
	var digits [3]byte
	for _, r := range typed {
		if zero, ok := zeroOf(r); ok {
			digits = [3]byte{digits[1], digits[2], byte('0' + r - zero)}
		}
	}
	return string(digits[:])
}

// zeroOf knows the digits that address.Parse does.
func zeroOf(r rune) (rune, bool) {
	for _, zero := range [...]rune{'0', '０', '٠', '۰'} {
		if r >= zero && r <= zero+9 {
			return zero, true
		}
	}
	return 0, false
}

// Fold makes names equal that differ only in case, accents, spacing or the curl of an apostrophe.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(address.PlainQuotes(visible(name))))
}

// visible makes one line of s, without control and direction marks.
func visible(s string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsGraphic(r), r == '\u200C', r == '\u200D': // Persian and emoji need the joiners
			return r
		}
		return -1
	}, norm.NFC.String(s))), " ")
}

func clean(name string) string {
	name = visible(name)
	if runes := []rune(name); len(runes) > maxName {
		return string(runes[:maxName-1]) + "…"
	}
	return name
}
