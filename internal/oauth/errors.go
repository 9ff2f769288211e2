package oauth

import (
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

// explain gives an error's code and our own advice. The provider's description
// is left out, since it can echo the secret that it objects to.
func (p Provider) explain(code, description string) string {
	var parts []string
	if code != "" && provider.IsCode(code) {
		parts = append(parts, " ("+code+")")
	}
	for _, key := range slices.Sorted(maps.Keys(p.Hints)) {
		if strings.Contains(code+" "+description, key) {
			parts = append(parts, "; "+p.Hints[key])
		}
	}
	return strings.Join(parts, "")
}

// tokenError tells a refusal, which only a new login cures, from an outage.
func (p Provider) tokenError(err error, refusal string) error {
	e, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		if cause, ok := errors.AsType[*net.OpError](err); ok {
			return fault.Upstream.Errorf("cannot reach %s's login service: %w", p.Name, cause)
		}
		return fault.Upstream.Errorf("%s's login service gave no usable answer; check the network and try again", p.Name)
	}
	switch status := e.Response.StatusCode; {
	case status == http.StatusTooManyRequests:
		return fault.Throttled.Errorf("%s's login service had too many calls; try again later", p.Name)
	case e.ErrorCode == "temporarily_unavailable" || e.ErrorCode == "server_error":
	case status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusOK:
		return fault.LoginExpired.Errorf("%s %s%s; %s", p.Name, refusal, p.explain(e.ErrorCode, e.ErrorDescription), p.Renew)
	}
	return fault.Upstream.Errorf("%s's login service answered %d; try again later", p.Name, e.Response.StatusCode)
}
