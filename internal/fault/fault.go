// Package fault gives an error a kind, so that each door maps it once to an
// HTTP status or an exit code.
//
// A fault's text is shown to agents. It names the cause and the next step, and
// never holds message content or a secret.
package fault

import (
	"errors"
	"fmt"
)

// Kind says what sort of trouble an error is. Its value is the API's "code".
type Kind string

// The kinds of fault. An error without one is Internal.
const (
	Invalid      Kind = "invalid"           // the caller's input is wrong
	Unauthorized Kind = "unauthorized"      // the caller is not known
	NeedPassword Kind = "password_required" // the owner must confirm this
	Refused      Kind = "refused"           // policy says no
	NotFound     Kind = "not_found"
	Conflict     Kind = "conflict" // the thing has moved on since the caller saw it
	TooLarge     Kind = "too_large"
	Throttled    Kind = "throttled"
	Unsupported  Kind = "unsupported"     // not set up, or this channel cannot do it
	Upstream     Kind = "upstream"        // a provider or its database failed
	LoginExpired Kind = "login_expired"   // the owner must sign in to a provider again
	Uncertain    Kind = "unknown_outcome" // it may have happened, so it is never retried
	Unavailable  Kind = "unavailable"     // our own store or hub cannot be reached
	Config       Kind = "config"          // the state folder is missing or wrong
	Internal     Kind = "internal"
)

// Error is an error with a kind.
type Error struct {
	Kind Kind
	err  error
}

func (e *Error) Error() string { return e.err.Error() }

func (e *Error) Unwrap() error { return e.err }

// Errorf makes an error of this kind. It formats as fmt.Errorf does.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, err: fmt.Errorf(format, args...)}
}

// KindOf returns the outermost kind in err's chain, and "" for nil.
func KindOf(err error) Kind {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}
