package gmailtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/gmail"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/testenv"
)

// method is one of a discovery file, with the file itself.
type method struct{ spec, file object }

var placeholder = regexp.MustCompile(`\{\w+\}`)

func shape(pattern string) string {
	return placeholder.ReplaceAllString(strings.Replace(pattern, "{userId}", "me", 1), "{}")
}

func discover(t *testing.T) map[string]method {
	methods := map[string]method{}
	var walk func(resource any, file object)
	walk = func(resource any, file object) {
		for _, m := range fakemail.At[object](resource, "methods") {
			verb := fakemail.At[string](m, "httpMethod") + " "
			methods[shape(verb+"/"+fakemail.At[string](file, "servicePath")+fakemail.At[string](m, "path"))] = method{m.(object), file}
			methods[shape(verb+fakemail.At[string](m, "mediaUpload", "protocols", "simple", "path"))] = method{m.(object), file}
		}
		for _, inner := range fakemail.At[object](resource, "resources") {
			walk(inner, file)
		}
	}
	for _, name := range []string{"gmail-api.json", "calendar-api.json"} {
		data, err := os.ReadFile(testenv.Shared(t, "data/mail/google/"+name))
		var file object
		if err != nil || json.Unmarshal(data, &file) != nil {
			t.Fatalf("%s: %v", name, err)
		}
		walk(file, file)
	}
	return methods
}

// misfit names the first part of a value that a schema does not allow.
func (m method) misfit(value any, schema object) string {
	if ref := fakemail.At[string](schema, "$ref"); ref != "" {
		schema = fakemail.At[object](m.file, "schemas", ref)
	}
	kind := ""
	switch value := value.(type) {
	case object:
		kind = "object"
		for key, inner := range value {
			if bad := m.misfit(inner, fakemail.At[object](schema, "properties", key)); bad != "" {
				return "." + key + bad
			}
		}
	case []any:
		kind = "array"
		for _, inner := range value {
			if bad := m.misfit(inner, fakemail.At[object](schema, "items")); bad != "" {
				return bad
			}
		}
	case string:
		kind = "string"
	case float64:
		kind = "integer"
	case bool:
		kind = "boolean"
	}
	if schema["type"] != kind {
		return fmt.Sprintf(" is %q, want %v", kind, schema["type"])
	}
	return ""
}

func TestRoutesAndBodiesAreGoogles(t *testing.T) {
	methods, s := discover(t), New(t)
	unused := map[string]bool{}
	for _, rt := range s.routes() {
		m, ok := methods[shape(rt.pattern)]
		if unused[rt.pattern] = true; !ok {
			t.Fatalf("Google has no %s", rt.pattern)
		}
		for scope := range strings.FieldsSeq(rt.scopes) {
			if !slices.Contains(texts(m.spec["scopes"]), scopePrefix+scope) {
				t.Errorf("%s does not take the scope %s", rt.pattern, scope)
			}
		}
		for name := range strings.FieldsSeq(rt.params) {
			if fakemail.At[object](m.spec, "parameters", name) == nil && fakemail.At[object](m.file, "parameters", name) == nil {
				t.Errorf("%s has no parameter %s", rt.pattern, name)
			}
		}
	}
	s.Watch(func(e fakemail.Exchange) {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(unused, e.Request.Pattern)
		m := methods[shape(e.Request.Pattern)]
		for part, data := range map[string][]byte{"request": e.Body, "response": e.Answer} {
			if e.Status != http.StatusOK || !json.Valid(data) {
				continue
			}
			if bad := m.misfit(fakemail.Plain(json.RawMessage(data)), fakemail.At[object](m.spec, part)); bad != "" {
				t.Errorf("%s: %s%s", e.Request.Pattern, part, bad)
			}
		}
	})
	token := s.AccessToken(gmail.Scopes(mailbox.Manage, mailbox.Calendar)...)
	c, err := gmail.New(gmail.Options{Dir: t.TempDir(), BaseURL: s.URL, Token: func(context.Context, string) (string, error) { return token, nil }})
	if err != nil {
		t.Fatal(err)
	}
	channeltest.Tour(t, c, func() { s.Deliver(fakemail.Letter{From: "ann@example.org"}.Bytes(), time.Now(), fakemail.Pass) }, ForwardingAddress)
	if len(unused) > 0 {
		t.Errorf("not checked: %v", unused)
	}
}

func TestDocumentedTrapsAreThere(t *testing.T) {
	s := New(t)
	var id string
	for range 101 {
		id = s.Deliver(fakemail.Letter{From: "joann@example.org", Text: "private"}.Bytes(), time.Now(), fakemail.Pass)
	}
	token := s.AccessToken(gmail.Scopes()...)
	for path, want := range map[string]string{
		"/messages?q=from:ann@example.org":     `"nextPageToken"`,
		"/messages/" + id + "?format=metadata": `"snippet":"private`,
		"/messages?q=in:anywhere":              "invalidArgument",
	} {
		if got := s.Get(t, "/gmail/v1/users/me"+path, token); !strings.Contains(got, want) {
			t.Errorf("%s gave %.200s", path, got)
		}
	}
}
