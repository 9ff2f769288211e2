package outlooktest

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

// Rules returns the inbox's rules.
func (s *Server) Rules() []fakemail.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rules)
}

// AddRule stores a rule as Graph's JSON has it, and returns its id.
func (s *Server) AddRule(rule fakemail.Object) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.newID()
	rule["id"] = id
	s.rules = append(s.rules, rule)
	return id
}

func (s *Server) listRules(r *http.Request) (int, any) {
	return s.page(r, len(s.rules), func(i int) object { return s.rules[i] })
}

// acceptRule checks the required fields, of which conditions is not one. As
// Exchange does, it puts senderContains in capitals.
func acceptRule(rule object) bool {
	parts := fakemail.At[[]any](rule, "conditions", "senderContains")
	for i, part := range parts {
		parts[i] = strings.ToUpper(fakemail.At[string](part))
	}
	return fakemail.At[string](rule, "displayName") != "" && fakemail.At[float64](rule, "sequence") >= 1 && len(fakemail.At[object](rule, "actions")) > 0
}

func (s *Server) createRule(r *http.Request) (int, any) {
	rule, ok := decode(r)
	if !ok || !acceptRule(rule) {
		return failure(http.StatusBadRequest, "MessageRuleValidationError")
	}
	rule["id"], rule["hasError"], rule["isReadOnly"] = s.newID(), false, false
	s.rules = append(s.rules, rule)
	return http.StatusCreated, rule
}

func (s *Server) changeRule(r *http.Request) (int, any) {
	i := slices.IndexFunc(s.rules, func(rule object) bool { return rule["id"] == r.PathValue("id") })
	switch {
	case i < 0:
		return notFound()
	case r.Method == http.MethodGet:
		return http.StatusOK, s.rules[i]
	case s.rules[i]["isReadOnly"] == true:
		return failure(http.StatusBadRequest, "MessageRuleValidationError")
	case r.Method == http.MethodDelete:
		s.rules = slices.Delete(s.rules, i, i+1)
		return http.StatusNoContent, nil
	}
	patch, ok := decode(r)
	rule := maps.Clone(s.rules[i])
	if maps.Copy(rule, patch); !ok || !acceptRule(rule) {
		return failure(http.StatusBadRequest, "MessageRuleValidationError")
	}
	s.rules[i] = rule
	return http.StatusOK, rule
}
