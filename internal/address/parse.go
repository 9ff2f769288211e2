package address

import (
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"github.com/whogoes/whogoes/internal/fault"
)

const maxTyped = 512

// Parse reads a subject as a person typed or pasted it. Numbers without a
// country code belong to region, a two-letter code such as "US".
func Parse(typed, region string) (Address, error) {
	if len(typed) > maxTyped {
		return "", fault.Invalid.Errorf("that address is longer than %d bytes", maxTyped)
	}
	s := unwrap(PlainQuotes(visible(typed)))
	folded := lowerASCII(s)
	switch {
	case s == "":
		return "", fault.Invalid.Errorf("an address is needed, such as +12025550100 or ann@example.com")
	case strings.HasPrefix(folded, groupPrefix):
		if id := strings.TrimSpace(s[len(groupPrefix):]); id != "" {
			// A whole chat GUID names its group in the last field; the service before it changes.
			return OfGroup(id[strings.LastIndexByte(id, ';')+1:]), nil
		}
	case strings.HasPrefix(folded, aliasPrefix):
		if id := folded[len(aliasPrefix):]; len(id) == aliasDigits && only(id, hexDigits) {
			return Address(folded), nil
		}
	case strings.HasPrefix(folded, codePrefix):
		if code := folded[len(codePrefix):]; only(code, digits) && len(code) <= maxCode {
			return ofCode(code), nil
		}
	case isBusiness(folded):
		return Address(folded), nil
	case strings.Contains(s, "@"):
		return parseMail(folded)
	case looksDialed(s):
		return parseNumber(s, region)
	case isName(s):
		return Address(s), nil
	}
	return "", fault.Invalid.Errorf("%q is not one phone number, email address, short code, *@domain or group:ID; to find someone by name, use `whogoes resolve NAME`", s)
}

// FromProvider normalises an address as a provider recorded it. It never fails
// and never returns a domain, group or alias: what it cannot place is Odd.
func FromProvider(claimed, region string) Address {
	folded := lowerASCII(claimed)
	switch {
	case claimed == "":
		return ""
	case isBusiness(folded):
		return Address(folded)
	case strings.Contains(claimed, "@"):
		local, host, _ := strings.Cut(folded, "@")
		// Punycode alone maps no look-alike onto an ASCII letter.
		if host, err := idna.Punycode.ToASCII(host); err == nil && isLocalPart(local) && isHost(host) && strings.Contains(host, ".") {
			return Address(local + "@" + host)
		}
	case only(claimed, dialedChars) && looksDialed(claimed):
		if a, err := parseNumber(claimed, region); err == nil {
			return a
		}
		if only(claimed, digits) && len(claimed) <= maxCode {
			return ofCode(claimed)
		}
	case isName(claimed):
		return Address(claimed)
	}
	return Address(oddPrefix + claimed)
}

// visible drops the direction marks that Contacts pastes, and folds the wide
// digits, odd spaces and dashes that other programs add.
func visible(s string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Pd, r), r == '−':
			return '-'
		case r >= '٠' && r <= '٩':
			return '0' + r - '٠'
		case r >= '۰' && r <= '۹':
			return '0' + r - '۰'
		}
		return r
	}, norm.NFKC.String(s)))
}

// unwrap takes the address out of `Ann <ann@example.com>`, quotes or a URL.
func unwrap(s string) string {
	s = strings.TrimSpace(strings.TrimRight(s, ",;"))
	if len(s) > 2 && s[0] == '\'' && s[len(s)-1] == '\'' {
		s = s[1 : len(s)-1]
	}
	if strings.HasPrefix(s, `"`) {
		if name, rest, ok := strings.Cut(s[1:], `"`); ok && rest == "" {
			s = name
		} else if ok && strings.HasPrefix(strings.TrimSpace(rest), "<") {
			s = rest
		}
	}
	if name, rest, ok := strings.Cut(s, "<"); ok && strings.HasSuffix(rest, ">") {
		// An unquoted address before the brackets may be a second recipient.
		inner := strings.TrimSuffix(rest, ">")
		if !strings.Contains(name, "@") || strings.EqualFold(strings.TrimSpace(name), inner) {
			s = inner
		}
	}
	s = strings.TrimSpace(s)
	scheme, rest, _ := strings.Cut(s, ":")
	switch lowerASCII(scheme) {
	case "tel", "sms", "imessage", "mailto":
		rest, _, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "?")
		if plain, err := url.PathUnescape(rest); err == nil && rest != "" {
			return strings.TrimSpace(plain)
		}
	}
	return s
}

func parseMail(s string) (Address, error) {
	local, host, _ := strings.Cut(s, "@")
	var err error
	if host = strings.TrimSuffix(host, "."); !isHost(host) {
		host, err = idna.Lookup.ToASCII(host)
	}
	switch {
	case err != nil || !isHost(host):
	case local == "*" || local == "":
		return Address(domainPrefix + host), nil
	case !isLocalPart(local):
	case !strings.Contains(host, "."):
		return "", fault.Invalid.Errorf("%q has no full domain after the @, such as example.com", s)
	default:
		return Address(local + "@" + host), nil
	}
	return "", fault.Invalid.Errorf("%q is not one email address; write it as ann@example.com, or *@example.com for a whole domain", s)
}

func isLocalPart(s string) bool {
	return s != "" && s != "*" && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(` "(),:;<>[\]`, r)
	})
}

func isHost(s string) bool {
	for label := range strings.SplitSeq(s, ".") {
		if !only(label, lower+"-") {
			return false
		}
	}
	return true
}

func isBusiness(s string) bool {
	id, ok := strings.CutPrefix(s, businessPrefix)
	return ok && len(s) <= maxPublic && only(id, hexDigits+"-")
}

func isName(s string) bool {
	return len(s) <= maxName && only(s, alnum+" .&_-") && !only(s, dialedChars+"&_") && strings.TrimSpace(s) == s
}

// lowerASCII leaves other scripts alone: Unicode folding maps the Kelvin sign onto k.
func lowerASCII(s string) string {
	b := []byte(s)
	for i, c := range b {
		if c >= 'A' && c <= 'Z' {
			b[i] = c + 'a' - 'A'
		}
	}
	return string(b)
}

// PlainQuotes straightens the quotation marks and apostrophes that phones and
// word processors curl.
func PlainQuotes(s string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '‘', '’', 'ʼ':
			return '\''
		case '“', '”', '„':
			return '"'
		}
		return r
	}, s)
}
