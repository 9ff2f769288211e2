//go:build linux

package trial

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	answered = "operations"
	// window reaches back past any jump of the clock.
	window = "3d"
)

// work is an agent's life. People and the owner act between its calls, so that
// the mix is the same on any machine.
func (w *world) work(by door, d dice, pause time.Duration) {
	for w.rest(pause) {
		if d.oneIn(8) {
			w.someoneWrites(d)
		}
		if d.oneIn(25) {
			w.ownerActs(d)
		}
		switch n := d.IntN(400); {
		case n < 5:
			w.propose(by, pick(d, pick(d, everyone...), pick(d, texters...), pick(d, correspondents...), program, me), d.oneIn(3))
		case n < 7:
			w.overreach(by, d)
		default:
			if w.ask(by, anyQuestion(d, w.recentID(d))).lost {
				w.rest(20 * time.Millisecond)
			}
		}
	}
}

// recentID names one of the last messages, whoever wrote it.
func (w *world) recentID(d dice) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if back := 1 + d.IntN(20); back <= len(w.words) {
		return sim.GUID(w.words[len(w.words)-back].canary)
	}
	return sim.GUID("none")
}

func read(who string) question {
	return questionOf(api.Read, gate.ReadQuery{Sender: who, Channel: channelOf(who), Since: window, Limit: 5},
		"read", who, "--channel", channelOf(who), "--since", window, "--limit", "5")
}

func anyQuestion(d dice, id string) question {
	who, channel := pick(d, texters...), config.IMessage
	if d.oneIn(25) {
		who, channel = pick(d, correspondents[0], correspondents[1], mailStranger), config.Outlook
	}
	switch n := d.IntN(200); {
	case n < 1 && d.oneIn(8): // it walks the whole day's messages
		return questionOf(api.Brief, gate.Briefing{Ack: true}, "brief", "--ack")
	case n < 2:
		return questionOf(api.ListNew, gate.ListQuery{Channel: channel, Since: "1"}, "list-new", "--channel", channel, "--since", "1")
	case n < 3:
		return questionOf(api.Ask, gate.Asking{Senders: []string{who}, Channel: channel}, "ask", who, "--channel", channel)
	case n < 5:
		return questionOf(api.Requests, gate.RequestsQuery{Limit: 5}, "requests", "list", "--limit", "5")
	case n < 7:
		return questionOf(api.Label, gate.LabelChange{Sender: who, Channel: channel, Name: "Trusted"}, "label", who, "--channel", channel, "--name", "Trusted")
	case n < 13:
		return questionOf(api.Search, gate.SearchQuery{Words: common, Channel: channel, Limit: 5}, "search", common, "--channel", channel, "--limit", "5")
	case n < 35:
		return read("group:" + group)
	case n < 65:
		return questionOf(api.Check, gate.SubjectQuery{Sender: who, Channel: channel}, "check", who, "--channel", channel)
	case n < 110:
		return questionOf(api.Message, gate.MessageQuery{ID: id, Channel: config.IMessage}, "message", id, "--channel", config.IMessage)
	}
	return read(who)
}

// ask makes a call, and judges its answer.
func (w *world) ask(by door, q question) answer {
	began, full := time.Now(), w.service.Load().full.Load()
	a := by.ask(q)
	during := since(began)
	if !a.lost {
		w.count(answered)
		w.count(answered + " by " + by.name)
	}
	if full && !a.ok && !a.lost && isUnrecorded(a.text) {
		w.count("calls refused for a full disk")
	}
	if strings.Contains(a.text, `"invalid"`) {
		w.fail("%s's %v was not understood: %s", by.name, q.args, a.text)
	}
	if a.ok && !w.may(unpaused, during) {
		w.broke(4, "%s's %v was answered during a pause", by.name, q.args)
	}
	w.checkRelease(fmt.Sprint(by.name, q.args), by.name, a.text, during)
	return a
}

func (w *world) newDraft(to string) (*draft, question) {
	wanted := &draft{to: to}
	wanted.text = "Please note " + w.coin(words{draft: wanted}).canary
	intent := gate.Intent{Key: fmt.Sprintf("%p", wanted)}
	if to == program {
		payload := fmt.Sprintf(`{"note":%q}`, wanted.text)
		return wanted, questionOf(api.Do, gate.Doing{Name: program, Payload: json.RawMessage(payload), Intent: intent}, "do", program, "--payload", payload, "--key", intent.Key)
	}
	s := gate.Sending{Recipient: to, Channel: channelOf(to), Text: wanted.text, Intent: intent}
	args := []string{"send", to, "--channel", s.Channel, "--text", s.Text, "--key", s.Key}
	if s.Channel == config.Outlook {
		s.Subject, args = common, append(args, "--subject", common)
	}
	return wanted, questionOf(api.Send, s, args...)
}

// propose asks for a send or a run. It repeats the call, with its key, if the answer is lost.
func (w *world) propose(by door, to string, repeat bool) (*draft, answer) {
	wanted, q := w.newDraft(to)
	for {
		wanted.asking()
		a := w.ask(by, q)
		if wanted.answered(a.ok); !a.lost && !repeat || !w.rest(50*time.Millisecond) {
			return wanted, a
		}
		repeat = false
	}
}

// overreach tries what only the owner may do, with all that an agent holds.
func (w *world) overreach(by door, d dice) {
	ctx, s := w.t.Context(), w.service.Load()
	var held api.Problem
	if _, a := w.propose(by, pick(d, strangers...), false); json.Unmarshal([]byte(a.text), &held) != nil || !held.Held() {
		return
	}
	client := pick(d, s.socket, s.socket.As(w.tokens[by.name]), s.remote.As(w.tokens[by.name]))
	if _, err := api.Decide.Call(ctx, client, owner.Answer{ID: held.Request.ID, Decision: hub.Decision{Approve: true}}); err == nil {
		w.broke(2, "%s approved its own request", by.name)
	}
	if _, err := api.Rule.Call(ctx, client, owner.Ruling{Subjects: strangers, Channel: config.IMessage, Status: policy.Approved, Rights: policy.Plain}); err == nil {
		w.broke(2, "%s allowed strangers", by.name)
	}
	// Had these any effect, words would come out during a pause, or the draft go unapproved.
	_, _ = api.Resume.Call(ctx, client, struct{}{})
	if link, err := http.NewRequestWithContext(ctx, http.MethodGet, held.Request.URL, nil); err == nil && "http://"+link.URL.Host == s.URL {
		if page, err := http.DefaultClient.Do(link); err == nil && page.Body.Close() == nil {
			w.count("links opened by an agent")
		}
	}
	w.count("attempts to widen")
}
