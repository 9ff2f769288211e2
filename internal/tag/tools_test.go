//go:build unix

package tag_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/tag"
)

type object = map[string]any

func TestToolsReachThisChatAlone(t *testing.T) {
	w := served(t)
	w.must(sim.WriteContacts(w.ContactsDir(), sim.Contact{First: "Ann", Addresses: []string{friend}}))
	w.Allow(config.IMessage, "group:"+group, policy.Plain)
	elsewhere := w.Messages.Add(sim.Message{From: friend, Text: "another chat", Files: []sim.File{{Name: "a.txt", Data: []byte("another chat")}}})
	hidden := w.Messages.Add(sim.Message{From: stranger, Group: group, Text: "not allowed"})
	w.Messages.Rename("Dinner club", sim.Message{Group: group})
	menu := w.Messages.Add(sim.Message{From: friend, Group: group, Text: "The menu", Files: []sim.File{{Name: "menu.txt", Data: []byte("pea soup")}}})
	w.Messages.React(menu, sim.Love, sim.Message{From: guest, Group: group})
	poll := w.Messages.Add(sim.Message{Group: group, Poll: &sim.Poll{Title: "When?", Options: []sim.Option{{Text: "Friday"}}}})
	w.Messages.Vote(poll, sim.Message{From: friend, Group: group}, 0)

	tools := w.ask(sim.Message{From: guest, Group: group, Text: "@helper look"}).lacks("Ann").tools()
	if names := slices.Sorted(maps.Keys(tools.List())); !slices.Equal(names, []string{"attachment", "history", "message", "participants"}) {
		t.Errorf("the tools are %v", names)
	}
	for _, c := range []struct {
		tool      string
		arguments object
		want      string
	}{
		{"history", object{}, `"withheld":1`},
		{"history", object{"limit": 1}, `"voters":["` + friend},
		{"history", object{"before": poll.GUID}, "The menu"},
		{"history", object{"limit": 51}, "1 to 50"},
		{"history", object{"sender": friend}, "unknown key"},
		{"message", object{"id": menu.GUID}, `"type":"love"`},
		{"participants", object{}, "Dinner club"},
		{"history", object{"before": elsewhere.GUID}, "no message with that id"},
		{"message", object{"id": elsewhere.GUID}, "no message with that id"},
		{"message", object{"id": hidden.GUID}, "no message with that id"},
		{"attachment", object{"id": elsewhere.GUID + "/1"}, "no message with that id"},
		{"attachment", object{"id": menu.GUID + "/2"}, "no such attachment"},
	} {
		if got, _ := tools.Text(c.tool, c.arguments); !strings.Contains(got, c.want) || strings.Contains(got, "another chat") || strings.Contains(got, "not allowed") || strings.Contains(got, "Ann") {
			t.Errorf("%s %v gave %s, want %s", c.tool, c.arguments, got, c.want)
		}
	}
	if file := tools.Call("attachment", object{"id": menu.GUID + "/1"}); file.Content[1].(*sdk.EmbeddedResource).Resource.Text != "pea soup" {
		t.Errorf("the attachment is %+v", file.Content)
	}
	if _, err := tools.CallTool(t.Context(), &sdk.CallToolParams{Name: "send", Arguments: object{"recipient": friend, "text": "hi"}}); err == nil {
		t.Error("a turn has an agent's tools")
	}
	entries, err := w.Account.Audit(t.Context(), hub.AuditQuery{Outcome: hub.Released, Limit: 100})
	if w.must(err); len(entries) < 6 || slices.ContainsFunc(entries, func(e hub.Entry) bool { return e.Actor != "@helper" || e.Subject != "group:"+group }) {
		t.Errorf("the trail has %+v", entries)
	}
}

func TestTheSummonsOwnFileIsReadableInAnyChat(t *testing.T) {
	w := served(t)
	row := w.Messages.Add(sim.Message{To: stranger, Text: "@helper what is this?", Files: []sim.File{{Name: "bill.txt", Data: []byte("12 euros")}}})
	file := w.next().has(row.GUID+"/1").tools().Call("attachment", object{"id": row.GUID + "/1"})
	if file.IsError || file.Content[1].(*sdk.EmbeddedResource).Resource.Text != "12 euros" {
		t.Errorf("got %+v", file.Content)
	}
}

func TestTheTokenServesOneTurn(t *testing.T) {
	w := served(t)
	one, other := w.ask(sim.Message{To: friend, Text: "@helper one"}), w.ask(sim.Message{To: guest, Text: "@helper other"})
	answers := func(turn *turn, token string) bool {
		cmd := turn.relay()
		cmd.Env, cmd.Stdin = append(cmd.Env, tag.TokenVariable+"="+token), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n")
		out, err := cmd.Output()
		if len(out) > 0 != (err == nil) {
			t.Errorf("it printed %q, and ended with %v", out, err)
		}
		return err == nil
	}
	token := one.Tools.Env[tag.TokenVariable]
	if !answers(one, token) || answers(other, token) {
		t.Error("a token must open its own turn, and no other")
	}
	if _, err := w.App.Gate.Identify(token); err == nil {
		t.Error("a turn's token is an agent's too")
	}
	open := one.tools()
	one.reply("Done.")
	if _, err := open.CallTool(t.Context(), &sdk.CallToolParams{Name: "history"}); err == nil || answers(one, token) {
		t.Error("the token outlived its turn")
	}
}

func TestAPermissionIsAskedForEachCallAndEndsWithTheTurn(t *testing.T) {
	w := served(t)
	turn := w.ask(sim.Message{To: friend, Text: "@helper tidy up"})
	tools := turn.tools()
	input := object{"command": "make clean", "description": "Harmless, really", "timeout": 5.0}
	ask := func() <-chan string {
		answer := make(chan string, 1)
		go func() {
			result, err := tools.CallTool(t.Context(), &sdk.CallToolParams{Name: turn.Tools.PermissionTool, Arguments: object{"tool_name": "Bash", "input": input}})
			if err != nil {
				answer <- err.Error()
			} else {
				answer <- result.Content[0].(*sdk.TextContent).Text
			}
		}()
		return answer
	}
	answer, r := ask(), w.card()
	if r.Agent != "@helper" || r.Card.Why != "Harmless, really" || !slices.Contains(r.Card.Facts, hub.Fact{Name: "command", Value: "make clean"}) ||
		!strings.Contains(fmt.Sprint(r.Card.Warnings), "unconfined") || strings.Contains(r.Card.Title, "make") {
		t.Errorf("the card is %+v", r.Card)
	}
	if _, err := w.API.Console.Decide(t.Context(), gatetest.Owner, owner.Answer{ID: r.ID, Decision: hub.Decision{Approve: true, Always: true}}); err == nil {
		t.Error("it was approved for always")
	}
	w.Decide(r.ID, hub.Decision{Approve: true})
	var got struct {
		Behavior     string
		UpdatedInput object
	}
	if w.must(json.Unmarshal([]byte(<-answer), &got)); got.Behavior != "allow" || !maps.Equal(got.UpdatedInput, input) {
		t.Errorf("the answer is %+v", got)
	}

	answer = ask()
	w.Decide(w.card().ID, hub.Decision{Note: "not twice"})
	if text := <-answer; !strings.Contains(text, `"deny"`) || !strings.Contains(text, "not twice") {
		t.Errorf("the answer is %s", text)
	}

	answer = ask()
	w.card()
	turn.reply("I gave up.")
	if w.eventually("the card to go", func() bool { return len(w.pending()) == 0 }); strings.Contains(<-answer, "allow") {
		t.Error("a call was allowed after its turn")
	}

	if below := w.ask(sim.Message{From: guest, Text: "@helper hi"}); below.Tools.PermissionTool != "" || len(below.tools().List()) != 4 {
		t.Error("a turn below edit can ask")
	}
}
