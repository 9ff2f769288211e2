package web_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/descope/virtualwebauthn"

	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

type passkey struct {
	party      virtualwebauthn.RelyingParty
	device     virtualwebauthn.Authenticator
	credential virtualwebauthn.Credential
}

func (s *site) newPasskey() passkey {
	return passkey{virtualwebauthn.RelyingParty{ID: "localhost", Origin: s.url}, virtualwebauthn.NewAuthenticator(), virtualwebauthn.NewCredential(virtualwebauthn.KeyTypeEC2)}
}

func (p passkey) attest(options []byte) string {
	return virtualwebauthn.CreateAttestationResponse(p.party, p.device, p.credential, *must(virtualwebauthn.ParseAttestationOptions(string(options))))
}

func (s *site) addPasskey() passkey {
	p := s.newPasskey()
	s.submit(formTo("/settings/add-passkey", "attestation", p.attest(s.submit(formTo("/settings/add-passkey", "confirm", gatetest.Password)).Options)))
	return p
}

// assert returns the passkey's answer to the challenge that a form gets.
func (s *site) assert(p passkey, form visitor.Form) string {
	options := must(virtualwebauthn.ParseAssertionOptions(string(s.submit(form).Options)))
	return virtualwebauthn.CreateAssertionResponse(p.party, p.device, p.credential, *options)
}

func TestAnAssertionApprovesOnlyWhatItWasMadeFor(t *testing.T) {
	s := newSite(t)
	p := s.addPasskey()
	first, second := s.held(s.buy("VTI")), s.held(s.buy("BND"))
	approve := s.form(first.URL, "Approve")
	if reply := s.submit(with(approve, "confirm", gatetest.Password)); reply.Need != "assertion" {
		t.Errorf("where there is a passkey the password must not do, but got %+v", reply)
	}
	s.Refused(s.try(s.form(second.URL, "Approve", "assertion", s.assert(p, approve))), "for something else")
	s.Refused(s.try(with(approve, "assertion", s.assert(p, approve), "grant", "on", "count", "9")), "for something else")
	s.Refused(s.try(with(approve, "assertion", s.assert(p, formTo("/sign-in/passkey")))), "for something else")
	s.Refused(s.try(with(approve, "assertion", "{}")), "cannot be read")

	unverified, otherPort, foreign := p, p, s.newPasskey()
	unverified.device.Options.UserNotVerified, otherPort.party.Origin = true, "http://localhost:1"
	for _, bad := range []passkey{unverified, otherPort, foreign} {
		s.Refused(s.try(with(approve, "assertion", s.assert(bad, approve))), "not one of yours")
	}
	s.wantStatus(first, hub.Pending)

	s.submit(with(approve, "assertion", s.assert(p, approve)))
	s.wantStatus(first, hub.Done)
	s.wantStatus(second, hub.Pending)
	if s.broker.placed() != "VTI" {
		t.Errorf("placed %q", s.broker.placed())
	}
}

func TestAPasskeySignsInOncePerChallenge(t *testing.T) {
	s := newSite(t)
	p := s.addPasskey()
	s.owner = &visitor.Visitor{Base: s.url}
	form := s.form("/", "Sign in with a passkey")
	form = with(form, "assertion", s.assert(p, form))
	s.submit(form)
	s.Refused(s.try(form), "used up")

	challenge := must(virtualwebauthn.ParseAssertionOptions(string(s.submit(formTo("/sign-in/passkey")).Options))).Challenge
	s.Refused(s.try(formTo("/pair", "code", base64.RawURLEncoding.EncodeToString(challenge))), "used up")
	s.submit(s.form("/settings", "Remove"))
	s.Refused(s.try(formTo("/sign-in/passkey")), "no passkey")
}

func TestASignInAloneAddsNoPasskey(t *testing.T) {
	s := newSite(t)
	add := s.form("/settings", "Add a passkey")
	if reply := s.submit(add); reply.Need != "confirm" || reply.Options != nil {
		t.Errorf("got %+v, want only a request for the password", reply)
	}
	s.Refused(s.try(with(add, "confirm", "a wrong guess")), "wrong password")
	options := s.submit(with(add, "confirm", gatetest.Password)).Options
	s.owner = s.paired()
	s.Refused(s.try(with(add, "attestation", s.newPasskey().attest(options))), "for something else")

	_, _, body := s.raw("/settings", nil, func(r *http.Request) { r.Host = "127.0.0.1:" + r.URL.Port() })
	s.Has(body, "Passkeys need an HTTPS name")
}
