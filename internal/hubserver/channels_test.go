package hubserver_test

import (
	"net/http"
	"testing"

	"github.com/whogoes/whogoes/internal/hubserver"
)

func TestARegisteredChannelHasRulesWithoutAGate(t *testing.T) {
	s := newSite(t, hubserver.Settings{})
	m := s.newMember(ann, "mac")
	post := func(action string, fields ...string) error {
		_, err := s.post(m.browser, action, fields...)
		return err
	}
	status := func(channel string) string {
		return s.answers(http.StatusOK, "GET /api/senders/check?address=bob@example.com&channel="+channel, m.asGate()...)
	}
	allow := func(channel string) error {
		return post("/people/add", "channel", channel, "subject", bob, "status", "approved")
	}
	s.refused(allow("work-mail"), "no channel")
	s.refused(post("/settings/add-channel", "name", "Work", "type", "fax"), "imessage, gmail")
	s.ok(post("/settings/add-channel", "name", " Work  <Mail> ", "type", "gmail"))
	s.has(s.open(m.browser, s.url+"/settings"), "Work &lt;Mail&gt;", "id work-mail")
	s.ok(allow("work-mail"))
	s.ok(m.gate.DropChannel(t.Context(), proven, "work-mail"))
	s.has(status("work-mail"), "approved")
	s.ok(post("/settings/remove-channel", "channel", "work-mail"))
	s.has(status("work-mail"), "unknown")

	// Registering a gate's channel only renames it.
	s.ok(post("/settings/add-channel", "name", "Texts", "type", "imessage", "channel", "iMessage"))
	s.ok(allow("imessage"))
	s.ok(post("/settings/remove-channel", "channel", "imessage"))
	s.has(status("imessage"), "approved")
}
