package address

import (
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/whogoes/whogoes/internal/fault"
)

//go:generate go run ./gendialing

// plan is how one region dials, as libphonenumber records it. Linking that
// library costs every command more time than the rest of a read, so we link a
// table made from it, and a test holds us to its answers in every region.
type plan struct {
	region    string
	code      string // country calling code
	exit      string // pattern of the prefix that dials abroad
	trunk     string // pattern of the prefix that dials within the country
	transform string // what replaces the trunk prefix, if not nothing
	national  string // pattern of a whole national number
	lengths   uint32 // bit n: a whole national number can have n digits
}

const (
	dialedChars = digits + "+ ()./-"
	minPhone    = 7
	maxPhone    = 20 // a few regions exceed the 15 of E.164
	maxCode     = 24
)

// KnownRegion reports whether numbers can be read in a region, such as "GB".
func KnownRegion(region string) bool { return region != "001" && planOf(region) != nil }

// Misdialed reports whether a is a phone number with too few or too many digits for its country.
func (a Address) Misdialed() bool {
	if a.Kind() != Phone {
		return false
	}
	number := string(a[1:])
	return !slices.ContainsFunc(plans, func(p plan) bool { return strings.HasPrefix(number, p.code) && p.fits(number[len(p.code):]) })
}

func planOf(region string) *plan {
	if i := slices.IndexFunc(plans, func(p plan) bool { return p.region == region }); i >= 0 {
		return &plans[i]
	}
	return nil
}

func looksDialed(s string) bool { return only(s, dialedChars) && strings.ContainsAny(s, digits) }

func ofCode(code string) Address {
	if len(code) <= maxShortCode && code[0] != '0' {
		return Address(code)
	}
	return Address(codePrefix + code)
}

func parseNumber(s, region string) (Address, error) {
	number := strings.Map(func(r rune) rune {
		if r == '+' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, s)
	if rest, ok := strings.CutPrefix(number, "+"); ok && only(rest, digits) {
		if a, _ := international(rest); len(a) > minPhone && len(a) <= maxPhone {
			return a, nil
		}
		return "", fault.Invalid.Errorf("%q is not a whole phone number; after the + come a country code and the full number", s)
	}
	if !only(number, digits) {
		return "", fault.Invalid.Errorf("%q has a + in the middle; give one phone number", s)
	}
	if len(number) <= maxShortCode && number[0] != '0' {
		return Address(number), nil
	}
	if home := planOf(region); home != nil {
		if a, whole := home.dial(number); whole && len(a) > minPhone {
			return a, nil
		}
	}
	// Most of the world dials abroad with 00, and writes its numbers so for everyone.
	if rest, ok := strings.CutPrefix(number, "00"); ok {
		if a, whole := international(rest); whole && len(a) > minPhone {
			return a, nil
		}
	}
	return "", fault.Invalid.Errorf("%q is ambiguous: it is not a whole phone number in region %s. Write it with + and its country code, or change the region with `whogoes init --region`", s, region)
}

// international reads digits that begin with a country code, and reports
// whether they are as many as that country's numbers have.
func international(number string) (Address, bool) {
	// The table lists the main region of a shared code first.
	i := slices.IndexFunc(plans, func(p plan) bool { return strings.HasPrefix(number, p.code) })
	if i < 0 {
		return "", false
	}
	return plans[i].finish(number[len(plans[i].code):])
}

// dial reads digits as a phone in the plan's region would.
func (p *plan) dial(number string) (Address, bool) {
	if exit := pattern(`^(?:` + p.exit + `)`).FindString(number); exit != "" && !strings.HasPrefix(number[len(exit):], "0") {
		return international(number[len(exit):])
	}
	if rest, ok := strings.CutPrefix(number, p.code); ok {
		if rest = p.withoutTrunk(rest); p.tooLong(number) || !p.isNational(number) && p.isNational(rest) {
			number = rest
		}
	}
	return p.finish(number)
}

func (p *plan) finish(national string) (Address, bool) {
	// Repeated, so that even a nonsense number reads back as itself.
	for range maxPhone {
		bare := p.withoutTrunk(national)
		if bare == national || !p.fits(bare) {
			break
		}
		national = bare
	}
	return Address("+" + p.code + national), p.fits(national)
}

func (p *plan) withoutTrunk(number string) string {
	if p.trunk == "" {
		return number
	}
	trunk := pattern(`^(?:` + p.trunk + `)`)
	match := trunk.FindStringSubmatchIndex(number)
	if match == nil {
		return number
	}
	bare := number[match[1]:]
	if p.transform != "" && match[len(match)-1] >= 0 {
		bare = string(trunk.ExpandString(nil, p.transform, number, match)) + bare
	}
	if p.isNational(number) && !p.isNational(bare) {
		return number
	}
	return bare
}

func (p *plan) isNational(number string) bool {
	return pattern(`^(?:` + p.national + `)$`).MatchString(number)
}

func (p *plan) fits(national string) bool { return p.lengths>>len(national)&1 == 1 }

func (p *plan) tooLong(national string) bool { return len(national) >= bits.Len32(p.lengths) }

var patterns sync.Map

func pattern(source string) *regexp.Regexp {
	compiled, ok := patterns.Load(source)
	if !ok {
		compiled, _ = patterns.LoadOrStore(source, regexp.MustCompile(source))
	}
	return compiled.(*regexp.Regexp)
}
