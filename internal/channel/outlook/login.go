package outlook

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/oauth"
)

// Endpoints returns Microsoft's OAuth endpoints for a tenant, or for "common".
func Endpoints(tenant string) (authURL, tokenURL string) {
	base := "https://login.microsoftonline.com/" + url.PathEscape(cmp.Or(strings.TrimSpace(tenant), "common")) + "/oauth2/v2.0"
	return base + "/authorize", base + "/token"
}

// Scopes returns the least that allow reading and the given abilities.
func Scopes(abilities ...mailbox.Ability) []string {
	send, manage := slices.Contains(abilities, mailbox.Send), slices.Contains(abilities, mailbox.Manage)
	scopes := []string{"offline_access", "User.Read", "Mail.Read"}
	if send || manage {
		scopes[2] = "Mail.ReadWrite" // drafts and big files need it too
	}
	if send {
		scopes = append(scopes, "Mail.Send")
	}
	if manage {
		scopes = append(scopes, "MailboxSettings.ReadWrite")
	}
	if slices.Contains(abilities, mailbox.Calendar) {
		scopes = append(scopes, "Calendars.ReadWrite")
	}
	return scopes
}

// OAuth describes a channel's login, for an app whose redirect URI is http://localhost.
func OAuth(o Options, abilities ...mailbox.Ability) oauth.Provider {
	authURL, tokenURL := Endpoints(o.Tenant)
	return oauth.Provider{
		Name:        "Microsoft",
		AuthURL:     cmp.Or(o.AuthURL, authURL),
		TokenURL:    cmp.Or(o.TokenURL, tokenURL),
		Scopes:      Scopes(abilities...),
		AuthParams:  map[string]string{"prompt": "select_account"},
		RedirectURL: "http://localhost:0/",
		Renew:       renewal(o.ID),
		// The colon keeps one code from matching the start of a longer one.
		Hints: map[string]string{
			"AADSTS50011:":   `add http://localhost to the app's redirect URIs, under "Mobile and desktop applications"`,
			"AADSTS50076:":   "the organisation now asks for a second factor",
			"AADSTS50173:":   "the login was revoked, perhaps by a change of password",
			"AADSTS50194:":   "the app is for one tenant, so give its id or domain with --tenant",
			"AADSTS53003:":   "the organisation's Conditional Access blocks this login, so ask its administrator",
			"AADSTS65001:":   "you or an administrator must consent to the app's permissions",
			"AADSTS90002:":   "no tenant has that name, so check --tenant",
			"AADSTS700016:":  "the tenant has no app with this client id, so check --client-id and --tenant",
			"AADSTS700025:":  "the app is a public client, so give no client secret",
			"AADSTS700082:":  "the login lapsed after 90 days unused",
			"AADSTS7000215:": "the client secret is wrong, so give its value and not its id",
			"AADSTS7000218:": `give a client secret, or turn on "Allow public client flows" for the app`,
			"AADSTS7000222:": "the client secret has expired, so make a new one",
		},
	}
}

func renewal(id string) string { return "run `whogoes channels login " + id + "`" }
