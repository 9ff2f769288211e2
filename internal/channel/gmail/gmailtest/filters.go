package gmailtest

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

// ForwardingAddress is the one address that filters may forward to.
const ForwardingAddress = "backup@example.net"

// Filters returns the account's filters.
func (s *Server) Filters() []fakemail.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.filters)
}

func forwardingAddresses(*http.Request) (int, any) {
	return http.StatusOK, object{"forwardingAddresses": []any{
		object{"forwardingEmail": ForwardingAddress, "verificationStatus": "accepted"},
		object{"forwardingEmail": PendingAlias, "verificationStatus": "pending"},
	}}
}

func (s *Server) listFilters(*http.Request) (int, any) {
	if len(s.filters) == 0 {
		// Gmail answers so when there are none.
		return http.StatusNoContent, nil
	}
	return http.StatusOK, object{"filter": slices.Clone(s.filters)}
}

func (s *Server) filterIndex(r *http.Request) int {
	return slices.IndexFunc(s.filters, func(f object) bool { return f["id"] == r.PathValue("id") })
}

func (s *Server) getFilter(r *http.Request) (int, any) {
	if i := s.filterIndex(r); i >= 0 {
		return http.StatusOK, s.filters[i]
	}
	return notFound()
}

func (s *Server) deleteFilter(r *http.Request) (int, any) {
	i := s.filterIndex(r)
	if i < 0 {
		return notFound()
	}
	s.filters = slices.Delete(s.filters, i, i+1)
	return http.StatusNoContent, nil
}

func (s *Server) createFilter(r *http.Request) (int, any) {
	f, ok := decode(r)
	if !ok || len(fakemail.At[object](f, "criteria")) == 0 || len(fakemail.At[object](f, "action")) == 0 {
		return invalid()
	}
	duplicate := slices.ContainsFunc(s.filters, func(old object) bool {
		return reflect.DeepEqual(old["criteria"], f["criteria"]) && reflect.DeepEqual(old["action"], f["action"])
	})
	if to := fakemail.At[string](f, "action", "forward"); duplicate || to != "" && to != ForwardingAddress {
		return failure(http.StatusBadRequest, "failedPrecondition")
	}
	f["id"] = "ANe1Bm" + s.newID()
	s.filters = append(s.filters, f)
	return http.StatusOK, f
}
