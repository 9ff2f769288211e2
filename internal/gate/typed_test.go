package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestSearchTakesQuotesStraightOrCurled(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	for i, text := range []string{"I don’t know", "I don't know", "Don, I know it"} {
		g.Messages.Add(sim.Message{From: friend, Text: text, At: ago(time.Duration(i+1) * time.Minute)})
	}
	for words, want := range map[string]int{"don't": 2, "DON’T": 2, `"don't know"`: 2, "“know”": 3} {
		if got := texts(ok(g.Gate.Search(t.Context(), local, gate.SearchQuery{Words: words}))(t).Messages); len(got) != want {
			t.Errorf("%s finds %q, want %d", words, got, want)
		}
	}
}

func TestTheMarkOfAMaskedCodeTellsNoneOfItsLetters(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	g.Messages.Add(sim.Message{From: friend, Text: "Your verification code is 7H4K92"})
	if m := ok(g.Gate.Read(t.Context(), local, gate.ReadQuery{Sender: friend}))(t).Messages[0]; !m.Masked {
		t.Fatalf("%q is not masked", m.Text)
	}
	if found := ok(g.Gate.Search(t.Context(), local, gate.SearchQuery{Words: "h"}))(t).Messages; len(found) > 0 {
		t.Errorf("a letter of the code finds %q", texts(found))
	}
}

func TestResolveIgnoresAccentsAndCurls(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	ok(0, sim.WriteContacts(g.ContactsDir(), sim.Contact{First: "José", Last: "O’Neil", Addresses: []string{friend}}))(t)
	g.Allow(imessage, friend, policy.Plain)
	ok(g.Gate.Label(t.Context(), local, gate.LabelChange{Sender: friend, Name: "Zoë's dad"}))(t)
	for _, name := range []string{"jose", "Jose\u0301", "o'neil", "zoe’s"} {
		if got := ok(g.Gate.Resolve(t.Context(), local, gate.NameQuery{Name: name}))(t).Matches; len(got) != 1 {
			t.Errorf("%s matches %+v", name, got)
		}
	}
}

func TestASendersNameIsTakenInAnyCaseAndIsNoPerson(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Messages.Add(sim.Message{From: "O2UK", Service: "SMS", Text: "Your bill"})
	block := func(typed string) owner.Ruled {
		return ok(g.API.Console.Rule(t.Context(), hub.Owner{Via: "test"}, owner.Ruling{Subjects: []string{typed}, Status: policy.Denied}))(t)
	}
	if done := block("o2uk"); done.Rules[0].Subject != "O2UK" || len(done.Warnings) > 0 {
		t.Errorf("blocking o2uk: %+v", done)
	}
	if got := ok(g.Gate.Check(t.Context(), local, gate.SubjectQuery{Sender: "O2uk"}))(t); got.Sender != "O2UK" || got.Status != policy.Denied {
		t.Errorf("checking O2uk: %+v", got)
	}
	if done := block("Mum"); len(done.Warnings) != 1 || !strings.Contains(done.Warnings[0], "whogoes resolve Mum") {
		t.Errorf("blocking Mum: %+v", done)
	}
}

func TestABlockThatWouldMissIsNotSilent(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Messages.Group("chat1", friend, stranger)
	g.Messages.Add(sim.Message{From: friend, Group: "chat1", Text: "hello"})
	for typed, want := range map[string]string{
		"+1 202 555 010": "too few or too many digits", "+44 7700 9001234": "too few or too many digits", "group:Book club": `no message in "group:Book club"`,
		"+1 202 555 0177": "", "+44 7700 900123": "", "262966": "", "group:chat1": "",
	} {
		done := ok(g.API.Console.Rule(t.Context(), hub.Owner{Via: "test"}, owner.Ruling{Subjects: []string{typed}, Status: policy.Denied}))(t)
		if got := strings.Join(done.Warnings, " "); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("blocking %s warns %q, want %q", typed, got, want)
		}
	}
}

func TestWhoWroteIntoAChatFromAnotherAddressIsNamed(t *testing.T) {
	t.Parallel()
	const other = "ann@example.com"
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	g.Messages.Add(sim.Message{From: other, Text: "elsewhere", At: ago(30 * 24 * time.Hour)})
	row := g.Messages.Add(sim.Message{From: friend, Text: "from my laptop"})
	g.Messages.Exec("UPDATE message SET handle_id = (SELECT ROWID FROM handle WHERE id = ?) WHERE guid = ?", other, row.GUID)
	if got := ok(g.Gate.ListNew(t.Context(), local, gate.ListQuery{}))(t).Senders[0]; got.Withheld != 1 || len(got.Authors) != 1 || got.Authors[0] != other {
		t.Errorf("listed as %+v", got)
	}
	if got := ok(g.Gate.Ask(t.Context(), local, gate.Asking{Senders: []string{friend}}))(t); got.Request != nil {
		t.Errorf("the owner is asked for what would change nothing: %+v", got)
	}
	g.Allow(imessage, other, policy.Plain)
	if got := ok(g.Gate.Read(t.Context(), local, gate.ReadQuery{Sender: friend}))(t); len(got.Messages) != 1 || got.Messages[0].Sender != other {
		t.Errorf("read %+v", got)
	}
}

func TestSearchTakesAccentsJoinedOrApart(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	g.Messages.Add(sim.Message{From: friend, Text: "the café", At: ago(time.Minute)})
	g.Messages.Add(sim.Message{From: friend, Files: []sim.File{{Name: "Cafe\u0301.pdf"}}, At: ago(time.Hour)})
	for _, words := range []string{"CAFÉ", "cafe\u0301"} {
		if got := ok(g.Gate.Search(t.Context(), local, gate.SearchQuery{Words: words}))(t).Messages; len(got) != 2 {
			t.Errorf("%+q finds %+v", words, got)
		}
	}
}

func TestAChannelIsFoundInAnyCaseButNeverGuessed(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Configure(func(cfg *config.Config) { cfg.Channels[0].ID = "phone" })
	ok(g.API.Console.SaveChannel(t.Context(), gatetest.Owner, owner.ChannelChange{ID: "Phone", Set: []byte(`{"type": "iMessage"}`)}))(t)
	g.Allow("phone", friend, policy.Plain)
	for _, typed := range []string{"", "PHONE"} {
		if got := ok(g.Gate.Check(t.Context(), local, gate.SubjectQuery{Sender: friend, Channel: typed}))(t); got.Channel != "phone" {
			t.Errorf("%q is channel %s", typed, got.Channel)
		}
		if got := ok(g.API.Console.Rules(t.Context(), gatetest.Owner, gate.ChannelQuery{Channel: typed}))(t); len(got.Rules) != 1 {
			t.Errorf("%q has the rules %+v", typed, got.Rules)
		}
	}
	fails(g.Gate.ListNew(t.Context(), local, gate.ListQuery{Channel: config.IMessage}))(t, fault.Unsupported)
}
