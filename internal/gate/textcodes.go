package gate

import (
	"context"
	"crypto/hmac"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
)

const (
	// This many wrong codes within lockTime lock answering by text for lockTime.
	maxWrongCodes = 5
	lockTime      = time.Hour
	// spentKept is how long after its request's expiry a code is still told from a wrong one.
	spentKept = 24 * time.Hour
)

// codebook is what answering by text keeps. It holds no code and no draft.
type codebook struct {
	Shown       []shownCard `json:"shown"`
	Wrong       []time.Time `json:"wrong"`
	LockedUntil time.Time   `json:"locked_until"`
	// Answered is when the owner last gave a right code.
	Answered time.Time `json:"answered"`
}

// shownCard is a request that a text has put to the owner.
type shownCard struct {
	Request string `json:"request"`
	Hash    string `json:"hash"`
	// Seal is a keyed hash of the code with Request and Hash, or empty if the card got no code.
	Seal    string    `json:"seal,omitempty"`
	At      time.Time `json:"at"`
	Expires time.Time `json:"expires"`
}

func (g *Gate) codebook(ctx context.Context) (book codebook, err error) {
	err = g.loadCursor(ctx, "", "codes", &book)
	return book, err
}

// changeCodebook saves the book whether or not the change did anything, so that
// a guess that cannot be counted gets no answer either.
func (g *Gate) changeCodebook(ctx context.Context, change func(*codebook) error) error {
	g.coding.Lock()
	defer g.coding.Unlock()
	book, err := g.codebook(ctx)
	if err != nil {
		return err
	}
	book.Shown = slices.DeleteFunc(book.Shown, func(s shownCard) bool { return g.Now().Sub(s.Expires) > spentKept })
	book.Wrong = slices.DeleteFunc(book.Wrong, func(at time.Time) bool { return g.Now().Sub(at) > lockTime })
	if err := change(&book); err != nil {
		return err
	}
	return g.saveCursor(ctx, "", "codes", book)
}

// unshown returns those of the requests that no text has put to the owner.
func (b *codebook) unshown(pending []hub.Request) []hub.Request {
	return slices.DeleteFunc(slices.Clone(pending), func(r hub.Request) bool {
		return slices.ContainsFunc(b.Shown, func(s shownCard) bool { return s.Request == r.ID })
	})
}

func (g *Gate) seal(code, request, hash string) (string, error) {
	return g.hash("code", code, request, hash)
}

// cardOf returns nil for a code that was never given out.
func (g *Gate) cardOf(book *codebook, code string) (*shownCard, error) {
	for _, s := range book.Shown {
		if seal, err := g.seal(code, s.Request, s.Hash); err != nil || hmac.Equal([]byte(seal), []byte(s.Seal)) {
			return &s, err
		}
	}
	return nil, nil
}

func (g *Gate) unusedCode(book *codebook) (string, error) {
	for {
		code := mention.NewCode()
		if taken, err := g.cardOf(book, code); err != nil || taken == nil {
			return code, err
		}
	}
}

// Redeem returns the request whose code the owner has texted, with the hash that
// they were shown. It decides nothing. Its errors are for the owner, and hold no code.
func (g *Gate) Redeem(ctx context.Context, h Heard) (r hub.Request, _ error) {
	cfg, err := g.Home.Load()
	switch {
	case err != nil:
		return r, err
	case !h.SelfChat || h.Answer == nil:
		return r, fault.Refused.Errorf("only your own iMessage to yourself decides")
	case h.Message.Edited:
		return r, fault.Refused.Errorf("an edited text decides nothing; send it as a new one")
	}
	if off := WhyNotByText(cfg, ""); off != "" {
		return r, errNotByText(off)
	}
	var card *shownCard
	var refusal error
	if err := g.changeCodebook(ctx, func(book *codebook) (err error) {
		card, err = g.cardOf(book, h.Answer.Code)
		switch refusal = book.locked(g.Now()); {
		case refusal != nil:
		case card == nil:
			refusal = book.miss(g.Now())
		case h.Envelope.Time.Before(card.At):
			refusal = fault.Refused.Errorf("that text is older than the notice that it answers; send it again")
		default:
			book.Answered = g.Now()
		}
		return err
	}); err != nil {
		return r, err
	}
	if refusal != nil {
		g.logFailure("cannot record a refused answer", g.Hub.Record(ctx, hub.Entry{Actor: "text", Action: "answer", Channel: h.Channel, Outcome: hub.Refused, Detail: refusal.Error()}))
		return r, refusal
	}
	if r, err = g.Hub.Request(ctx, card.Request); err != nil {
		return r, err
	}
	if off := WhyNotByText(cfg, r.URL); off != "" {
		return r, errNotByText(off)
	}
	r.Hash = card.Hash
	return r, nil
}

// ByTextLockedUntil returns when the last lock for wrong codes ends, or ended.
func (g *Gate) ByTextLockedUntil(ctx context.Context) (time.Time, error) {
	book, err := g.codebook(ctx)
	return book.LockedUntil, err
}

func errNotByText(why string) error {
	return fault.Refused.Errorf("answering by text is off, because %s; decide on the pages, or with `whogoes requests review`", why)
}

func (b *codebook) locked(now time.Time) error {
	if !now.Before(b.LockedUntil) {
		return nil
	}
	return fault.Throttled.Errorf("after %d wrong codes, answering by text is locked until %s; meanwhile decide with `whogoes requests review`. If those were not yours, something can send iMessages as you",
		maxWrongCodes, b.LockedUntil.Local().Format("15:04 MST"))
}

// miss counts a wrong code.
func (b *codebook) miss(now time.Time) error {
	if b.Wrong = append(b.Wrong, now); len(b.Wrong) < maxWrongCodes {
		return fault.NotFound.Errorf("no request has that code; check it against the notice (%s left)", count(maxWrongCodes-len(b.Wrong), "attempt"))
	}
	b.Wrong, b.LockedUntil = nil, now.Add(lockTime)
	return b.locked(now)
}
