package mail

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// Authority is whose verdicts a mailbox believes: one of the providers below,
// or the authserv-id of the owner's own server. The empty one believes nobody.
type Authority string

// The providers, each of which has its own way of recording a verdict.
const (
	Gmail     Authority = "gmail"
	Microsoft Authority = "microsoft"
	ICloud    Authority = "icloud"
	Fastmail  Authority = "fastmail"
)

// Exchange removes this field from mail that comes from outside.
const exchangeAuthField = "X-MS-Exchange-Organization-AuthAs"

// The reasons to doubt a message, as the owner reads them.
const (
	DoubtNoAuthor  = "it does not name exactly one sender"
	DoubtNoVerdict = "your provider recorded no check of its sender"
	DoubtDamaged   = "your provider's check of its sender cannot be read safely"
	DoubtDMARC     = "it failed the DMARC check for its sender's domain"
	DoubtOther     = "your provider checked a different sender from the one it names"
	DoubtSPF       = "it came from a server that its sender's domain disowns"
	DoubtSignature = "the signature of its sender's domain does not match it"
	DoubtUnaligned = "nothing ties it to its sender's domain"
)

// Verdict is how far to believe a message's From, and if not fully, why.
type Verdict struct {
	Trust channel.Trust
	Doubt string
}

func verified() Verdict { return Verdict{Trust: channel.Verified} }

// Verdict judges the author by what the receiving provider recorded. If its
// Doubt is DoubtNoVerdict, VerifyDKIM may still be able to tell.
func (h Header) Verdict(by Authority) Verdict {
	author := h.Author()
	if author.Kind() != address.Email {
		return Verdict{channel.Failed, DoubtNoAuthor}
	}
	checks, damaged := h.trustedChecks(by)
	if damaged {
		return Verdict{channel.Failed, DoubtDamaged}
	}
	v := judge(author, checks)
	if v.Trust == channel.Unverified && by == Microsoft {
		if as := h.values(exchangeAuthField); len(as) == 1 && strings.EqualFold(strings.TrimSpace(as[0]), "Internal") {
			return verified()
		}
	}
	return v
}

// trustedChecks reads the provider's block of results. It is the topmost, and it
// ends where the provider's format ends, since the sender's own fields may follow at once.
func (h Header) trustedChecks(by Authority) (checks []check, damaged bool) {
	top := slices.IndexFunc(h, func(f Field) bool { return f.is(resultsField) })
	if top < 0 {
		return nil, false
	}
	for _, f := range h[top:] {
		if f.is("Received") {
			break
		}
		if !f.is(resultsField) {
			continue
		}
		r := parseResults(f.Value)
		if !by.wrote(r.id) {
			break
		}
		if r.damaged {
			return nil, true
		}
		before := len(checks)
		for _, c := range r.checks {
			if c.decisive() && by.speaksFor(r.id, c, checks[:before]) {
				checks = append(checks, c)
			}
		}
		if by == Gmail || by == Microsoft || by == Fastmail && len(checks) > 0 || by == ICloud && r.id == "spf.icloud.com" {
			break
		}
	}
	return checks, false
}

func (by Authority) wrote(id string) bool {
	switch by {
	case Gmail:
		return id == "mx.google.com"
	case Microsoft:
		return id == "" || id == "mx.microsoft.com"
	case ICloud:
		return strings.HasSuffix(id, ".icloud.com")
	case Fastmail:
		return strings.HasSuffix(id, ".messagingengine.com")
	}
	return id != "" && id == lowerASCII([]byte(by))
}

// speaksFor keeps a lower field from adding to a method that a higher one has reported.
func (by Authority) speaksFor(id string, c check, above []check) bool {
	if by == ICloud {
		return strings.HasPrefix(id, c.method) // dmarc., spf. and, once per signature, dkim-verifier.
	}
	return c.method == "dmarc" || !slices.ContainsFunc(above, func(a check) bool { return a.method == c.method })
}

func judge(author address.Address, checks []check) Verdict {
	if len(checks) == 0 {
		return Verdict{channel.Unverified, DoubtNoVerdict}
	}
	var dmarc string
	var passed bool
	v := Verdict{channel.Unverified, DoubtUnaligned}
	for _, c := range checks {
		switch c.method {
		case "dmarc":
			if c.result == "fail" || dmarc != "" && dmarc != c.result {
				return Verdict{channel.Failed, DoubtDMARC}
			}
			dmarc = c.result
			if from := c.properties["header.from"]; from != "" && (dmarc == "pass" || dmarc == "bestguesspass") {
				if !aligned(author, from) {
					return Verdict{channel.Failed, DoubtOther}
				}
				passed = true
			}
		case "dkim", "spf":
			identity, doubt := c.properties["smtp.mailfrom"], DoubtSPF
			if c.method == "dkim" {
				if identity, doubt = c.properties["header.d"], DoubtSignature; identity == "" {
					identity = c.properties["header.i"]
				}
			}
			if aligned(author, identity) {
				passed = passed || c.result == "pass"
				if c.result == "fail" {
					v = Verdict{channel.Failed, doubt}
				}
			}
		}
	}
	if passed {
		return verified()
	}
	return v
}

// aligned reports whether a domain, or an address's domain, vouches for the author's (RFC 7489, relaxed).
func aligned(author address.Address, identity string) bool {
	host := author.Host()
	other := address.FromProvider("x@"+identity[strings.LastIndexByte(identity, '@')+1:], "").Host()
	if other == host {
		return true
	}
	ours, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		return false
	}
	// Under a shared host such as onmicrosoft.com, neighbours are strangers.
	return other == ours || strings.HasSuffix(other, "."+ours) && !author.Shared()
}
