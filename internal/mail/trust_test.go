package mail_test

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-msgauth/dkim"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/mail"
)

func TestAuthor(t *testing.T) {
	for from, want := range map[string]address.Address{
		"Ann <ANN@Example.org>":                     "ann@example.org",
		"ann@example.org (Ann)":                     "ann@example.org",
		"Doe, Ann <ann@example.org>":                "ann@example.org",
		"ann@example.org <ann@example.org>":         "ann@example.org",
		"=?x?q?=FF?= \xff <ann@example.org>":        "ann@example.org",
		`"Ann <ann@example.org>" <eve@example.net>`: "eve@example.net",
		"(<ann@example.org>) eve@example.net":       "eve@example.net",
		"<ann@example.org> <eve@example.net>":       "",
		"ann@example.org <eve@example.net>":         "",
		"ann@example.org, eve@example.net":          "",
		"ann@example.org\nfrom : eve@example.net":   "",
		"+12025550100":                              "",
	} {
		if got := header("From: " + from).Author(); got != want {
			t.Errorf("%s: got %q, want %q", from, got, want)
		}
	}
}

func TestAnUnreadableRecipientIsKept(t *testing.T) {
	got := header("To: ann@example.org, \"eve@example.net\nCc: Ann <ann@example.org>\nBcc: bo@example.org").Recipients()
	if len(got) != 3 || got[1].Kind() != address.Odd || got[2] != "bo@example.org" {
		t.Errorf("got %q", got)
	}
}

const (
	ar        = "Authentication-Results: "
	dmarcPass = "dmarc=pass header.from=example.org"
	fastmail  = ar + "phl-mx-07.messagingengine.com; "
)

var verdicts = []struct {
	by     mail.Authority
	fields string
	doubt  string
}{
	{mail.Gmail, ar + "mx.google.com;\n dkim=pass header.i=@example.org header.b=\"a/b=\";\n spf=pass (a; (b) c) smtp.mailfrom=x=y@example.org;\n dmarc=pass (p=NONE) header.from=example.org", ""},
	{mail.Gmail, ar + "mx.google.com; dkim=pass header.i=@mail.example.org", ""},
	{mail.Gmail, ar + "mx.google.com; spf = pass smtp.mailfrom=ann@EXAMPLE.org", ""},
	{mail.Gmail, ar + "mx.google.com; spf=pass smtp.helo=example.org", mail.DoubtUnaligned},
	{mail.Gmail, ar + "mx.google.com; spf=pass smtp.mailfrom= smtp.helo=x@example.org", mail.DoubtUnaligned},
	{mail.Gmail, ar + "mx.google.com; dkim=pass header.i=@example-org.20230601.gappssmtp.com", mail.DoubtUnaligned},
	{mail.Gmail, ar + "mx.google.com; dkim=pass header.d=notexample.org; dkim=neutral header.d=example.org", mail.DoubtUnaligned},
	{mail.Gmail, ar + `mx.google.com; spf=pass smtp.mailfrom="a@example.org; ` + dmarcPass + ` "@example.net`, mail.DoubtUnaligned},
	{mail.Gmail, ar + `mx.google.com; spf=pass (of "x); ` + dmarcPass + ` (y"@example.net) smtp.mailfrom=example.net`, mail.DoubtDamaged},
	{mail.Gmail, ar + "mx.google.com; spf=pass smtp.mailfrom=example.net smtp.mailfrom=example.org", mail.DoubtDamaged},
	{mail.Gmail, ar + "mx.google.com; dmarc=fail header.from=example.org\n" + ar + "mx.google.com; " + dmarcPass, mail.DoubtDMARC},
	{mail.Gmail, ar + "mx.google.com; spf=none\n" + ar + "mx.google.com; " + dmarcPass, mail.DoubtUnaligned},
	{mail.Gmail, ar + "mx.google.com; " + dmarcPass + "; dmarc=none", mail.DoubtDMARC},
	{mail.Gmail, ar + "mx.google.com; dmarc=pass header.from=example.net", mail.DoubtOther},
	{mail.Gmail, ar + "mx.google.com; spf=fail smtp.mailfrom=ann@example.org", mail.DoubtSPF},
	{mail.Gmail, ar + "mx.google.com; dkim=fail header.i=@example.org", mail.DoubtSignature},
	{mail.Gmail, ar + "mx.example.net; " + dmarcPass, mail.DoubtNoVerdict},
	{mail.Gmail, "X-MS-Exchange-Organization-AuthAs: Internal", mail.DoubtNoVerdict},
	{mail.Gmail, ar + "mx.google.com; " + dmarcPass + "\nFrom: eve@example.org", mail.DoubtNoAuthor},
	{mail.Microsoft, ar + "spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=example.net; example.com; dkim=none header.d=none;example.com; dmarc=bestguesspass action=none header.from=example.org;compauth=pass reason=109", ""},
	{mail.Microsoft, ar + "mx.microsoft.com 1; spf=pass smtp.mailfrom=example.org", ""},
	{mail.Microsoft, ar + "spf=none smtp.mailfrom=example.org; compauth=pass reason=116", mail.DoubtUnaligned},
	{mail.Microsoft, "Authentication-Results-Original: " + dmarcPass, mail.DoubtNoVerdict},
	{mail.Microsoft, ar + "dkim=none header.d=none;dmarc=none header.from=example.org;\nX-MS-Exchange-Organization-AuthAs: Internal", ""},
	{mail.Microsoft, ar + "dmarc=fail\nX-MS-Exchange-Organization-AuthAs: Internal", mail.DoubtDMARC},
	{mail.Microsoft, "X-MS-Exchange-Organization-AuthAs: Internal\nX-MS-Exchange-Organization-AuthAs: Anonymous", mail.DoubtNoVerdict},
	{mail.ICloud, ar + "bimi.icloud.com; bimi=none\nX-ARC-Info: none\n" + ar + "dmarc.icloud.com; " + dmarcPass, ""},
	{mail.ICloud, ar + "dkim-verifier.icloud.com; dkim=pass header.d=example.net\n" + ar + "dkim-verifier.icloud.com; dkim=pass header.d=example.org", ""},
	{mail.ICloud, ar + "spf.icloud.com; spf=none\n" + ar + "dmarc.icloud.com; " + dmarcPass, mail.DoubtUnaligned},
	{mail.Fastmail, fastmail + "x-ptr=pass\n" + fastmail + "bimi=none\n" + fastmail + "arc=none\n" + fastmail + dmarcPass, ""},
	{mail.Fastmail, fastmail + "spf=none\n" + fastmail + dmarcPass, mail.DoubtUnaligned},
	{mail.Fastmail, ar + "dmarc.icloud.com; " + dmarcPass, mail.DoubtNoVerdict},
	{"MX.example.com", ar + "mx.example.com; spf=none\n" + ar + "mx.example.com; dkim=pass header.d=example.org", ""},
	{"mx.example.com", ar + "mx.example.com; dkim=none\n" + ar + "mx.example.com; dkim=pass header.d=example.org", mail.DoubtUnaligned},
	{"mx.example.com", ar + "mx.example.com; spf=none\nReceived: by x\n" + ar + "mx.example.com; " + dmarcPass, mail.DoubtUnaligned},
	{"", ar + dmarcPass, mail.DoubtNoVerdict},
}

func verdictFor(doubt string) mail.Verdict {
	switch doubt {
	case "":
		return mail.Verdict{Trust: channel.Verified}
	case mail.DoubtUnaligned, mail.DoubtNoVerdict, mail.DoubtNoDNS:
		return mail.Verdict{Trust: channel.Unverified, Doubt: doubt}
	}
	return mail.Verdict{Trust: channel.Failed, Doubt: doubt}
}

func TestVerdict(t *testing.T) {
	for _, c := range verdicts {
		h := header("Received: by mx\n" + c.fields + "\nSubject: =?x?\x00(\"\nnot a field\nFrom: ann@example.org\n")
		narrowed := slices.DeleteFunc(slices.Clone(h), func(f mail.Field) bool { return !slices.Contains(mail.EnvelopeFields(), f.Name) })
		if got := h.Verdict(c.by); got != verdictFor(c.doubt) || narrowed.Verdict(c.by) != got {
			t.Errorf("%s\n got %+v, want %q", c.fields, got, c.doubt)
		}
	}
}

func TestNeighboursDoNotVouch(t *testing.T) {
	for _, suffix := range []string{"co.uk", "onmicrosoft.com"} {
		h := header(ar + "mx.google.com; dkim=pass header.d=other." + suffix + "\nFrom: ann@example." + suffix)
		if h.Verdict(mail.Gmail).Trust == channel.Verified {
			t.Errorf("a neighbour under %s vouched", suffix)
		}
	}
}

// A sender chooses the address that a provider echoes, and every field below the provider's.
func FuzzSenderCannotEarnAPass(f *testing.F) {
	for _, c := range verdicts {
		f.Add(strings.TrimPrefix(c.fields, ar))
	}
	f.Add("x); " + dmarcPass + " (y")
	f.Fuzz(func(t *testing.T, chosen string) {
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(chosen) + `"@example.net`
		from := mail.Field{Name: "From", Value: "ann@example.org"}
		theirs := mail.Field{Name: "Authentication-Results", Value: chosen}
		ours := mail.Field{Name: theirs.Name, Value: "mx.google.com; spf=pass (domain of " + quoted + " allows it) smtp.mailfrom=" + quoted}
		if (mail.Header{ours, theirs, from}).Verdict(mail.Gmail).Trust == channel.Verified {
			t.Errorf("%q passed", chosen)
		}
		if v := (mail.Header{theirs, from}).Verdict(mail.Microsoft); v.Trust == channel.Verified && !strings.Contains(strings.ToLower(strings.ReplaceAll(chosen, `"`, "")), "pass") {
			t.Errorf("%q passed with no pass in it", chosen)
		}
		from.Value = strings.TrimSuffix(quoted, "@example.net") + " <eve@example.net>"
		if got := (mail.Header{from}).Author(); got != "eve@example.net" {
			t.Errorf("the name %q made the author %q", chosen, got)
		}
	})
}

func TestVerifyDKIM(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	sign := func(domain, selector string) string {
		var b strings.Builder
		if err := dkim.Sign(&b, strings.NewReader(original), &dkim.SignOptions{Domain: domain, Selector: selector, Signer: key}); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	lookup := func(_ context.Context, name string) ([]string, error) {
		switch name {
		case "s._domainkey.example.org":
			return []string{"v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(key.Public().(ed25519.PublicKey))}, nil
		case "slow._domainkey.example.org":
			return nil, &net.DNSError{IsTimeout: true, IsTemporary: true}
		case "old._domainkey.example.org":
		default:
			t.Errorf("looked up %s", name)
		}
		return nil, &net.DNSError{IsNotFound: true}
	}
	good := sign("example.org", "s")
	for raw, doubt := range map[string]string{
		good:                              "",
		original:                          mail.DoubtUnaligned,
		sign("example.net", "s"):          mail.DoubtUnaligned,
		sign("example.org", "old"):        mail.DoubtUnaligned,
		sign("example.org", "slow"):       mail.DoubtNoDNS,
		good + "more\r\n":                 mail.DoubtSignature,
		"From: bo@example.org\r\n" + good: mail.DoubtNoAuthor,
		"Subject: added later\r\n" + good: mail.DoubtSignature,
		strings.Replace(good, "a=ed", "l=5; a=ed", 1): mail.DoubtSignature,
	} {
		if got := must(mail.VerifyDKIM(t.Context(), strings.NewReader(raw), lookup)); got != verdictFor(doubt) {
			t.Errorf("%s\n got %+v, want %q", raw, got, doubt)
		}
	}
	if !header(good).SignedByAuthor() || header(sign("example.net", "s")).SignedByAuthor() {
		t.Error("SignedByAuthor is wrong")
	}
}
