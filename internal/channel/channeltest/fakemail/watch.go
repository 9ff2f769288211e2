package fakemail

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// Exchange is one call and its answer.
type Exchange struct {
	Request      *http.Request
	Body, Answer []byte
	Status       int
}

// Watch shows each later API call to see, which is how the fakes meet the providers' specifications.
func (s *Server) Watch(see func(Exchange)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	api := s.api
	s.api = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		recorder := httptest.NewRecorder()
		api.ServeHTTP(recorder, r)
		see(Exchange{r, body, recorder.Body.Bytes(), recorder.Code})
		w.Header().Set("Content-Type", recorder.Header().Get("Content-Type"))
		w.WriteHeader(recorder.Code)
		_, _ = recorder.Body.WriteTo(w) // only a client that hung up makes it fail
	})
}

// Get returns the body of the answer to a bare call, whatever its status.
func (s *Server) Get(tb testing.TB, path, token string) string {
	r, recorder := httptest.NewRequestWithContext(tb.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	s.call(recorder, r)
	return recorder.Body.String()
}
