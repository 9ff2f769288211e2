// Package outlook is the channel for a Microsoft account, through Graph: mail,
// inbox rules and calendars.
//
// Every call asks for immutable ids, so a message keeps its id when it is filed.
// Every listing names its fields, so no subject, preview or body property comes
// with it. At most four calls run at once, which is Graph's limit for a mailbox.
package outlook

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

const graphURL = "https://graph.microsoft.com/v1.0"

// Options configures a Channel.
type Options struct {
	// ID is the channel's name, as errors give it.
	ID string
	// Dir is the channel's own folder.
	Dir string
	// Tenant is a directory's id or domain. It defaults to "common".
	Tenant string
	// Token is oauth.Source.Token, for the provider that OAuth returns.
	Token func(ctx context.Context, rejected string) (string, error)
	// Progress is as in mailbox.Options.
	Progress func(done, total int)

	// BaseURL ends in Graph's version. It and the rest default to Microsoft's.
	BaseURL, AuthURL, TokenURL string
	Clock                      provider.Clock
}

// Channel is one Microsoft account.
type Channel struct {
	*mailbox.Mailbox
	graph *graph
}

var _ interface {
	channel.Channel
	channel.Directory
	channel.Correspondents
	channel.Owned
	channel.Sender
	channel.Manager
	channel.Filterer
	channel.Calendars
} = (*Channel)(nil)

// New does no I/O.
func New(o Options) (*Channel, error) {
	client, err := provider.New(provider.Config{
		Name: "Outlook", BaseURL: cmp.Or(o.BaseURL, graphURL), Token: o.Token, Explain: explain, Clock: o.Clock,
		Header: http.Header{"Prefer": {immutableIDs}}, AtOnce: 4,
		Quota: provider.Quota{Units: 10_000, Per: 10 * time.Minute},
	})
	if err != nil {
		return nil, err
	}
	g := &graph{client: client, renew: renewal(o.ID)}
	return &Channel{mailbox.New(source{g}, mailbox.Options{Dir: o.Dir, Basis: "outlook", Progress: o.Progress}), g}, nil
}

// Apply files messages. It deletes by moving, since Graph's DELETE need not use Deleted Items.
func (c *Channel) Apply(ctx context.Context, action channel.Action, ids []string) (int, error) {
	return mailbox.ApplyEach(ctx, action, ids, func(ctx context.Context, id string) error {
		req := provider.Request{Method: http.MethodPost, Path: messagePath(id) + "/move", Query: selecting("id"), Repeatable: true}
		switch action {
		case channel.Archive:
			req.JSON = map[string]string{"destinationId": "archive"}
		case channel.Delete:
			req.JSON = map[string]string{"destinationId": "deleteditems"}
		case channel.MarkRead, channel.MarkUnread:
			req.Method, req.Path, req.JSON = http.MethodPatch, messagePath(id), map[string]bool{"isRead": action == channel.MarkRead}
		}
		return c.graph.call(ctx, req, nil)
	})
}

func messagePath(id string) string { return "/me/messages/" + provider.Segment(id) }

func selecting(fields string) url.Values { return url.Values{"$select": {fields}} }
