package api

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// Problem is the body of every answer that is not a success.
type Problem struct {
	// OK is present, and false, when there is a Request.
	OK *bool `json:"ok,omitempty"`
	// Status is the sender's, in a refusal to read, or the request's.
	Status  string            `json:"status,omitempty"`
	Message string            `json:"error"`
	Code    fault.Kind        `json:"code,omitempty"`
	Request *gate.RequestLink `json:"request,omitempty"`
	// Available and Calendars help to choose a calendar.
	Available []string        `json:"available,omitempty"`
	Calendars []gate.Calendar `json:"calendars,omitempty"`

	HTTPStatus int `json:"-"`
}

func (p *Problem) Error() string { return p.Message }

// Unwrap gives the problem its kind.
func (p *Problem) Unwrap() error {
	switch {
	case p.Code != "":
		return p.Code.Errorf("%s", p.Message)
	case p.HTTPStatus == http.StatusUnauthorized:
		return gate.ErrUnauthorized
	}
	return fault.Refused.Errorf("%s", p.Message)
}

// Held reports whether the thing waits for the owner.
func (p *Problem) Held() bool { return p.Request != nil && p.Status == string(hub.Pending) }

// ProblemOf is the one place where an error becomes an answer.
func ProblemOf(err error) *Problem {
	if inner, ok := errors.AsType[*Problem](err); ok {
		// Whatever wrapped it added a cause or a next step.
		p := *inner
		p.Message = err.Error()
		return &p
	}
	kind := fault.KindOf(err)
	p := &Problem{Message: err.Error(), Code: kind, HTTPStatus: httpStatus(kind)}
	if unfinished, ok := errors.AsType[*gate.Unfinished](err); ok {
		p.OK, p.Status, p.Request = new(false), string(unfinished.Request.Status), new(gate.RequestOf(unfinished.Request).RequestLink)
		p.Code = unfinished.Request.ErrorKind
	}
	if refusal, ok := errors.AsType[*gate.NotApproved](err); ok {
		// These two keep to snazi's exact shapes.
		p.Status, p.Code = string(refusal.Status), ""
	} else if err == gate.ErrUnauthorized { //nolint:errorlint // a wrapped one says more, and keeps its code
		p.Code = ""
	}
	if miss, ok := errors.AsType[*gate.NoSuchCalendar](err); ok {
		p.Available, p.Calendars = miss.Available, miss.Matches
	}
	return p
}

func httpStatus(kind fault.Kind) int {
	return cmp.Or(map[fault.Kind]int{
		fault.Invalid:      http.StatusBadRequest,
		fault.Unauthorized: http.StatusUnauthorized,
		fault.NeedPassword: http.StatusForbidden,
		fault.Refused:      http.StatusForbidden,
		fault.NotFound:     http.StatusNotFound,
		fault.Conflict:     http.StatusConflict,
		fault.TooLarge:     http.StatusRequestEntityTooLarge,
		fault.Throttled:    http.StatusTooManyRequests,
		fault.Unsupported:  http.StatusNotImplemented,
		fault.Upstream:     http.StatusBadGateway,
		fault.LoginExpired: http.StatusBadGateway,
		fault.Uncertain:    http.StatusBadGateway,
		fault.Unavailable:  http.StatusServiceUnavailable,
		fault.Config:       http.StatusServiceUnavailable,
	}[kind], http.StatusInternalServerError)
}

// WriteProblem answers with an error.
func WriteProblem(w http.ResponseWriter, err error) {
	p := ProblemOf(err)
	if p.HTTPStatus == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	WriteJSON(w, p.HTTPStatus, p)
}
