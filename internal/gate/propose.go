package gate

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	maxWhy = 500
	maxKey = 200
)

// Intent is what an agent may add to anything that it asks to have done.
type Intent struct {
	Key string `json:"key,omitempty" jsonschema:"any unique word: repeating the call with it returns the first outcome and does nothing twice"`
	Why string `json:"why,omitempty" jsonschema:"your reason, which the owner sees as a quote if they are asked"`
}

// proposal is a typed payload with the card drawn from it.
type proposal struct {
	kind, channel string
	payload       any
	files         []channel.File
	card          hub.Card
	// allowance is set if the rules allow it without asking.
	allowance *hub.Allowance
	lasts     time.Duration

	why, id, inputHash string
}

// carryOut takes what an agent asks for through the request mechanism, and
// returns its result, or an Unfinished error. Input identifies the asking, so
// that a repeat with the same key is answered without planning again.
func carryOut[Result any](ctx context.Context, c *call, intent Intent, input any, plan func() (proposal, error)) (result Result, _ error) {
	r, err := c.requestFor(ctx, intent, input, plan)
	if err != nil {
		return result, err
	}
	if r, err = c.Await(ctx, r.ID); err != nil {
		return result, err
	}
	if r.Status != hub.Done {
		return result, &Unfinished{r}
	}
	err = json.Unmarshal(r.Result, &result)
	return result, err
}

func (c *call) requestFor(ctx context.Context, intent Intent, input any, plan func() (proposal, error)) (r hub.Request, err error) {
	var id, inputHash string
	if intent.Key != "" {
		if len(intent.Key) > maxKey {
			return r, fault.Invalid.Errorf("a key has at most %d bytes", maxKey)
		}
		if id, err = c.hash("key", c.agent.Name, intent.Key); err != nil {
			return r, err
		}
		if inputHash, err = c.hash(c.action, input); err != nil {
			return r, err
		}
		id = id[:hub.IDLength]
		if r, err = c.Hub.Request(ctx, id); err == nil {
			err = c.record(ctx, hub.Entry{Channel: r.Channel, Outcome: hub.OK, Request: r.ID, Detail: "repeated with the same key"})
		}
	}
	if id == "" || fault.KindOf(err) == fault.NotFound {
		var p proposal
		if p, err = plan(); err != nil {
			return r, err
		}
		p.why, p.id, p.inputHash = intent.Why, id, inputHash
		r, err = c.file(ctx, p)
	}
	if err == nil && id != "" && r.InputHash != inputHash {
		err = fault.Conflict.Errorf("that key was used for something else (request %s); choose a new key", r.ID)
	}
	return r, err
}

// file keeps a proposal's payload here, and gives the hub its hash and card.
func (c *call) file(ctx context.Context, p proposal) (hub.Request, error) {
	if p.card.Why = strings.TrimSpace(p.why); utf8.RuneCountInString(p.card.Why) > maxWhy {
		return hub.Request{}, fault.Invalid.Errorf("the reason has more than %d characters; shorten it", maxWhy)
	}
	payload, err := json.Marshal(p.payload)
	if err != nil {
		return hub.Request{}, err
	}
	f := hub.Filing{ID: p.id, Keyed: p.id != "", Agent: c.agent.Name, Kind: p.kind, Channel: p.channel,
		InputHash: p.inputHash, Card: p.card, Lasts: p.lasts, Allowance: p.allowance}
	if !f.Keyed {
		f.ID = hub.NewID()
	}
	if f.Hash, err = c.payloadHash(f.Agent, f.Kind, f.Channel, payload); err != nil {
		return hub.Request{}, err
	}
	if p.card.Standing == hub.StandingRule {
		return c.submit(ctx, f)
	}
	if f.PayloadRef, err = c.hold(f.ID, payload, p.files); err != nil {
		return hub.Request{}, err
	}
	r, err := c.submit(ctx, f)
	// If the hub's answer was lost the request may exist, so the sweep decides.
	if r.PayloadRef != f.PayloadRef && fault.KindOf(err) != fault.Unavailable && fault.KindOf(err) != fault.Uncertain {
		c.erase(f.PayloadRef)
	}
	return r, err
}

func (g *Gate) payloadHash(agent, kind, channel string, payload []byte) (string, error) {
	return g.hash("payload", agent, kind, channel, payload)
}

// hash is keyed, so that whoever holds one cannot try guesses at a short text.
func (g *Gate) hash(parts ...any) (string, error) {
	key, err := g.hashKey()
	if err != nil {
		return "", fault.Unavailable.Errorf("cannot use the gate's key: %w", err)
	}
	mac := hmac.New(sha256.New, key)
	if err := json.NewEncoder(mac).Encode(parts); err != nil {
		return "", err
	}
	return strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(mac.Sum(nil))), nil
}

func (g *Gate) hashKey() ([]byte, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.key != nil {
		return g.key, nil
	}
	path := g.Home.Path(config.KeyFile)
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Linking fails if another process got there first, and then we read theirs.
		temp := path + "." + hub.NewID()
		if err := config.WriteFile(temp, []byte(rand.Text()+rand.Text()), 0o600); err != nil {
			return nil, err
		}
		if err := errors.Join(os.Link(temp, path), os.Remove(temp)); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		key, err = os.ReadFile(path)
	}
	if err == nil {
		g.key = key
	}
	return key, err
}
