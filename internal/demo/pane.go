package demo

import (
	"crypto/subtle"
	"embed"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

//go:embed pane
var paneFiles embed.FS

const (
	// keyHeader carries the pane's key. No form, and no other site's script, can send it.
	keyHeader = "Whogoes-Demo"
	maxText   = 2000
)

func (s *stage) paneURL() string { return s.app.URL() + "/demo#" + s.paneKey }

// pane is the phone and what the agent gets. It shares the origin of the owner's pages, so it can sign in to them.
func (s *stage) pane() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /demo":          file("pane.html", "text/html"),
		"GET /demo/pane.css": file("pane.css", "text/css"),
		"GET /demo/pane.js":  file("pane.js", "text/javascript"),
		"GET /demo/news":     s.call(s.news),
		"POST /demo/text":    s.call(s.text),
		"POST /demo/pair":    s.call(s.pairing),
	}
}

func file(name, kind string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", kind+"; charset=utf-8")
		http.ServeFileFS(w, r, paneFiles, "pane/"+name)
	}
}

func (s *stage) call(answer func(http.ResponseWriter, *http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get(keyHeader)), []byte(s.paneKey)) != 1 {
			http.Error(w, "This link is not that of the running demo. Open the whole link that `whogoes demo` printed.", http.StatusForbidden)
			return
		}
		switch value, err := answer(w, r); {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // it fails only if the browser has gone
		case fault.KindOf(err) == fault.Invalid:
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

type waiting struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

type news struct {
	Entries  []entry                  `json:"entries"`
	Standing map[string]policy.Status `json:"standing"`
	Waiting  []waiting                `json:"waiting"`
}

func (s *stage) news(_ http.ResponseWriter, r *http.Request) (any, error) {
	if err := s.phone.collect(); err != nil {
		return nil, err
	}
	rules, err := s.app.Account.Rules(r.Context(), config.IMessage)
	if err != nil {
		return nil, err
	}
	seen, _ := strconv.Atoi(r.FormValue("after")) // without it, from the start
	n := news{s.log.after(seen), map[string]policy.Status{}, []waiting{}}
	set := policy.NewSet(rules, nil, s.app.Gate.Now())
	for _, person := range []string{friend, stranger} {
		n.Standing[person] = set.Match(address.Address(person)).Status
	}
	open, err := s.app.Account.Requests(r.Context(), hub.RequestQuery{Open: true})
	for _, request := range open {
		if request.Status == hub.Pending {
			n.Waiting = append(n.Waiting, waiting{hub.Visible(request.Card.Title), request.URL})
		}
	}
	return n, err
}

func (s *stage) text(w http.ResponseWriter, r *http.Request) (any, error) {
	var typed struct {
		From string `json:"from"`
		Chat string `json:"chat"`
		Text string `json:"text"`
	}
	if err := api.Decode(w, r, api.MaxBody, &typed); err != nil {
		return nil, err
	}
	m := sim.Message{Text: strings.TrimSpace(typed.Text)}
	switch {
	case m.Text == "" || utf8.RuneCountInString(m.Text) > maxText:
		return nil, fault.Invalid.Errorf("type a text of 1 to %d characters", maxText)
	case !slices.Contains([]string{sim.OwnerPhone, friend, stranger, plumber}, typed.Chat):
		return nil, fault.Invalid.Errorf("the phone has no such chat; choose one that it shows")
	case typed.From == sim.OwnerPhone:
		m.To = typed.Chat
	case typed.From == typed.Chat:
		m.From = typed.From
	default:
		return nil, fault.Invalid.Errorf("that person is not in this chat; type as the owner, or as the other person")
	}
	return s.phone.write(m)
}

func (s *stage) pairing(_ http.ResponseWriter, r *http.Request) (any, error) {
	return s.app.Account.PairingLink(r.Context(), director)
}
