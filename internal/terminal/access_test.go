package terminal_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/terminal"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

func TestFromATerminalAccessOnlyNarrows(t *testing.T) {
	g := serving(t)
	first, term := open(t, g, "api", "api-1"), open(t, g, "web", "web-1")
	try := func(command string) gatetest.Answer { return term.Call("access", args{"command": command}) }
	do := func(command string) terminal.Answer {
		t.Helper()
		return result[terminal.Answer](t, try(command))
	}
	if s := do(" MAIN ").Status; !s.Terminal.Main || first.Next("changed").Terminal.Main {
		t.Errorf("after claiming main: %+v", s)
	}
	if do("off").Status.Terminal.On || !do("on").Status.Terminal.On || do("name @Shop").Status.Terminal.Name != "shop" {
		t.Error("off, on or name did nothing")
	}
	for command, words := range map[string]string{
		"name api-1": "is taken", "policy disabled": "say open or allowlist", "allow": "allow HANDLE", "group": "group add ID", "dance": "allow HANDLE",
		"allow *@example.com": "cannot send an iMessage", "pair ABCDEF": "no such pairing", "remove " + friend: "no rule",
	} {
		refused(t, try(command), words)
	}

	allow, group, opening := do("allow (202) 555-0100"), do(`group add “iMessage;+;chat123”`), do("policy open")
	if s := do("").Status; len(s.Guests) > 0 || s.Policy != config.Allowlist || !strings.Contains(allow.Text, allow.Request.URL) {
		t.Fatalf("asking changed %+v, or gave no link: %s", s, allow.Text)
	}
	phone := &visitor.Visitor{Base: g.URL()}
	link, err := g.Account.PairingLink(t.Context(), gatetest.Owner)
	must(t, err)
	must(t, phone.Pair(t.Context(), link))
	tap := func(r *gate.RequestLink, button, typed string) error {
		page, err := phone.Open(t.Context(), r.URL)
		must(t, err)
		form, err := visitor.FormOf(page, button)
		if must(t, err); !form.Values.Has("consent") {
			t.Fatal("the card has nowhere to type consent")
		}
		form.Values.Set("consent", typed)
		_, err = phone.Submit(t.Context(), form)
		return err
	}
	if tap(allow.Request, "Allow", "yes") == nil || tap(opening.Request, "Approve", "") == nil {
		t.Error("approved without the words")
	}
	must(t, tap(allow.Request, "Allow", "Full access "))
	must(t, tap(group.Request, "Allow", ""))
	must(t, tap(opening.Request, "Approve", hub.ConsentOpen))
	g.Eventually("the open policy", func() bool { return do("").Status.Policy == config.OpenToAll })
	if got, want := do("").Status.Guests, []gate.Guest{{Subject: friend, Level: policy.Full}, {Subject: "group:chat123", Level: policy.Chat}}; !slices.Equal(got, want) {
		t.Errorf("the guests are %v, want %v", got, want)
	}

	g.Decide(do("policy pairing").Request.ID, hub.Decision{Approve: true})
	g.Messages.Add(sim.Message{From: stranger, Text: "hello"})
	g.Eventually("a code", func() bool { return len(g.Sends()) > 0 })
	words := strings.Fields(g.Texts()[0])
	if paired := do("pair " + words[len(words)-1]); paired.Request == nil || paired.Status.Pairings != 1 || do("deny "+stranger).Status.Pairings != 0 {
		t.Errorf("pairing: %+v", paired)
	}
	do("group rm iMessage;+;chat123")
	do("remove " + friend)
	if s := do("policy allowlist").Status; len(s.Guests) > 0 || s.Policy != config.Allowlist {
		t.Errorf("after narrowing: %+v", s)
	}
	g.Block(config.IMessage, friend)
	refused(t, try("remove "+friend), "password")
	g.Configure(func(cfg *config.Config) { cfg.Access.Static = true })
	refused(t, try("allow "+stranger), "static")
}

func TestLevelFullTakesTypedConsentOnTheCommandLine(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	out, _ := g.Run("ask", stranger)
	var asked gate.Asked
	must(t, json.Unmarshal([]byte(out), &asked))
	for _, command := range [][]string{{"allow", friend}, {"approve", asked.Request.ID}} {
		command = append(command, "--command", "Full", "--password-stdin")
		if out, code := g.Run(command...); code != 2 || !strings.Contains(out, "--consent") {
			t.Errorf("%q: exit %d, %s", command, code, out)
		}
		if out, code := g.Run(append(command, "--consent", hub.ConsentFull)...); code != 0 {
			t.Errorf("%q with consent: %s", command, out)
		}
	}
}

func TestImportFromPiIMessage(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	dir := filepath.Join(g.Dir, "pi")
	write := func(text string) { must(t, os.WriteFile(filepath.Join(dir, "access.json"), []byte(text), 0o600)) }
	run := func(wantCode int, flags ...string) string {
		t.Helper()
		cmd := g.Command(append([]string{"import", "pi-imessage", "--password-stdin"}, flags...)...)
		cmd.Env, cmd.Stdin = append(cmd.Env, "IMESSAGE_STATE_DIR="+dir, "IMESSAGE_ACCESS_MODE=Static", "IMESSAGE_ALLOW_SMS=true"), strings.NewReader(gatetest.Password)
		out, _ := cmd.Output()
		if cmd.ProcessState.ExitCode() != wantCode {
			t.Fatalf("exit %d: %s", cmd.ProcessState.ExitCode(), out)
		}
		return string(out)
	}
	expect := func(want ...string) {
		t.Helper()
		rules, err := g.Account.Rules(t.Context(), config.IMessage)
		must(t, err)
		var got []string
		for _, r := range rules {
			got = append(got, strings.Join(append([]string{string(r.Subject)}, r.Rights.Names()...), " "))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("the rules are %q, want %q", got, want)
		}
	}
	run(1)
	must(t, os.Mkdir(dir, 0o700))
	write(`{"allowFrom": [`)
	run(2)
	write("\ufeff{\r\n" + `"dmPolicy": "disabled", "textChunkLimit": 500,
		"allowFrom": ["(202) 555-0100", "+12025550100", " Ann@Example.com", "+12025550111", "+12025550199", "not a handle!", "*@example.org"],
		"groups": {"iMessage;+;chat1": {"allowFrom": []}, "any;+;chat2": {"requireMention": false, "allowFrom": ["+12025550122"]}}` + "\r\n}")
	g.Block(config.IMessage, stranger)
	groups := []string{"group:chat1 read write everyone command chat", "group:chat2 read write"}

	if out := run(0); !strings.Contains(out, "became allowlist") || !strings.Contains(out, "it is blocked here") || !strings.Contains(out, "not a handle!") {
		t.Errorf("it said %s", out)
	}
	expect(append([]string{friend + " read write unverified command chat", stranger, "ann@example.com read write unverified command chat"}, groups...)...)
	cfg, err := g.Home.Load()
	if must(t, err); cfg.Door(config.IMessage).Policy != config.Allowlist || !cfg.Access.Static || !cfg.Access.Signature {
		t.Errorf("access is %+v", cfg.Access)
	}

	must(t, g.Account.RemoveRule(t.Context(), gatetest.Owner, config.IMessage, "ann@example.com"))
	run(2, "--consent", "ok")
	run(0, "--consent", hub.ConsentFull)
	expect(append([]string{friend + " read write unverified command full", stranger}, groups...)...)
}
