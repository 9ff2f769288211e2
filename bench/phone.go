package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/descope/virtualwebauthn"

	"github.com/whogoes/whogoes/internal/web/visitor"
)

// phone is the owner's paired browser, with a passkey.
type phone struct {
	visitor.Visitor
	party      virtualwebauthn.RelyingParty
	device     virtualwebauthn.Authenticator
	credential virtualwebauthn.Credential
}

func pairPhone(ctx context.Context, g gate) (*phone, error) {
	var pairing struct{ URL string }
	out, err := g.asOwner("pair")
	if err = errors.Join(err, json.Unmarshal(out, &pairing)); err != nil {
		return nil, err
	}
	base, _, _ := strings.Cut(pairing.URL, "/pair")
	p := &phone{visitor.Visitor{Base: base}, virtualwebauthn.RelyingParty{ID: "localhost", Origin: base},
		virtualwebauthn.NewAuthenticator(), virtualwebauthn.NewCredential(virtualwebauthn.KeyTypeEC2)}
	if err := p.Pair(ctx, pairing.URL); err != nil {
		return nil, err
	}
	form := visitor.Form{Action: "/settings/add-passkey", Values: url.Values{"confirm": {password}}}
	reply, err := p.Submit(ctx, form)
	if err != nil {
		return nil, err
	}
	options, err := virtualwebauthn.ParseAttestationOptions(string(reply.Options))
	if err != nil {
		return nil, err
	}
	form.Values = url.Values{"attestation": {virtualwebauthn.CreateAttestationResponse(p.party, p.device, p.credential, *options)}}
	_, err = p.Submit(ctx, form)
	return p, err
}

// sign opens a card, and returns its approval with the passkey's assertion, not yet sent.
func (p *phone) sign(ctx context.Context, link string) (form visitor.Form, _ error) {
	page, err := p.Open(ctx, link)
	if err != nil {
		return form, err
	}
	if form, err = visitor.FormOf(page, "Approve"); err != nil {
		return form, err
	}
	reply, err := p.Submit(ctx, form)
	if err != nil {
		return form, err
	}
	options, err := virtualwebauthn.ParseAssertionOptions(string(reply.Options))
	if err == nil {
		form.Values.Set("assertion", virtualwebauthn.CreateAssertionResponse(p.party, p.device, p.credential, *options))
	}
	return form, err
}
