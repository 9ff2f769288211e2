package gate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mention"
)

// What we send through Messages is stored as the owner's own row. So each send is
// noted before it goes, by whichever process makes it, and its rows after.

const (
	// sendsKept outlasts the furthest that a feed catches up.
	sendsKept = channel.CatchUpReach + 24*time.Hour
	// rowsLag is how long after an unconfirmed send its row may still be written.
	rowsLag = time.Minute
	// sendsLast bounds a send whose end was never noted.
	sendsLast = 5 * time.Minute
	// sendWait is how long the router waits to learn the rows of a send under way.
	sendWait = 10 * time.Second
)

// limit is the most sends of one kind to one chat in a sliding window.
type limit struct {
	most   int
	window time.Duration
}

// ErrLoop refuses a reply past its chat's cap.
var ErrLoop = fault.Throttled.Errorf("this chat has had so many replies that it may be a loop, so nothing was sent; wait before replying again")

// chatKey counts the chats with each of the owner's addresses as one.
func chatKey(cfg *config.Config, chat address.Address) string {
	if cfg.IsMe(chat) {
		return string(me)
	}
	return string(chat.Public())
}

// transmit sends a draft, unless it cannot be noted or would pass a limit.
func (g *Gate) transmit(ctx context.Context, cfg *config.Config, sender channel.Sender, d channel.Draft, kind string, limits ...limit) (channel.Receipt, error) {
	id, err := g.noteSend(ctx, chatKey(cfg, d.To[0]), kind, limits)
	if err != nil {
		return channel.Receipt{}, err
	}
	receipt, failure := sender.Send(ctx, d)
	messages, err := json.Marshal(append([]string{}, receipt.IDs...))
	if err == nil {
		_, err = g.db.ExecContext(context.WithoutCancel(ctx), `UPDATE sends SET ended = $2, confirmed = $3, messages = $4 WHERE id = $1`,
			id, g.Now().UnixMilli(), failure == nil, string(messages))
	}
	g.logFailure("cannot note the end of a send", err)
	return receipt, failure
}

func (g *Gate) noteSend(ctx context.Context, chat, kind string, limits []limit) (id int64, _ error) {
	db, err := g.database(ctx)
	if err != nil {
		return 0, err
	}
	g.noting.Lock()
	defer g.noting.Unlock()
	if err := g.withinLimits(ctx, chat, kind, limits); err != nil {
		return 0, err
	}
	if _, err = db.ExecContext(ctx, `DELETE FROM sends WHERE began < $1`, g.Now().Add(-sendsKept).UnixMilli()); err == nil {
		err = db.QueryRowContext(ctx, `INSERT INTO sends (chat, kind, began) VALUES ($1, $2, $3) RETURNING id`, chat, kind, g.Now().UnixMilli()).Scan(&id)
	}
	if err != nil {
		return 0, fault.Unavailable.Errorf("cannot note the send, so nothing was sent: %w", err)
	}
	return id, nil
}

func (g *Gate) withinLimits(ctx context.Context, chat, kind string, limits []limit) error {
	db, err := g.database(ctx)
	for i := 0; err == nil && i < len(limits); i++ {
		var sent int
		err = db.QueryRowContext(ctx, `SELECT count(*) FROM sends WHERE chat = $1 AND began > $2 AND kind = $3`,
			chat, g.Now().Add(-limits[i].window).UnixMilli(), kind).Scan(&sent)
		if sent >= limits[i].most {
			return ErrLoop
		}
	}
	return err
}

// ErrMayBeOurs is why a row that looks like the owner's is not acted on.
var ErrMayBeOurs = fault.Conflict.Errorf("it cannot be told from a message that whogoes may have sent there just then; if it was yours, send it again in a minute")

// SentByUs reports whether a row of the owner's account is one of our own sends.
// It fails with ErrMayBeOurs if a send to that chat was never confirmed.
func (g *Gate) SentByUs(ctx context.Context, h Heard) (bool, error) {
	if !h.Owner {
		return false, nil
	}
	cfg, err := g.Home.Load()
	if err != nil {
		return false, err
	}
	db, err := g.database(ctx)
	if err != nil {
		return false, err
	}
	// A note's copy can bear a date just before the send's.
	at, slack := h.Envelope.Time.UnixMilli(), (2 * time.Second).Milliseconds()
	for deadline := time.Now().Add(sendWait); ; {
		var ours, underWay, unconfirmed int
		if err := db.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE instr(messages, json_quote($1))), count(*) FILTER (WHERE ended ISNULL AND began > $6 - $5),
				count(*) FILTER (WHERE NOT confirmed AND $3 < ifnull(ended, began + $5) + $7)
			FROM sends WHERE chat = $2 AND began BETWEEN $3 - $8 AND $3 + $4`,
			h.Envelope.ID, chatKey(cfg, h.Envelope.Chat), at, slack, sendsLast.Milliseconds(), g.Now().UnixMilli(), rowsLag.Milliseconds(), longestRun.Milliseconds(),
		).Scan(&ours, &underWay, &unconfirmed); err != nil {
			return false, err
		}
		switch {
		case ours > 0, unconfirmed == 0, h.SelfChat && h.Message.Text != "": // there, a text of ours has the marker
			return ours > 0, nil
		case underWay == 0 || time.Now().After(deadline):
			return false, ErrMayBeOurs
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(lockRetry / 4):
		}
	}
}

func (g *Gate) responders() []string {
	if g.Responders == nil {
		return nil
	}
	return g.Responders()
}

// refuseCommand stops an agent from speaking to the router in the owner's voice.
func (v *view) refuseCommand(text string) error {
	if v.spec.IsMail() {
		return nil
	}
	if names := mention.Among(text, v.responders()); len(names) > 0 {
		return fault.Refused.Errorf("nothing was sent, because @%s in the text would summon an agent as if the owner had written it; leave out the @", names[0])
	}
	if mention.PassesForApproval(text) {
		return fault.Refused.Errorf("nothing was sent, because the text could pass for the owner's answer to a request, or for the gate's notice of one; only the owner decides")
	}
	if _, is := mention.ParseCommand(text); is {
		return fault.Refused.Errorf("nothing was sent, because the text is one of the owner's commands; say it in other words")
	}
	return nil
}
