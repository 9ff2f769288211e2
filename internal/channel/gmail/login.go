package gmail

import (
	"cmp"
	"slices"

	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/oauth"
)

// Google's OAuth endpoints.
const (
	AuthURL  = "https://accounts.google.com/o/oauth2/v2/auth"
	TokenURL = "https://oauth2.googleapis.com/token"
)

// Scopes returns the least that allow reading and the given abilities.
func Scopes(abilities ...mailbox.Ability) []string {
	const prefix = "https://www.googleapis.com/auth/"
	scopes := []string{prefix + "gmail.readonly"}
	switch {
	case slices.Contains(abilities, mailbox.Manage):
		// Google has no scope that files mail but cannot also read and send it.
		scopes = []string{prefix + "gmail.modify", prefix + "gmail.settings.basic"}
	case slices.Contains(abilities, mailbox.Send):
		scopes = append(scopes, prefix+"gmail.compose")
	}
	if slices.Contains(abilities, mailbox.Calendar) {
		scopes = append(scopes, prefix+"calendar.events", prefix+"calendar.calendarlist.readonly")
	}
	return scopes
}

// OAuth describes a channel's login, for a "Desktop app" client.
func OAuth(o Options, abilities ...mailbox.Ability) oauth.Provider {
	return oauth.Provider{
		Name:       "Google",
		AuthURL:    cmp.Or(o.AuthURL, AuthURL),
		TokenURL:   cmp.Or(o.TokenURL, TokenURL),
		Scopes:     Scopes(abilities...),
		AuthParams: map[string]string{"access_type": "offline", "prompt": "consent"},
		Renew:      renewal(o.ID),
		Hints: map[string]string{
			"invalid_grant":  `Google ends a login after seven days while its OAuth app is in "Testing", so set the app to "In production"`,
			"invalid_client": `check the client id and secret of your "Desktop app" client`,
			"access_denied":  `while the OAuth app is in "Testing", only its test users can log in`,
		},
	}
}

func renewal(id string) string { return "run `whogoes channels login " + id + "`" }
