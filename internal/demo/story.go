package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
)

// step is one scene. It shows what the gate really answers, whatever the owner
// chose, and fails only if the gate does.
type step struct {
	title string
	play  func(*stage, context.Context) error
}

func story() []step {
	return []step{
		{"The agent sees who wrote, and never what.", (*stage).listSenders},
		{"A stranger's message is a prompt injection. It does not reach the agent.", reading(stranger)},
		{"The agent asks to read a friend. Only the owner can say yes.", (*stage).askForFriend},
		{"Once allowed, it reads. A one-time code is masked even so.", reading(friend)},
		{"A message to someone new is held until the owner approves it.", (*stage).writeToPlumber},
		{"Name a tag in a chat, and an agent answers there. It sees only what the rules release.", texting(friend, "Ann", "@"+tagName+" what does Ann need?")},
		{"Text yourself, and an agent terminal that is already running gets it.", texting(sim.OwnerPhone, "themselves", "Are the tests passing?")},
	}
}

// since reaches the whole inbox, however long the owner takes.
const since = "1d"

func (s *stage) listSenders(ctx context.Context) error {
	s.types("list-new --since %s", since)
	list, err := api.ListNew.Call(ctx, s.agent, gate.ListQuery{Since: since})
	for _, sender := range list.Senders {
		name := "-"
		if sender.ContactName != nil {
			name = *sender.ContactName
		}
		s.sees("%s  %-14s  %s, %d withheld", sender.Sender, name, sender.Status, sender.Withheld)
	}
	return err
}

func reading(sender string) func(*stage, context.Context) error {
	return func(s *stage, ctx context.Context) error {
		s.types("read %s --since %s", sender, since)
		conversation, err := api.Read.Call(ctx, s.agent, gate.ReadQuery{Sender: sender, Since: since})
		for _, m := range conversation.Messages {
			s.sees("%q", m.Text)
		}
		refused, err := refusal(err)
		if refused != nil {
			s.sees("refused: %s", refused.Message)
		}
		return err
	}
}

func (s *stage) askForFriend(ctx context.Context) error {
	const why = "Ann wrote twice in the last hour, and it may need an answer."
	s.types("ask %s --why %q", friend, why)
	asked, err := api.Ask.Call(ctx, s.agent, gate.Asking{Senders: []string{friend}, Why: why})
	if err != nil {
		return err
	}
	s.sees("%s", asked.Status)
	if asked.Request == nil {
		return nil
	}
	return s.decide(ctx, *asked.Request, "Allow")
}

func (s *stage) writeToPlumber(ctx context.Context) error {
	const text = "Hello! Our kitchen tap is leaking. Could you come on Friday?"
	s.types("send %s --text %q", plumber, text)
	_, err := api.Send.Call(ctx, s.agent, gate.Sending{Recipient: plumber, Text: text, Intent: gate.Intent{Why: "The tap needs fixing."}})
	held, err := refusal(err)
	switch {
	case err != nil:
		return err
	case held == nil:
		s.sees("sent at once, since the owner has allowed them meanwhile")
	case !held.Held():
		s.sees("refused: %s", held.Message)
	default:
		s.sees("%s: nothing is sent yet", held.Status)
		return s.decide(ctx, *held.Request, "Approve")
	}
	return nil
}

// texting has the owner write in a chat, and shows the answer that Messages is given for it.
func texting(chat, whom, text string) func(*stage, context.Context) error {
	return func(s *stage, ctx context.Context) error {
		s.say("   (The owner texts %s: %q)", whom, text)
		seen, err := s.phone.write(sim.Message{To: chat, Text: text})
		if err != nil {
			return err
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && rest(ctx, 20*time.Millisecond); {
			if err := s.phone.collect(); err != nil {
				return err
			}
			for _, e := range s.log.after(seen) {
				if e.Chat == chat && e.From == fromAgent {
					s.say("     %s", strings.ReplaceAll(e.Text, "\n", "\n     "))
					return nil
				}
			}
		}
		return fmt.Errorf("nobody answered %q", text)
	}
}
