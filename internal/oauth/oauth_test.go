package oauth_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/oauth"
	"github.com/whogoes/whogoes/internal/provider/providertest"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/testenv"
)

var app = oauth.App{ClientID: "id", ClientSecret: "hush"}

// issuer enforces PKCE, and takes only its newest refresh token.
type issuer struct {
	provider oauth.Provider
	dir      string
	clock    *providertest.Clock

	mu                  sync.Mutex
	challenge, refresh  string
	calls, outageStatus int
	keepsToken          bool
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{dir: t.TempDir(), clock: providertest.NewClock(), refresh: "hush0"}
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	i.provider = oauth.Provider{
		Name: "Acme", AuthURL: server.URL + "/auth", TokenURL: server.URL + "/token", Scopes: []string{"read", "send"},
		Renew: "log in again", Hints: map[string]string{"invalid_grant": "mind the seven days"},
	}
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if r.URL.Path == "/auth" {
		i.challenge = r.FormValue("code_challenge")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c%40&state="+r.FormValue("state"), http.StatusFound)
		return
	}
	i.calls++
	w.Header().Set("Content-Type", "application/json")
	switch {
	case i.outageStatus != 0:
		w.WriteHeader(i.outageStatus)
	case r.FormValue("refresh_token") != i.refresh && (r.FormValue("code") != "c@" || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != i.challenge):
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":"invalid_grant","error_description":%q}`, r.FormValue("refresh_token"))
	case i.keepsToken:
		fmt.Fprintf(w, `{"access_token":"a%d","expires_in":3600}`, i.calls)
	default:
		i.refresh = fmt.Sprint("hush", i.calls)
		fmt.Fprintf(w, `{"access_token":"a%d","expires_in":3600,"refresh_token":%q,"scope":"read"}`, i.calls, i.refresh)
	}
}

// source shares only the folder with the others, as another process would.
func (i *issuer) source() *oauth.Source {
	return &oauth.Source{Provider: i.provider, Secrets: secret.OpenPlain(i.dir), Name: "login", Now: i.clock.Now}
}

var check = testenv.Check

func begin(t *testing.T, p oauth.Provider) (*oauth.Login, url.Values) {
	login, err := oauth.Begin(p, app.ClientID)
	check(t, err)
	t.Cleanup(func() { check(t, login.Close()) })
	u, err := url.Parse(login.URL)
	check(t, err)
	return login, u.Query()
}

func visit(t *testing.T, address string, want int) {
	t.Helper()
	response, err := http.Get(address)
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != want {
		t.Fatalf("got %d, want %d", response.StatusCode, want)
	}
}

func TestLoginByRedirect(t *testing.T) {
	i := newIssuer(t)
	login, query := begin(t, i.provider)
	visit(t, query.Get("redirect_uri")+"?code=other&state=other", http.StatusBadRequest)
	visit(t, login.URL, http.StatusOK)
	grant, err := login.Wait(t.Context(), strings.NewReader(""))
	check(t, err)
	check(t, i.source().Exchange(t.Context(), app, grant))
	if status, err := i.source().Status(); !slices.Equal(status.Scopes, []string{"read"}) {
		t.Errorf("got %v, %v, want only the granted scope", status, err)
	}
	grant.Verifier = "wrong"
	if err := i.source().Exchange(t.Context(), app, grant); err == nil {
		t.Error("a wrong verifier was taken")
	}
	if token, err := i.source().Token(t.Context(), ""); token != "a1" {
		t.Errorf("after a failed login: %q, %v", token, err)
	}
}

func TestLoginByPaste(t *testing.T) {
	p := newIssuer(t).provider
	p.RedirectURL = "https://example.com/back"
	for pasted, want := range map[string]fault.Kind{
		"\n \"https://example.com/back?code=c%40&state=STATE#\"\r\n": "",
		"https://example.com/back?code=c%40&state=old":               fault.Invalid,
		"https://example.com/back?error=access_denied&state=STATE":   fault.Refused,
		"": fault.Invalid,
	} {
		login, query := begin(t, p)
		grant, err := login.Wait(t.Context(), strings.NewReader(strings.Replace(pasted, "STATE", query.Get("state"), 1)))
		if fault.KindOf(err) != want || (grant.Code == "c@") != (want == "") {
			t.Errorf("%q gave %v, %v", pasted, grant, err)
		}
	}
}

func TestManySourcesRefreshOnceAndKeepTheNewestToken(t *testing.T) {
	i := newIssuer(t)
	check(t, i.source().Import(t.Context(), app, "hush0"))
	for round := 1; round <= 4; round++ {
		i.keepsToken = round > 2
		var sources sync.WaitGroup
		for range 8 {
			sources.Go(func() {
				if token, err := i.source().Token(t.Context(), ""); token != fmt.Sprint("a", round) {
					t.Errorf("round %d: got %q, %v", round, token, err)
				}
			})
		}
		sources.Wait()
		i.clock.Advance(time.Hour)
	}
	for _, step := range [][2]string{{"", "a5"}, {"a4", "a5"}, {"a5", "a6"}} {
		if token, err := i.source().Token(t.Context(), step[0]); token != step[1] {
			t.Errorf("after %q was rejected: %q, %v", step[0], token, err)
		}
	}
}

func TestSavingTheSameAppAgainKeepsItsLogin(t *testing.T) {
	s := newIssuer(t).source()
	check(t, s.Import(t.Context(), app, "hush0"))
	check(t, s.Import(t.Context(), app, ""))
	_, err := s.Token(t.Context(), "")
	check(t, err)
	other := app
	other.ClientID += "2"
	check(t, s.Import(t.Context(), other, ""))
	if _, err := s.Token(t.Context(), ""); err == nil || !strings.HasPrefix(err.Error(), "not logged in") {
		t.Errorf("under another app: %v", err)
	}
}

func TestADeadTokenIsNotRetriedAndAnOutageIsNotDeath(t *testing.T) {
	i := newIssuer(t)
	s := i.source()
	check(t, s.Import(t.Context(), app, "hush-dead"))
	for range 3 {
		_, err := s.Token(t.Context(), "")
		if want := "Acme no longer accepts this login (invalid_grant); mind the seven days; log in again"; fault.KindOf(err) != fault.LoginExpired || err.Error() != want || i.calls != 1 {
			t.Fatalf("got %v after %d calls", err, i.calls)
		}
	}
	check(t, i.source().Import(t.Context(), app, "hush0"))
	i.outageStatus = http.StatusServiceUnavailable
	if _, err := s.Token(t.Context(), ""); fault.KindOf(err) != fault.Upstream {
		t.Errorf("got %v", err)
	}
	i.outageStatus = 0
	_, err := s.Token(t.Context(), "")
	check(t, err)
	check(t, i.source().Forget(t.Context()))
	if _, err := s.Token(t.Context(), ""); fault.KindOf(err) != fault.LoginExpired {
		t.Errorf("after logging out: %v", err)
	}
}
