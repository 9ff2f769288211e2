package hubserver_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/descope/virtualwebauthn"

	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/hubserver"
	"github.com/whogoes/whogoes/internal/web"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

const (
	ann, bob   = "ann@example.com", "bob@example.com"
	signInPage = "Who goes there?"
)

func signUp(email, code string) []string {
	return []string{"email", email, "code", code, "password", password, "again", password}
}

func tokenIn(html string) string { return regexp.MustCompile(`[0-9a-f]{64}`).FindString(html) }

func TestSignUpIsClosedByDefault(t *testing.T) {
	s := newSite(t, hubserver.Settings{})
	_, code, _ := strings.Cut(must(s.hub.Invite(t.Context(), ann)), "#")
	s.Refused(s.try("/sign-up", signUp(ann, code)...), "no sign-ups")
	s.Lacks(s.open(&visitor.Visitor{Base: s.url}, "/"), "/sign-up")
}

func TestAnInvitationMakesOneAccountForItsEmail(t *testing.T) {
	s := newSite(t, hubserver.Settings{SignUp: web.Invitation})
	_, replaced, _ := strings.Cut(must(s.hub.Invite(t.Context(), ann)), "#")
	_, code, _ := strings.Cut(must(s.hub.Invite(t.Context(), ann)), "#")
	for _, form := range [][]string{signUp(ann, ""), signUp(ann, replaced), signUp(bob, code)} {
		s.Refused(s.try("/sign-up", form...), "no invitation")
	}
	browser := &visitor.Visitor{Base: s.url}
	must(s.post(browser, "/sign-up", signUp(" Ann@Example.com", code)...))
	s.Refused(s.try("/sign-up", signUp(ann, code)...), "exists already")
	must(s.post(browser, "/settings/delete", "confirm", password))
	s.Refused(s.try("/sign-up", signUp(ann, code)...), "no invitation")
}

func TestAnAccountFromSignUpToDeletion(t *testing.T) {
	s := newSite(t, hubserver.Settings{SignUp: web.Open})
	other, browser := s.newMember(bob, "mac"), &visitor.Visitor{Base: s.url}
	welcome := must(s.post(browser, "/sign-up", signUp(ann, "")...)).HTML
	token, recovery := tokenIn(welcome), regexp.MustCompile(`(\w{5}-){4}\w{5}`).FindString(welcome)
	s.answers(http.StatusOK, "GET /api/senders", hubapi.TokenHeader, token)
	for page, words := range map[string]string{"/": "No gate has joined", "/people": "No rules yet", "/activity": "sign-in", "/settings": ann} {
		s.Has(s.open(browser, page), words)
	}

	if reply := must(s.post(browser, "/settings/token")); reply.Need != "confirm" {
		t.Errorf("a sign-in alone got %+v", reply)
	}
	next := tokenIn(must(s.post(browser, "/settings/token", "confirm", password)).HTML)
	s.answers(http.StatusUnauthorized, "GET /api/senders", hubapi.TokenHeader, token)
	s.answers(http.StatusOK, "GET /api/senders", hubapi.TokenHeader, next)

	const renewed = "another password"
	s.Refused(s.try("/recover", "email", bob, "code", recovery, "password", renewed, "again", renewed), "wrong email or recovery code")
	s.OK(s.try("/recover", "email", ann, "code", recovery, "password", renewed, "again", renewed))
	s.Has(s.open(browser, "/settings"), signInPage)
	for _, email := range []string{ann, "nobody@example.com"} {
		s.Refused(s.try("/sign-in", "email", email, "password", password), "wrong email or password")
	}
	must(s.post(browser, "/sign-in", "email", "ANN@example.com", "password", renewed))

	_, err := s.post(browser, "/settings/delete", "confirm", password)
	s.Refused(err, "wrong password")
	must(s.post(browser, "/settings/delete", "confirm", renewed))
	s.Has(s.open(browser, "/settings"), signInPage)
	s.answers(http.StatusUnauthorized, "GET /api/senders", hubapi.TokenHeader, next)
	s.Has(s.open(other.browser, "/settings"), bob)
	s.Lacks(s.log.String(), password, renewed, token, next, recovery, browser.Key, browser.Cookie.Value, "example.com")
}

func TestAnExportHoldsTheWholeTrailAndNoSecret(t *testing.T) {
	s := newSite(t, hubserver.Settings{})
	m := s.newMember(ann, "mac")
	form := []string{"channel", "imessage", "status", "approved"}
	const people = 1100
	for i := range people {
		form = append(form, "subject", hub.NewID()+strings.Repeat("x", i%2)+"@example.com")
	}
	must(s.post(m.browser, "/people/add", form...))
	s.file(m.gate, hub.Card{Title: "Send a message"})
	_, text := do(must(m.browser.Request(t.Context(), "/settings/export", url.Values{})))
	var export struct {
		Email                                  string
		Rules, Gates, Requests, Devices, Audit []json.RawMessage
	}
	s.OK(json.Unmarshal([]byte(text), &export))
	trail := must(m.Audit(t.Context(), hub.AuditQuery{Limit: 2 * people}))
	if export.Email != ann || len(export.Rules) != people || len(export.Gates)+len(export.Requests)+len(export.Devices) != 3 || len(export.Audit) != len(trail) {
		t.Errorf("%d rules and %d of %d entries in:\n%.2000s", len(export.Rules), len(export.Audit), len(trail), text)
	}
	s.Lacks(text, m.token, m.recovery, m.gateKey, m.browser.Key, "argon2", "_hash\"")
}

func TestThePagesWorkForSeveralGates(t *testing.T) {
	s := newSite(t, hubserver.Settings{})
	m := s.newMember(ann, "mac")
	office := must(m.Join(t.Context(), strings.Repeat("k", 32), "office", hub.Profile{Region: "GB", Channels: []hub.Channel{{ID: "uk", Name: "<b>London</b>", Type: "imessage"}}}))
	must(s.post(m.browser, "/people/add", "channel", "uk", "subject", "07400 123456", "status", "approved"))
	must(s.post(m.browser, "/people/add", "channel", "imessage", "subject", "(202) 555-0100", "status", "denied"))
	s.Has(s.open(m.browser, "/people?channel=uk"), "447400123456", "&lt;b&gt;London")
	s.Has(s.open(m.browser, "/people"), "12025550100")

	first, second := s.file(m.gate, hub.Card{Title: "From the Mac"}), s.file(office, hub.Card{Title: "From the office"})
	door := s.open(m.browser, "/")
	s.Has(door, "From the Mac", "From the office", "<b>office</b>")
	s.Lacks(door, "/door/knocks", "<b>London")
	must(m.browser.Tap(t.Context(), first.URL, "Approve"))
	must(s.post(m.browser, "/settings/confirm-gate", "id", m.gate.Gate().ID))
	must(s.post(m.browser, "/settings/remove-gate", "id", office.Gate().ID))
	if a, b := must(m.Request(t.Context(), first.ID)).Status, must(m.Request(t.Context(), second.ID)).Status; a != hub.Approved || b != hub.Denied {
		t.Errorf("the requests are %s and %s", a, b)
	}
	s.Lacks(s.open(m.browser, "/settings"), "unconfirmed", "office")
}

func TestAPasskeySignsInToItsOwnAccountOnAnyServer(t *testing.T) {
	t.Parallel()
	database := t.TempDir() + "/hub.db"
	s := serve(t, database, hubserver.Settings{})
	second := serve(t, database, hubserver.Settings{})
	party, key := virtualwebauthn.RelyingParty{ID: "localhost", Origin: s.url}, virtualwebauthn.NewCredential(virtualwebauthn.KeyTypeEC2)
	enrol := func(m *member, key virtualwebauthn.Credential) virtualwebauthn.Authenticator {
		options := must(virtualwebauthn.ParseAttestationOptions(string(must(s.post(m.browser, "/settings/add-passkey", "confirm", password)).Options)))
		device := virtualwebauthn.NewAuthenticatorWithOptions(virtualwebauthn.AuthenticatorOptions{UserHandle: []byte(options.UserID)})
		must(s.post(m.browser, "/settings/add-passkey", "attestation", virtualwebauthn.CreateAttestationResponse(party, device, key, *options)))
		return device
	}
	copied := virtualwebauthn.NewCredential(virtualwebauthn.KeyTypeEC2)
	copied.ID = key.ID
	enrol(s.newMember(bob, "mac"), copied)
	device := enrol(s.newMember(ann, "mac"), key)

	assert := func(key virtualwebauthn.Credential) string {
		options := string(must(second.post(&visitor.Visitor{Base: second.url}, "/sign-in/passkey", "email", ann)).Options)
		s.Lacks(options, base64.RawURLEncoding.EncodeToString(key.ID))
		return virtualwebauthn.CreateAssertionResponse(party, device, key, *must(virtualwebauthn.ParseAssertionOptions(options)))
	}
	s.Refused(s.try("/sign-in/passkey", "assertion", assert(copied)), "not one of yours")
	browser, answer := &visitor.Visitor{Base: s.url}, assert(key)
	must(s.post(browser, "/sign-in/passkey", "assertion", answer))
	s.Has(s.open(browser, "/settings"), ann)
	s.Refused(s.try("/sign-in/passkey", "assertion", answer), "used up")
}

func TestOneAddressHasSoManyTriesOnAllServersTogether(t *testing.T) {
	t.Parallel()
	database, settings := t.TempDir()+"/hub.db", hubserver.Settings{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	servers := []*site{serve(t, database, settings), serve(t, database, settings)}
	try := func(i int, from string) int {
		status, _ := servers[i%2].call("POST /sign-in/passkey", "", web.KeyHeader, "", "X-Forwarded-For", from)
		return status
	}
	for i := range 60 {
		if try(i, "2001:db8::1") == http.StatusTooManyRequests {
			t.Fatalf("try %d was refused", i+1)
		}
	}
	if same, other := try(0, "192.0.2.1, 2001:db8::2"), try(0, "192.0.2.1"); same != http.StatusTooManyRequests || other == same {
		t.Errorf("the same household got %d, and another %d", same, other)
	}
}
