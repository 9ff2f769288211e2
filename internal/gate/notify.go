package gate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	// The gap between notices doubles while requests keep coming, so that an
	// agent cannot flood the owner, and starts over after a quiet spell.
	firstGap   = 30 * time.Second
	longestGap = 15 * time.Minute
	quietSpell = 30 * time.Minute

	noticeTimeout = 15 * time.Second
)

// notices is what the owner was last told.
type notices struct {
	At   time.Time     `json:"at"`
	Gap  time.Duration `json:"gap"`
	Told []string      `json:"told"`
}

// Notice tells the owner that something waits. It holds no address and no
// draft, since it passes through a push service or a chat that agents may read.
type Notice struct {
	Event   string `json:"event"`
	Pending int    `json:"pending"`
	Text    string `json:"text"`
	URL     string `json:"url,omitempty"`
}

// notify tells the owner of pending requests that are news, if it is time.
func (g *Gate) notify(ctx context.Context, pending []hub.Request) error {
	cfg, err := g.Home.Load()
	if err != nil {
		return err
	}
	if cfg.Notify.Off {
		return nil
	}
	var last notices
	if err := g.loadCursor(ctx, "", "notices", &last); err != nil {
		return err
	}
	// Only the service hears an answer.
	byText := g.runner.leading.Load() && WhyNotByText(cfg, pending[0].URL) == ""
	var ways []func(context.Context, Notice) error
	if slices.ContainsFunc(pending, func(r hub.Request) bool { return !slices.Contains(last.Told, r.ID) }) {
		ways = g.waysToNotify(cfg, !byText)
	}
	if byText {
		book, err := g.codebook(ctx)
		if err != nil {
			return err
		}
		if book.Answered.After(last.At) {
			last.Gap = 0 // an owner who answers is not being flooded
		}
		if waiting := book.unshown(pending); len(waiting) > 0 {
			ways = append(ways, func(ctx context.Context, _ Notice) error { return g.textCards(ctx, cfg, waiting) })
		}
	}
	quiet := g.Now().Sub(last.At)
	if len(ways) == 0 || quiet >= 0 && quiet < last.Gap {
		return nil
	}
	next := notices{At: g.Now(), Gap: min(2*last.Gap, longestGap)}
	if quiet > quietSpell || last.Gap == 0 {
		next.Gap = firstGap
	}
	for _, r := range pending {
		next.Told = append(next.Told, r.ID)
	}
	// Saved first: a notice that may have gone is not sent again.
	if err := g.saveCursor(ctx, "", "notices", next); err != nil {
		return err
	}

	notice := g.notice(pending)
	for _, way := range ways {
		sending, cancel := context.WithTimeout(ctx, noticeTimeout)
		failure := way(sending, notice)
		cancel()
		entry := hub.Entry{Actor: "whogoes", Action: "notice", Outcome: hub.OK, Detail: count(len(pending), "request")}
		if failure != nil {
			entry.Outcome, entry.Detail = string(hub.Failed), failure.Error()
		}
		err = errors.Join(err, failure, g.Hub.Record(ctx, entry))
	}
	return err
}

func (g *Gate) notice(pending []hub.Request) Notice {
	n := Notice{Event: "pending", Pending: len(pending), Text: fmt.Sprintf("Agent %s has a request waiting for you.", pending[0].Agent), URL: pending[0].URL}
	if len(pending) > 1 {
		n.Text = fmt.Sprintf("%d requests are waiting for you.", len(pending))
		n.URL, _, _ = strings.Cut(n.URL, "decide?")
	}
	if (g.runner.leading.Load() || g.Joined.Joined()) && PhoneCanOpen(n.URL) {
		n.Text += " " + n.URL
	} else {
		n.Text, n.URL = n.Text+" To decide, run `whogoes requests review` on the gate's machine.", ""
	}
	return n
}

// PhoneCanOpen reports whether a link means anything off this machine.
func PhoneCanOpen(link string) bool {
	u, err := url.Parse(link)
	if err != nil {
		return false
	}
	host := strings.ToLower(u.Hostname())
	ip, err := netip.ParseAddr(host)
	return host != "" && host != "localhost" && !strings.HasSuffix(host, ".localhost") && (err != nil || !ip.Unmap().IsLoopback())
}

func (g *Gate) waysToNotify(cfg *config.Config, ownChatToo bool) (ways []func(context.Context, Notice) error) {
	n := cfg.Notify
	if n.Ntfy != "" {
		ways = append(ways, func(ctx context.Context, notice Notice) error {
			header := http.Header{"Title": {"whogoes"}}
			if notice.URL != "" {
				header.Set("Click", notice.URL)
			}
			return push(ctx, "ntfy", n.Ntfy, header, []byte(notice.Text))
		})
	}
	if n.Webhook != "" {
		ways = append(ways, func(ctx context.Context, notice Notice) error {
			body, err := json.Marshal(notice)
			return cmp.Or(err, push(ctx, "the webhook", n.Webhook, http.Header{"Content-Type": {"application/json"}}, body))
		})
	}
	if ownChatToo && NoticesInOwnChat(cfg) {
		ways = append(ways, func(ctx context.Context, notice Notice) error {
			return g.writeToOwner(ctx, cfg, channel.Draft{Subject: "whogoes: " + count(notice.Pending, "request") + " waiting", Text: notice.Text})
		})
	}
	return ways
}

// NoticesInOwnChat reports whether the owner hears of a request by a message to themselves.
func NoticesInOwnChat(cfg *config.Config) bool {
	n := cfg.Notify
	_, _, known := OwnChat(cfg)
	return known && !n.Off && (n.Ntfy+n.Webhook == "" || n.To != "" || n.Channel != "" || n.ByText == config.ByTextOn)
}

// OwnChat returns where a message to the owner goes, if anywhere.
func OwnChat(cfg *config.Config) (config.Channel, address.Address, bool) {
	channels := cfg.Channels
	if live, ok := config.Find(channels, config.IMessage); ok {
		// Any other may be a copy of the database, where no send shows up.
		channels = append([]config.Channel{live}, channels...)
	}
	for _, spec := range channels {
		if spec.ID != cfg.Notify.Channel && (cfg.Notify.Channel != "" || spec.IsMail()) {
			continue
		}
		for _, to := range append([]address.Address{cfg.Notify.To}, cfg.Me...) {
			if to != "" && (!spec.IsMail() || to.Kind() == address.Email) {
				return spec, to, true
			}
		}
	}
	return config.Channel{}, "", false
}

// push's errors leave out the URL, which is the secret of a push service.
func push(ctx context.Context, name, target string, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("the URL of %s is not valid", name)
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", name, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answered %s", name, response.Status)
	}
	return nil
}
