package secret

import (
	"errors"

	gokeyring "github.com/zalando/go-keyring"

	"github.com/whogoes/whogoes/internal/fault"
)

// SchwabLogin is what snazi keeps in the Keychain for Schwab.
type SchwabLogin struct {
	ClientID, ClientSecret, RefreshToken string
}

// SnaziSchwab reads snazi's Schwab entries and leaves them in place. Its error
// wraps ErrNotFound if there are none. RefreshToken may be empty.
func (s *Store) SnaziSchwab() (SchwabLogin, error) {
	// snazi's code and its README name different entries.
	for _, names := range []struct{ account, id, secret, token string }{
		{"goferchip", "gofer-schwab-client_id", "gofer-schwab-client_secret", "gofer-schwab-refresh_token"},
		{"snazi", "snazi-schwab-client-id", "snazi-schwab-client-secret", "snazi-schwab-refresh-token"},
	} {
		if s.keyring == nil {
			break
		}
		var values [3]string
		for i, name := range []string{names.id, names.secret, names.token} {
			var err error
			values[i], err = patiently(func() (string, error) { return s.keyring.get(name, names.account) })
			if err != nil && !errors.Is(err, gokeyring.ErrNotFound) {
				return SchwabLogin{}, fault.Config.Errorf("reading %s from the keyring (%w); unlock it and try again", name, err)
			}
		}
		if values[0] != "" && values[1] != "" {
			return SchwabLogin{ClientID: values[0], ClientSecret: values[1], RefreshToken: values[2]}, nil
		}
	}
	return SchwabLogin{}, fault.NotFound.Errorf("%w: snazi's Schwab login", ErrNotFound)
}
