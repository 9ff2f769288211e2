// Package address gives every sender, domain and group one spelling.
//
// Parse reads what a person typed and forgives its formatting. FromProvider
// reads what a sender claimed and forgives nothing that could make one sender
// look like another. Whatever Public returns, Parse reads back unchanged.
package address

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Address is a normalised subject of a rule: one sender, a domain or a group.
type Address string

// Kind is the form of an address.
type Kind int

// The forms of an address.
const (
	Odd      Kind = iota // not plainly an address; shown only as an Alias
	Phone                // +12025550100
	Email                // ann@example.com
	Code                 // 262966, or code:12345678 where bare digits would be ambiguous
	Name                 // O2UK: an SMS sender's name
	Business             // urn:biz:…
	Domain               // *@example.com
	Group                // group:chat123
	Alias                // alias:… stands for an address that agents may not see
)

const (
	groupPrefix    = "group:"
	aliasPrefix    = "alias:"
	codePrefix     = "code:"
	businessPrefix = "urn:biz:"
	domainPrefix   = "*@"
	// oddPrefix keeps a sender's claim from posing as a group, domain or alias.
	oddPrefix = "odd:"

	maxPublic    = 64
	maxName      = 11 // the longest sender name that SMS carries
	maxShortCode = 6
	aliasDigits  = 32
)

const (
	digits     = "0123456789"
	hexDigits  = digits + "abcdef"
	lower      = digits + "abcdefghijklmnopqrstuvwxyz"
	alnum      = lower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	localChars = lower + "._+-'=%&#~/"
)

// only reports whether s is not empty and holds nothing but the given bytes.
func only(s, chars string) bool { return s != "" && strings.Trim(s, chars) == "" }

// OfGroup returns the address of the group with a provider's id. The group's
// creator may have chosen that id, so one that could spell words is hashed.
func OfGroup(id string) Address {
	if len(id) > maxPublic-len(groupPrefix) || !only(strings.TrimPrefix(id, "chat"), hexDigits+"ABCDEF-") {
		id = digest(id)
	}
	return Address(groupPrefix + id)
}

// Kind returns the form of a.
func (a Address) Kind() Kind {
	s := string(a)
	switch {
	case strings.HasPrefix(s, oddPrefix):
		return Odd
	case strings.HasPrefix(s, groupPrefix):
		return Group
	case strings.HasPrefix(s, aliasPrefix):
		return Alias
	case strings.HasPrefix(s, domainPrefix):
		return Domain
	case strings.HasPrefix(s, businessPrefix):
		return Business
	case strings.Contains(s, "@"):
		return Email
	case strings.HasPrefix(s, "+"):
		return Phone
	case strings.HasPrefix(s, codePrefix), only(s, digits):
		return Code
	case s != "":
		return Name
	}
	return Odd
}

// Public returns a as agents see it and as rules name it: itself, or an opaque
// alias if its sender could have packed words into it.
func (a Address) Public() Address {
	switch a.Kind() {
	case Group, Alias, Domain:
		return a
	case Odd:
		if a == "" {
			return a
		}
	case Email:
		if local, _, _ := strings.Cut(string(a), "@"); len(a) <= maxPublic && only(local, localChars) {
			return a
		}
	case Name:
		// These stand for the owner and their agents wherever a speaker is named.
		if name := lowerASCII(string(a)); name != "me" && name != "owner" && name != "the owner" && name != "agent" {
			return a
		}
	default:
		return a
	}
	return Address(aliasPrefix + digest(string(a)))
}

// Is reports whether a and b are the same subject, either of them by its alias.
func (a Address) Is(b Address) bool { return a == b || a.Public() == b.Public() }

// Host returns the domain of an Email or a Domain, and otherwise "".
func (a Address) Host() string {
	if k := a.Kind(); k != Email && k != Domain {
		return ""
	}
	return string(a[strings.LastIndexByte(string(a), '@')+1:])
}

// Covering returns the subjects whose rules apply to a, most specific first:
// a itself, then its domain and each parent domain.
func (a Address) Covering() []Address {
	subjects := []Address{a.Public()}
	host := a.Host()
	if a.Kind() == Domain {
		_, host, _ = strings.Cut(host, ".")
	}
	for ; host != ""; _, host, _ = strings.Cut(host, ".") {
		subjects = append(subjects, Address(domainPrefix+host))
	}
	return subjects
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:aliasDigits/2])
}
