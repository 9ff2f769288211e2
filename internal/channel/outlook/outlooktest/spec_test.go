package outlooktest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/outlook"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/testenv"
)

// schema is Microsoft's description of Graph's types and actions.
type schema struct {
	Types map[string]struct {
		Base       string
		Enum       []string
		Properties map[string]string
	}
	Actions map[string]map[string]string
}

// property returns the type of a property of a type, or of a parameter of an action.
func (s schema) property(owner, name string) string {
	for parameter, kind := range s.Actions[owner] {
		if strings.EqualFold(parameter, name) {
			return kind
		}
	}
	for ; owner != ""; owner = s.Types[owner].Base {
		if kind := s.Types[owner].Properties[name]; kind != "" {
			return kind
		}
	}
	return ""
}

// misfit names the first part of a value that its type does not allow.
func (s schema) misfit(value any, kind string) string {
	fits := false
	switch value := value.(type) {
	case object:
		if list, ok := value["value"].([]any); ok {
			return s.misfit(list, "Collection("+kind+")")
		}
		for key, inner := range value {
			if bad := s.misfit(inner, s.property(kind, key)); bad != "" && !strings.HasPrefix(key, "@odata.") {
				return "." + key + bad
			}
		}
		fits = kind != ""
	case []any:
		kind, fits = strings.CutPrefix(strings.TrimSuffix(kind, ")"), "Collection(")
		for _, inner := range value {
			if bad := s.misfit(inner, kind); bad != "" {
				return bad
			}
		}
	case string:
		fits = slices.Contains([]string{"Edm.String", "Edm.Binary", "Edm.DateTimeOffset"}, kind) || slices.Contains(s.Types[kind].Enum, value)
	case float64:
		fits = strings.HasPrefix(kind, "Edm.Int")
	case bool:
		fits = kind == "Edm.Boolean"
	}
	if !fits {
		return fmt.Sprintf(" is %.40v, want %q", value, kind)
	}
	return ""
}

// typesOf returns what a path takes and gives. The schema has no users or batches.
func typesOf(path string) (takes, gives string) {
	for _, t := range [][3]string{
		{"/createUploadSession", "Collection(attachment)/createUploadSession", "uploadSession"},
		{"/upload/", "", "uploadSession"},
		{"/attachments", "fileAttachment", "fileAttachment"},
		{"/move", "message/move", "message"},
		{"/messageRules", "messageRule", "messageRule"},
		{"/mailFolders", "", "mailFolder"},
		{"/messages", "message", "message"},
		{"/events", "event", "event"},
		{"/calendarView", "", "event"},
		{"/calendars", "", "calendar"},
	} {
		if strings.Contains(path, t[0]) {
			return t[1], t[2]
		}
	}
	return "", ""
}

func TestBodiesAreGraphs(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "data/mail/graph/mail-calendar-schema.json"))
	var spec schema
	if err != nil || json.Unmarshal(data, &spec) != nil {
		t.Fatalf("reading the schema: %v", err)
	}
	s, checked := New(t), map[string]bool{}
	check := func(path, kind string, data []byte) {
		if kind == "" || !json.Valid(data) {
			return
		}
		checked[kind] = true
		if bad := spec.misfit(fakemail.Plain(json.RawMessage(data)), kind); bad != "" {
			t.Errorf("%s: %s%s", path, kind, bad)
		}
	}
	s.Watch(func(e fakemail.Exchange) {
		s.mu.Lock()
		defer s.mu.Unlock()
		takes, gives := typesOf(e.Request.URL.Path)
		if e.Status >= http.StatusBadRequest {
			t.Errorf("%s: %s", e.Request.URL, e.Answer)
		}
		check(e.Request.URL.Path, takes, e.Body)
		check(e.Request.URL.Path, gives, e.Answer)
		for name := range strings.FieldsFuncSeq(e.Request.URL.Query().Get("$select"), func(r rune) bool { return r == ',' }) {
			if spec.property(gives, name) == "" {
				t.Errorf("a %s has no %s to select", gives, name)
			}
		}
	})
	token := s.AccessToken(outlook.Scopes(mailbox.Send, mailbox.Manage, mailbox.Calendar)...)
	c, err := outlook.New(outlook.Options{Dir: t.TempDir(), BaseURL: s.URL + APIPath, Token: func(context.Context, string) (string, error) { return token, nil }})
	if err != nil {
		t.Fatal(err)
	}
	channeltest.Tour(t, c, func() { s.Deliver(fakemail.Letter{From: "ann@example.org"}.Bytes(), time.Now(), fakemail.Pass) }, "bob@example.net")
	if len(checked) != 9 {
		t.Errorf("checked only %v", checked)
	}
}

func TestDocumentedTrapsAreThere(t *testing.T) {
	s := New(t)
	for range 11 {
		s.Deliver(fakemail.Letter{From: "ann@example.org", Text: "private"}.Bytes(), time.Now(), fakemail.Pass)
	}
	token := s.AccessToken(outlook.Scopes()...)
	for query, want := range map[string]string{
		"":           `"bodyPreview":"private`,
		"$select=id": "@odata.nextLink",
		"$top=1":     `"id":"` + FolderID("inbox"),
		"$top=1001":  "BadRequest",
		"$filter=from/emailAddress/address eq 'ann@example.org'&$orderby=receivedDateTime desc": "InefficientFilter",
		`$search="a"&$orderby=receivedDateTime desc`:                                            "SearchWithFilter",
	} {
		if got := s.Get(t, APIPath+"/me/messages?"+strings.ReplaceAll(query, " ", "%20"), token); !strings.Contains(got, want) {
			t.Errorf("%s gave %.200s", query, got)
		}
	}
}
