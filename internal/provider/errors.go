package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

// StatusError is an answer that was not a success.
type StatusError struct {
	Status int
	// Code is what Config.Explain found.
	Code        string
	RateLimited bool
	RetryAfter  time.Duration
	name        string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d", e.name, e.Status)
	if e.Code != "" {
		text += " (" + e.Code + ")"
	}
	return text
}

// StatusOf returns the HTTP status behind an error, or 0.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Status
	}
	return 0
}

// CodeOf returns the provider's own code behind an error, or "".
func CodeOf(err error) string {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Code
	}
	return ""
}

// Failure makes the error for a failed answer. It is exported for the answers
// inside a batch, each of which can fail by itself.
func (c *Client) Failure(status int, header http.Header, body []byte) error {
	e := &StatusError{name: c.config.Name, Status: status}
	if c.config.Explain != nil {
		e.Code, e.RateLimited = c.config.Explain(status, body)
	}
	if !IsCode(e.Code) {
		e.Code = ""
	}
	e.RateLimited = e.RateLimited || status == http.StatusTooManyRequests
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		e.RetryAfter = max(at.Sub(c.config.Clock.Now()), 0)
	}
	switch {
	case e.RateLimited && e.RetryAfter > 0:
		return fault.Throttled.Errorf("%w: too many calls; try again in %s", e, e.RetryAfter.Round(time.Second))
	case e.RateLimited:
		return fault.Throttled.Errorf("%w: too many calls; try again later", e)
	case status == http.StatusUnauthorized:
		return fault.LoginExpired.Errorf("%w: it does not accept this login; the owner must log in again", e)
	case status == http.StatusNotFound:
		return fault.NotFound.Errorf("%w: it has no such item", e)
	case status == http.StatusRequestEntityTooLarge:
		return fault.TooLarge.Errorf("%w: this is more than it accepts", e)
	}
	return fault.Upstream.Errorf("%w", e)
}

// IsCode reports whether text is a short identifier, and so safe in an error.
func IsCode(text string) bool {
	return len(text) <= 64 && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.' && r != '-'
	})
}

// networkError is a failure below HTTP.
type networkError struct{ error }

func (e networkError) Unwrap() error { return e.error }

// retryAfter says whether another attempt could succeed, and the least wait
// that the provider asked for. A timeout has used up the caller's patience.
func retryAfter(err error) (wait time.Duration, transient bool) {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.RetryAfter, e.RateLimited || e.Status == http.StatusRequestTimeout || e.Status >= 500 && e.Status != http.StatusNotImplemented
	}
	_, network := errors.AsType[networkError](err)
	return 0, network && !errors.Is(err, context.DeadlineExceeded)
}
