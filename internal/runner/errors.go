package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
)

// The causes of a failed turn, for errors.Is.
var (
	ErrMissing     = errors.New("the runtime is missing")
	ErrSignedOut   = errors.New("the runtime is signed out")
	ErrUnsupported = errors.New("the runtime cannot run this turn as asked")
	ErrSettings    = errors.New("the runtime's settings are wrong")
	ErrFolder      = errors.New("the folder is gone or forbidden")
	ErrLimited     = errors.New("the runtime has reached a usage limit")
	ErrDeadline    = errors.New("the turn took too long")
	ErrOutput      = errors.New("the runtime's output is endless or invalid")
	ErrFailed      = errors.New("the runtime failed")
)

type causedError struct {
	cause error
	text  string
}

func (e causedError) Error() string { return e.text }
func (e causedError) Unwrap() error { return e.cause }

func failure(cause error, format string, args ...any) error {
	kind := fault.Upstream
	switch {
	case errors.Is(cause, ErrMissing), errors.Is(cause, ErrSettings):
		kind = fault.Config
	case errors.Is(cause, ErrSignedOut):
		kind = fault.LoginExpired
	case errors.Is(cause, ErrUnsupported):
		kind = fault.Unsupported
	case errors.Is(cause, ErrFolder):
		kind = fault.Invalid
	case errors.Is(cause, ErrLimited):
		kind = fault.Throttled
	}
	return kind.Errorf("%w", causedError{cause, fmt.Sprintf(format, args...)})
}

// reported explains an error that the runtime reported. The runtime's words only
// choose among ours, because a provider's error can quote the request.
func (r Runtime) reported(complaint string) error {
	if err := r.recognize(complaint); err != nil {
		return err
	}
	return failure(ErrFailed, "%s reported an error; run `%s` in a terminal to see whether it can answer", r.Title(), r)
}

func (r Runtime) recognize(complaint string) error {
	switch {
	case mentions(complaint, "401", "unauthorized", "authentication", "not logged in", "login", "no api key", "invalid api key",
		"no models available", "refresh token", "sign in again", "missing environment variable"):
		return failure(ErrSignedOut, "%s is signed out; run `%s` in a terminal and sign in", r.Title(), r)
	case mentions(complaint, "429", "rate limit", "usage limit", "quota", "billing", "credit balance"):
		return failure(ErrLimited, "%s has reached a usage limit; wait, or check the plan that it uses", r.Title())
	case mentions(complaint, "500", "502", "503", "529", "overloaded", "high demand", "connection error", "connection failed",
		"unable to connect", "stream disconnected", "error sending request", "timed out"):
		return failure(ErrFailed, "%s cannot reach its model; check the network and the provider's status, then try again", r.Title())
	}
	return nil
}

// exited explains an exit that came with no report.
func (r Runtime) exited(code int, started bool, stderr string) error {
	if !started {
		switch {
		case mentions(stderr, "unknown option", "unknown options", "unexpected argument", "unknown feature", "unknown configuration field",
			"unknown field", "allowed choices", "failed to load extension"):
			return failure(ErrUnsupported, "this version of %s lacks an option that the turn needs; update it to %s or later", r.Title(), r.testedVersion())
		case mentions(stderr, "syntaxerror", "requires node"):
			return failure(ErrUnsupported, "%s cannot run on the Node.js that was found; install a newer one, then add the tag again", r.Title())
		case code == 126 || code == 127 || mentions(stderr, "native binary not installed", "missing optional dependency"):
			return failure(ErrMissing, "%s lacks a program that it needs; %s", r.Title(), r.reinstall())
		case mentions(stderr, "required mcp servers", "required mcp server"):
			return r.serverDown()
		}
		if err := r.recognize(stderr); err != nil {
			return err
		}
	}
	how := fmt.Sprintf("exited with status %d", code)
	if code < 0 {
		how = "was killed"
	}
	return failure(ErrFailed, "%s %s; run `%s` in a terminal to see whether it can answer", r.Title(), how, r)
}

func (r Runtime) serverDown() error {
	return failure(ErrFailed, "%s could not start the chat's tools; run `whogoes doctor`", r.Title())
}

func (r Runtime) badOutput(what string) error {
	return failure(ErrOutput, "%s %s; try again, and check that the tag's runtime path really is %[1]s", r.Title(), what)
}

// mentions matches whole words, so that a request's id is not taken for a status.
func mentions(text string, phrases ...string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	text = " " + strings.Join(words, " ") + " "
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, " "+p+" ") })
}
