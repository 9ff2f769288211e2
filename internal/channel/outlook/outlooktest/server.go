// Package outlooktest is a fake of Microsoft Graph's mail and calendars, and of
// Microsoft's OAuth endpoints, for one account (fakemail.Owner).
//
// It enforces what Microsoft documents: permissions, page sizes, four calls at
// once, InefficientFilter, the cap on searches, ids that change on a move unless
// immutable ones are preferred, size limits, rotating refresh tokens, and
// previews that come unless $select leaves them out. Its answers are tested
// against Graph's schema.
package outlooktest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

// Graph's base and the OAuth endpoints, below Server.URL.
const (
	APIPath   = "/v1.0"
	AuthPath  = "/common/oauth2/v2.0/authorize"
	TokenPath = "/common/oauth2/v2.0/token"
)

const (
	maxAtOnce  = 4
	maxBatch   = 20
	maxHits    = 1000
	maxRequest = 4 << 20
)

type object = fakemail.Object

// Server is one Microsoft account.
type Server struct {
	*fakemail.Server

	inner    *http.ServeMux
	inFlight atomic.Int32

	mu             sync.Mutex
	lastID         int
	folders        map[string]string // each folder's parent
	messages       []*message
	sent           []fakemail.Outgoing
	uploads        map[string]*upload
	rules          []object
	events         map[string][]object
	sharedWritable bool
}

// New starts an empty account, which stops when the test ends.
func New(tb testing.TB) *Server {
	s := &Server{inner: http.NewServeMux(), folders: map[string]string{}, uploads: map[string]*upload{}, events: map[string][]object{}}
	for _, name := range []string{"inbox", "archive", "sentitems", "deleteditems", "junkemail", "drafts", "outbox", "recoverableitemsdeletions"} {
		s.folders[FolderID(name)] = ""
	}
	for _, rt := range s.routes() {
		method, path, _ := strings.Cut(rt.pattern, " ")
		s.inner.HandleFunc(method+" "+APIPath+path, answering(func(r *http.Request) (int, any) { return s.serve(rt, r) }))
	}
	s.inner.HandleFunc("POST "+APIPath+"/$batch", answering(s.batch))
	s.inner.HandleFunc("PUT /upload/{session}", answering(s.putRange))
	s.Server = fakemail.Start(tb, fakemail.Login{
		AuthPath: AuthPath, TokenPath: TokenPath, Rotates: true,
		Offline:   func(q url.Values) bool { return slices.Contains(strings.Fields(q.Get("scope")), "offline_access") },
		DeadToken: "AADSTS700082: The refresh token has expired due to inactivity.",
	}, http.HandlerFunc(s.admit))
	return s
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request) {
	recorder := httptest.NewRecorder()
	if s.inFlight.Add(1) > maxAtOnce {
		w.Header().Set("Retry-After", "1")
		answering(func(*http.Request) (int, any) { return failure(http.StatusTooManyRequests, "ApplicationThrottled") })(recorder, r)
	} else {
		s.inner.ServeHTTP(recorder, r)
	}
	s.inFlight.Add(-1)
	w.Header().Set("Content-Type", recorder.Header().Get("Content-Type"))
	w.WriteHeader(recorder.Code)
	_, _ = recorder.Body.WriteTo(w) // only a client that hung up makes it fail
}

func answering(handle func(*http.Request) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch status, body := handle(r); body := body.(type) {
		case nil:
			w.WriteHeader(status)
		case []byte:
			_, _ = w.Write(body) // it is a recorder
		default:
			fakemail.WriteJSON(w, status, body)
		}
	}
}

type route struct {
	pattern string
	// scopes are separated by spaces. Any one is enough.
	scopes string
	handle func(*http.Request) (int, any)
}

func (s *Server) routes() []route {
	const (
		write    = "Mail.ReadWrite"
		read     = "Mail.Read " + write
		rules    = "/me/mailFolders/inbox/messageRules"
		settings = "MailboxSettings.ReadWrite"
		calendar = "Calendars.ReadWrite"
	)
	return []route{
		{"GET /me", "User.Read", me},
		{"GET /me/mailFolders/{id}", read, s.getFolder},
		{"GET /me/mailFolders/{id}/childFolders", read, s.listChildFolders},
		{"GET /me/messages", read, s.listMessages},
		{"GET /me/messages/{id}", read, s.withMessage(s.getMessage)},
		{"GET /me/messages/{id}/$value", read, s.withMessage(rawMessage)},
		{"PATCH /me/messages/{id}", write, s.withMessage(s.patchMessage)},
		{"DELETE /me/messages/{id}", write, s.withMessage(deleteMessage)},
		{"POST /me/messages/{id}/move", write, s.withMessage(s.moveMessage)},
		{"POST /me/sendMail", "Mail.Send", s.sendMail},
		{"POST /me/messages", write, s.createDraft},
		{"POST /me/messages/{id}/send", "Mail.Send", s.withMessage(s.sendDraft)},
		{"POST /me/messages/{id}/attachments", write, s.withMessage(attach)},
		{"POST /me/messages/{id}/attachments/createUploadSession", write, s.withMessage(s.createUpload)},
		{"GET " + rules, settings, s.listRules},
		{"POST " + rules, settings, s.createRule},
		{"GET " + rules + "/{id}", settings, s.changeRule},
		{"PATCH " + rules + "/{id}", settings, s.changeRule},
		{"DELETE " + rules + "/{id}", settings, s.changeRule},
		{"GET /me/calendars", calendar, s.listCalendars},
		{"GET /me/calendars/{id}/calendarView", calendar, s.calendarView},
		{"POST /me/calendars/{id}/events", calendar, s.createEvent},
	}
}

func (s *Server) serve(rt route, r *http.Request) (int, any) {
	granted, ok := s.Scopes(r)
	switch {
	case !ok:
		return failure(http.StatusUnauthorized, "InvalidAuthenticationToken")
	case !slices.ContainsFunc(strings.Fields(rt.scopes), func(scope string) bool { return slices.Contains(granted, scope) }):
		return failure(http.StatusForbidden, "ErrorAccessDenied")
	case r.ContentLength > maxRequest:
		return failure(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return rt.handle(r)
}

// batch answers in reverse, since the order is not promised. Only the token is
// passed on from the outer request.
func (s *Server) batch(r *http.Request) (int, any) {
	if _, ok := s.Scopes(r); !ok {
		return failure(http.StatusUnauthorized, "InvalidAuthenticationToken")
	}
	var batch struct {
		Requests []struct {
			ID, Method, URL string
			Headers         map[string]string
		}
	}
	if json.NewDecoder(r.Body).Decode(&batch) != nil || len(batch.Requests) == 0 || len(batch.Requests) > maxBatch {
		return invalid()
	}
	var responses []any
	for _, request := range slices.Backward(batch.Requests) {
		inner, err := http.NewRequestWithContext(r.Context(), request.Method, APIPath+request.URL, http.NoBody)
		if err != nil {
			return invalid()
		}
		for name, value := range request.Headers {
			inner.Header.Set(name, value)
		}
		inner.Header.Set("Authorization", r.Header.Get("Authorization"))
		recorder := httptest.NewRecorder()
		s.inner.ServeHTTP(recorder, inner)
		response := object{"id": request.ID, "status": recorder.Code}
		if body := bytes.TrimSpace(recorder.Body.Bytes()); json.Valid(body) {
			response["body"] = json.RawMessage(body)
		}
		responses = append(responses, response)
	}
	return http.StatusOK, object{"responses": responses}
}

func me(r *http.Request) (int, any) {
	user := object{"mail": fakemail.Owner, "userPrincipalName": "me@example.onmicrosoft.com"}
	if strings.Contains(r.FormValue("$select"), "proxyAddresses") {
		user["proxyAddresses"] = []string{"smtp:" + fakemail.Alias, "SMTP:" + fakemail.Owner, "X500:/o=ExchangeLabs/cn=me"}
	}
	return http.StatusOK, user
}

func (s *Server) newID() string {
	s.lastID++
	return fmt.Sprintf("AAkALg-_%08dAA==", s.lastID)
}

func failure(status int, code string) (int, any) {
	return status, object{"error": object{"code": code, "message": http.StatusText(status)}}
}

func invalid() (int, any)  { return failure(http.StatusBadRequest, "BadRequest") }
func notFound() (int, any) { return failure(http.StatusNotFound, "ErrorItemNotFound") }

func decode(r *http.Request) (body object, ok bool) {
	err := json.NewDecoder(r.Body).Decode(&body)
	return body, err == nil && body != nil
}

// selected applies $select, which always leaves the id.
func selected(r *http.Request, o object) object {
	if r.FormValue("$select") == "" {
		return o
	}
	kept := object{"id": o["id"]}
	for name := range strings.SplitSeq(r.FormValue("$select"), ",") {
		if value, ok := o[name]; ok {
			kept[name] = value
		}
	}
	return kept
}

// page answers with one page of n items, ten unless $top says otherwise.
func (s *Server) page(r *http.Request, n int, item func(int) object) (int, any) {
	q := r.URL.Query()
	size, err := strconv.Atoi(q.Get("$top"))
	if err != nil {
		size = 10
	}
	if size < 1 || size > 1000 {
		return invalid()
	}
	// The offset is opaque, so that a client cannot compute it.
	start, _ := strconv.Atoi(strings.TrimPrefix(q.Get("$skiptoken"), "at"))
	values := []any{}
	for i := start; i < min(start+size, n); i++ {
		values = append(values, selected(r, item(i)))
	}
	answer := object{"value": values}
	if start+size < n {
		q.Set("$skiptoken", fmt.Sprint("at", start+size))
		answer["@odata.nextLink"] = s.URL + r.URL.EscapedPath() + "?" + q.Encode()
	}
	return http.StatusOK, answer
}

func recipient(address string) object { return object{"emailAddress": object{"address": address}} }
