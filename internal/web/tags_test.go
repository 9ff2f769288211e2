//go:build unix

package web_test

import (
	"path/filepath"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/testenv"
)

// withRuntime puts a stand-in for Claude Code first on the service's PATH.
func withRuntime(t *testing.T) func(*gatetest.Gate) {
	return func(g *gatetest.Gate) {
		runnertest.Write(t, filepath.Join(g.Dir, "bin", "claude"), runnertest.Fake("", "Hello."))
		g.Tags.Env = []string{"HOME=" + g.Dir, "PATH=" + filepath.Join(g.Dir, "bin") + ":/usr/bin:/bin"}
	}
}

func TestTagsAreManagedOnThePage(t *testing.T) {
	s := newSite(t, withRuntime(t))
	add := s.form("/tags", "Add", "name", " @Helper ", "instructions", "Be <marquee>brief\r\nand kind", "web_search", "on")
	if reply, _ := s.owner.Submit(t.Context(), add); reply.Need != "confirm" || len(must(s.Home.Load()).Tags) > 0 {
		t.Fatalf("without the password: %+v", reply)
	}
	add = with(add, "confirm", gatetest.Password)
	s.Refused(s.try(with(add, "level", "full")), "consent")
	s.Refused(s.try(with(add, "folder", s.Home.Dir)), "must not reach")
	s.submit(add)

	s.Messages.Add(sim.Message{To: ann, Text: "@helper hi"})
	testenv.Eventually(t, "the turn is remembered", func() bool {
		chats := must(s.Tags.Status(t.Context())).Chats
		return len(chats) > 0 && chats[0].Remembered
	})
	page := s.open("/tags")
	s.Has(page, "@helper", "1 delivered", "up to edit")
	s.Lacks(page, "<marquee>")
	s.submit(s.form("/tags", "Forget"))
	s.Has(s.open("/tags"), "No memory")

	// What the form does not change stays as it was.
	s.submit(s.form("/tags", "Save", "confirm", gatetest.Password, "level", "full", "consent", "Full access"))
	if got := must(s.Home.Load()).Tags[0]; got.Level != policy.Full || !got.Grants.WebSearch || got.Instructions != "Be <marquee>brief\nand kind" {
		t.Errorf("the tag is %+v", got)
	}
	s.submit(s.form("/tags", "Remove", "confirm", gatetest.Password))
	s.Lacks(s.open("/tags"), "up to")
}
