// Package gmailtest is a fake of the Gmail and Google Calendar APIs, and of
// Google's OAuth endpoints, for one account (fakemail.Owner).
//
// It enforces what Google documents: scopes, known parameters, page sizes, the
// per-user quota, loose address search, expiring history, and snippets that come
// unless excluded. Its routes and answers are tested against Google's discovery files.
package gmailtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

// The OAuth endpoints, below Server.URL.
const (
	AuthPath  = "/o/oauth2/v2/auth"
	TokenPath = "/token"
)

const (
	scopePrefix    = "https://www.googleapis.com/auth/"
	unitsPerMinute = 6000
)

type object = fakemail.Object

// Server is one Google account.
type Server struct {
	*fakemail.Server

	mu       sync.Mutex
	now      func() time.Time
	charges  []charge
	refusals int

	messages       []*message
	history        []record
	historyID      int
	oldestHistory  int
	sent, drafts   []Outgoing
	filters        []object
	events         map[string][]object
	sharedWritable bool
	lastID         int
}

type charge struct {
	at    time.Time
	units int
}

// New starts an empty account, which stops when the test ends.
func New(tb testing.TB) *Server {
	s := &Server{now: time.Now, historyID: 1000, events: map[string][]object{}}
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		mux.HandleFunc(rt.pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := s.serve(rt, r)
			if body == nil {
				w.WriteHeader(status)
				return
			}
			fakemail.WriteJSON(w, status, body)
		})
	}
	mux.Handle("POST /batch/gmail/v1", Batch(mux))
	s.Server = fakemail.Start(tb, fakemail.Login{
		AuthPath: AuthPath, TokenPath: TokenPath, NeedsSecret: true,
		Offline:   func(q url.Values) bool { return q.Get("access_type") == "offline" },
		DeadToken: "Token has been expired or revoked.",
	}, mux)
	return s
}

// SetClock sets the clock by which the quota is kept.
func (s *Server) SetClock(now func() time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = now
}

// Quota returns the units charged so far, and how many calls were over the quota.
func (s *Server) Quota() (units, refusals int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.charges {
		units += c.units
	}
	return units, s.refusals
}

type route struct {
	pattern string
	// scopes and params are separated by spaces. Any one scope is enough.
	scopes, params string
	cost           int
	handle         func(*http.Request) (int, any)
}

func (s *Server) routes() []route {
	const (
		me       = "/gmail/v1/users/me"
		read     = "gmail.readonly gmail.modify"
		settings = read + " gmail.settings.basic"
		events   = "/calendar/v3/calendars/{calendar}/events"
	)
	return []route{
		{"GET " + me + "/profile", read + " gmail.compose", "", 1, s.profile},
		{"GET " + me + "/history", read, "startHistoryId maxResults pageToken", 2, s.listHistory},
		{"GET " + me + "/messages", read, "q labelIds includeSpamTrash maxResults pageToken", 5, s.listMessages},
		{"GET " + me + "/messages/{id}", read, "format metadataHeaders", 20, s.getMessage},
		{"POST " + me + "/messages/{id}/modify", "gmail.modify", "", 5, s.modify},
		{"POST " + me + "/messages/{id}/trash", "gmail.modify", "", 20, s.trash},
		{"POST /upload" + me + "/messages/send", "gmail.send gmail.compose gmail.modify", "uploadType", 100, s.send},
		{"POST /upload" + me + "/drafts", "gmail.compose gmail.modify", "uploadType", 10, s.saveDraft},
		{"GET " + me + "/settings/sendAs", settings, "", 1, sendAs},
		{"GET " + me + "/settings/forwardingAddresses", settings, "", 1, forwardingAddresses},
		{"GET " + me + "/settings/filters", settings, "", 1, s.listFilters},
		{"GET " + me + "/settings/filters/{id}", settings, "", 1, s.getFilter},
		{"POST " + me + "/settings/filters", "gmail.settings.basic", "", 5, s.createFilter},
		{"DELETE " + me + "/settings/filters/{id}", "gmail.settings.basic", "", 5, s.deleteFilter},
		{"GET /calendar/v3/users/me/calendarList", "calendar.calendarlist.readonly", "maxResults pageToken showHidden", 0, s.listCalendars},
		{"GET " + events, "calendar.events", "timeMin timeMax singleEvents orderBy maxResults pageToken", 0, s.listEvents},
		{"GET " + events + "/{id}", "calendar.events", "", 0, s.getEvent},
		{"POST " + events, "calendar.events", "sendUpdates", 0, s.insertEvent},
	}
}

func (s *Server) serve(rt route, r *http.Request) (int, any) {
	granted, ok := s.Scopes(r)
	if !ok {
		return failure(http.StatusUnauthorized, "authError")
	}
	if !slices.ContainsFunc(strings.Fields(rt.scopes), func(scope string) bool { return slices.Contains(granted, scopePrefix+scope) }) {
		return failure(http.StatusForbidden, "insufficientPermissions")
	}
	q := r.URL.Query()
	for name := range q {
		if name != "fields" && !slices.Contains(strings.Fields(rt.params), name) {
			return invalid()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.Get("format") == "raw" {
		rt.cost *= 3
	}
	if !s.charge(rt.cost) {
		return failure(http.StatusForbidden, "userRateLimitExceeded")
	}
	status, body := rt.handle(r)
	if status == http.StatusOK && q.Has("fields") {
		body = partial(body, q.Get("fields"))
	}
	return status, body
}

func (s *Server) charge(units int) bool {
	now, recent := s.now(), units
	for _, c := range slices.Backward(s.charges) {
		if now.Sub(c.at) >= time.Minute {
			break
		}
		recent += c.units
	}
	if recent > unitsPerMinute {
		s.refusals++
		return false
	}
	s.charges = append(s.charges, charge{now, units})
	return true
}

func (s *Server) newID() string {
	s.lastID++
	return fmt.Sprintf("19a%013x", s.lastID)
}

func failure(status int, reason string) (int, any) {
	return status, object{"error": object{"code": status, "message": http.StatusText(status), "errors": []any{object{"domain": "global", "reason": reason}}}}
}

func invalid() (int, any)  { return failure(http.StatusBadRequest, "invalidArgument") }
func notFound() (int, any) { return failure(http.StatusNotFound, "notFound") }

func decode(r *http.Request) (body object, ok bool) {
	err := json.NewDecoder(r.Body).Decode(&body)
	return body, err == nil && body != nil
}

// page answers with one page of items. As at Google, an empty list has no key.
func page(r *http.Request, key string, items []any, usual, most int) object {
	size, err := strconv.Atoi(r.FormValue("maxResults"))
	if err != nil {
		size = usual
	}
	start, _ := strconv.Atoi(r.FormValue("pageToken")) // absent on the first page
	start = min(start, len(items))
	end := min(start+min(size, most), len(items))
	answer := object{}
	if start < end {
		answer[key] = items[start:end]
	}
	if end < len(items) {
		answer["nextPageToken"] = strconv.Itoa(end)
	}
	return answer
}

// partial keeps the fields named as in "id,payload/headers".
func partial(v any, fields string) any {
	switch v := v.(type) {
	case []any:
		kept := make([]any, len(v))
		for i, item := range v {
			kept[i] = partial(item, fields)
		}
		return kept
	case object:
		kept, inner := object{}, map[string][]string{}
		for field := range strings.SplitSeq(fields, ",") {
			if name, rest, nested := strings.Cut(field, "/"); v[name] != nil && nested {
				inner[name] = append(inner[name], rest)
			} else if v[name] != nil {
				kept[name] = v[name]
			}
		}
		for name, rest := range inner {
			kept[name] = partial(v[name], strings.Join(rest, ","))
		}
		return kept
	}
	return v
}
