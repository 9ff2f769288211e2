// Package gmail is the channel for a Google account: Gmail and Google Calendar.
//
// It keeps inside Gmail's per-user quota, which allows 300 senders or 100 bodies
// a minute. Listing asks only for the headers that name authors, recipients and
// Google's verdict, and never for a subject or a snippet.
package gmail

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

const (
	mailURL     = "https://gmail.googleapis.com"
	calendarURL = "https://www.googleapis.com"
	me          = "/gmail/v1/users/me"
)

// What calls cost of the quota. The others cost 1.
const (
	unitsPerMinute = 6000
	costHistory    = 2
	costList       = 5
	costChange     = 5
	costGet        = 20
	costTrash      = 20
	costRaw        = 60
	costSend       = 100
)

// poll is how often a watcher asks for the history id, which costs 1.
const poll = 5 * time.Second

// Options configures a Channel.
type Options struct {
	// ID is the channel's name, as errors give it.
	ID string
	// Dir is the channel's own folder.
	Dir string
	// Token is oauth.Source.Token, for the provider that OAuth returns.
	Token func(ctx context.Context, rejected string) (string, error)
	// Progress is as in mailbox.Options.
	Progress func(done, total int)

	// BaseURL replaces the origin of both APIs. It and the rest default to Google's.
	BaseURL, AuthURL, TokenURL string
	Clock                      provider.Clock
}

// Channel is one Google account.
type Channel struct {
	*mailbox.Mailbox
	mail, calendar api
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
	mail, err := provider.New(provider.Config{
		Name: "Gmail", BaseURL: cmp.Or(o.BaseURL, mailURL), Token: o.Token, Explain: explain, Clock: o.Clock,
		// The extra second allows for a call's time on the way.
		Quota: provider.Quota{Units: unitsPerMinute, Per: time.Minute + time.Second},
	})
	if err != nil {
		return nil, err
	}
	calendar, err := provider.New(provider.Config{
		Name: "Google Calendar", BaseURL: cmp.Or(o.BaseURL, calendarURL) + "/calendar/v3", Token: o.Token, Explain: explain, Clock: o.Clock,
	})
	if err != nil {
		return nil, err
	}
	c := &Channel{mail: api{mail, renewal(o.ID)}, calendar: api{calendar, renewal(o.ID)}}
	c.Mailbox = mailbox.New(source{c.mail}, mailbox.Options{Dir: o.Dir, Basis: "gmail", Progress: o.Progress, Poll: poll})
	return c, nil
}

// api adds the next step to the errors that only the owner can cure.
type api struct {
	client *provider.Client
	renew  string
}

// call decodes the answer into out, unless out is nil.
func (a api) call(ctx context.Context, req provider.Request, out any) error {
	if out == nil {
		_, err := a.client.Do(ctx, req)
		return a.advise(err)
	}
	return a.advise(a.client.JSON(ctx, req, out))
}

// list is call for a GET that Gmail answers with no body when there is nothing to list.
func (a api) list(ctx context.Context, req provider.Request, out any) error {
	response, err := a.client.Do(ctx, req)
	if err == nil && len(response.Body) > 0 && json.Unmarshal(response.Body, out) != nil {
		return errMalformed
	}
	return a.advise(err)
}

var errMalformed = fault.Upstream.Errorf("Google's answer is not as its API documents; try again")

func (a api) advise(err error) error {
	switch {
	case provider.StatusOf(err) == http.StatusUnauthorized:
		return fault.LoginExpired.Errorf("Google no longer accepts this login; %s", a.renew)
	case provider.CodeOf(err) == "insufficientPermissions":
		return fault.LoginExpired.Errorf("this login was not given the permission for that; the owner must %s and grant it", a.renew)
	case provider.CodeOf(err) == "accessNotConfigured":
		return fault.Config.Errorf("%w: the owner must enable this API in the OAuth client's Google Cloud project", err)
	}
	return err
}

func explain(_ int, body []byte) (code string, rateLimited bool) {
	var answer struct {
		Error struct{ Errors []struct{ Reason string } }
	}
	if json.Unmarshal(body, &answer) != nil || len(answer.Error.Errors) == 0 {
		return "", false
	}
	code = answer.Error.Errors[0].Reason
	return code, code == "rateLimitExceeded" || code == "userRateLimitExceeded"
}

// Apply files messages. Archiving takes them out of the inbox.
func (c *Channel) Apply(ctx context.Context, action channel.Action, ids []string) (int, error) {
	return mailbox.ApplyEach(ctx, action, ids, func(ctx context.Context, id string) error {
		req := provider.Request{Method: http.MethodPost, Path: messagePath(id) + "/modify", Repeatable: true, Cost: costChange}
		switch action {
		case channel.Delete:
			req.Path, req.Cost = messagePath(id)+"/trash", costTrash
		case channel.Archive:
			req.JSON = map[string][]string{"removeLabelIds": {"INBOX"}}
		case channel.MarkRead:
			req.JSON = map[string][]string{"removeLabelIds": {"UNREAD"}}
		case channel.MarkUnread:
			req.JSON = map[string][]string{"addLabelIds": {"UNREAD"}}
		}
		return c.mail.call(ctx, req, nil)
	})
}

func messagePath(id string) string { return me + "/messages/" + provider.Segment(id) }
