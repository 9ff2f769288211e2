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
	s.Refused(allow("work-mail"), "no channel")
	s.Refused(post("/settings/add-channel", "name", "Work", "type", "fax"), "imessage, gmail")
	s.OK(post("/settings/add-channel", "name", " Work  <Mail> ", "type", "gmail"))
	s.Has(s.open(m.browser, s.url+"/settings"), "Work &lt;Mail&gt;", "id work-mail")
	s.OK(allow("work-mail"))
	s.OK(m.gate.DropChannel(t.Context(), proven, "work-mail"))
	s.Has(status("work-mail"), "approved")
	s.OK(post("/settings/remove-channel", "channel", "work-mail"))
	s.Has(status("work-mail"), "unknown")

	// Registering a gate's channel only renames it.
	s.OK(post("/settings/add-channel", "name", "Texts", "type", "imessage", "channel", "iMessage"))
	s.OK(allow("imessage"))
	s.OK(post("/settings/remove-channel", "channel", "imessage"))
	s.Has(status("imessage"), "approved")
}
