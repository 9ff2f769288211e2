package snazi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

// Row is one decision in snazi's list.
type Row struct {
	Channel   string        `json:"channel_id"`
	Sender    string        `json:"sender_address"`
	Label     string        `json:"label"`
	Status    policy.Status `json:"status"`
	DecidedAt time.Time     `json:"decided_at"`
	DecidedBy string        `json:"decided_by"`
}

// Automatic reports whether snazi approved the sender by itself, on a send.
func (r Row) Automatic() bool {
	return r.Status == policy.Approved && r.DecidedBy == "auto-approve-on-send"
}

const (
	listTime = 30 * time.Second
	maxList  = 32 << 20
)

// PageLimit is the most rows that snazi's database gives by default. Its API has no way to ask for more.
const PageLimit = 1000

// Senders fetches one channel's list with the read token. It follows no redirect,
// so the token goes only where snazi sent it.
func (c *Config) Senders(ctx context.Context, channel string) ([]Row, error) {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	target := strings.TrimRight(strings.TrimSpace(c.APIURL), "/") + "/api/senders?channel=" + url.QueryEscape(channel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, fault.Invalid.Errorf("apiUrl in snazi's settings is not a URL; correct it there")
	}
	request.Header.Set("X-Api-Key", strings.TrimSpace(c.APIKey))
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, fault.Upstream.Errorf("cannot reach snazi's server: %w; run this again when it is back", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, fault.Upstream.Errorf("snazi's server refused the read token; copy the current one from its Account page to apiKey in snazi's settings")
	} else if response.StatusCode != http.StatusOK {
		return nil, fault.Upstream.Errorf("snazi's server answered %s; check apiUrl in its settings, or try later", response.Status)
	}
	var list struct {
		Senders []Row `json:"senders"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxList)).Decode(&list); err != nil || list.Senders == nil {
		return nil, fault.Upstream.Errorf("snazi's server did not answer with a sender list of at most %d MiB; check apiUrl in its settings", maxList>>20)
	}
	return slices.DeleteFunc(list.Senders, func(r Row) bool { return r.Channel != channel }), nil
}
