package gate

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// watchCursor starts the names of watch's rows among an agent's cursors.
	watchCursor   = "watch/"
	maxCursors    = 1000
	maxCursorName = 64
	// idStep is what a place is padded to, since it grows with strangers' edits too.
	idStep = 768
)

// place is where a stream stands.
type place struct {
	Channels map[string]channel.Position `json:"c"`
	Requests requestsSeen                `json:"r"`
}

func checkCursorName(name string) error {
	odd := func(r rune) bool { return r <= ' ' || r > '~' }
	if name == "" || len(name) > maxCursorName || strings.ContainsFunc(name, odd) {
		return fault.Invalid.Errorf("a cursor's name is 1 to %d ASCII characters without spaces, such as inbox", maxCursorName)
	}
	return nil
}

func (c *call) startingPlace(ctx context.Context, q WatchQuery) (p place, err error) {
	if q.Cursor != "" {
		if err := checkCursorName(q.Cursor); err != nil {
			return p, err
		}
	}
	switch {
	case q.After != "":
		p, err = c.openPlace(c.agent.Name, q.After)
	case q.Cursor != "":
		err = c.loadCursor(ctx, c.agent.Name, watchCursor+q.Cursor, &p)
	}
	if err == nil && p.Channels == nil {
		p.Channels = map[string]channel.Position{}
		p.Requests, err = c.requestsNow(ctx)
	}
	return p, err
}

func (g *Gate) savePlace(ctx context.Context, agent, name string, p place) error {
	db, err := g.database(ctx)
	if err != nil {
		return err
	}
	var others int
	if err := db.QueryRowContext(ctx, `SELECT count(*) FROM cursors WHERE agent = $1 AND name <> $2 AND name LIKE $3`,
		agent, watchCursor+name, watchCursor+"%").Scan(&others); err != nil {
		return fault.Unavailable.Errorf("cannot read the cursors: %w", err)
	}
	if others >= maxCursors {
		return fault.TooLarge.Errorf("agent %s has %d cursors, which is the most; use one of their names again", agent, maxCursors)
	}
	return g.saveCursor(ctx, agent, watchCursor+name, p)
}

// Acknowledgement says that a listener has dealt with all up to an event.
type Acknowledgement struct {
	Cursor string `json:"cursor"`
	ID     string `json:"id" jsonschema:"the id of the last event dealt with"`
}

// Acknowledged is the answer once the cursor is on disk.
type Acknowledged struct {
	OK bool `json:"ok"`
}

// Acknowledge moves the caller's cursor to just after an event. Sending an event
// never does, since what was sent need not have been received. It works during a
// pause, so that what came just before is not repeated.
func (g *Gate) Acknowledge(ctx context.Context, caller Caller, a Acknowledgement) (Acknowledged, error) {
	c, err := g.identify(caller, "watch")
	if err != nil {
		return Acknowledged{}, err
	}
	if err := c.need(ctx, config.Read); err != nil {
		return Acknowledged{}, err
	}
	if err := checkCursorName(a.Cursor); err != nil {
		return Acknowledged{}, err
	}
	p, err := g.openPlace(c.agent.Name, a.ID)
	if err == nil {
		err = g.savePlace(ctx, c.agent.Name, a.Cursor, p)
	}
	return Acknowledged{err == nil}, err
}

// placeCipher seals ids, because a place counts rows that the agent is not told
// of, such as strangers' reactions.
func (g *Gate) placeCipher() (cipher.AEAD, error) {
	secret, err := g.hash("event ids")
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (g *Gate) sealPlace(agent string, p place) (string, error) {
	aead, err := g.placeCipher()
	if err != nil {
		return "", err
	}
	plain, err := json.Marshal(p)
	plain = append(plain, bytes.Repeat([]byte(" "), idStep-len(plain)%idStep)...)
	return base64.RawURLEncoding.EncodeToString(aead.Seal(nil, nil, plain, []byte(agent))), err
}

func (g *Gate) openPlace(agent, id string) (p place, _ error) {
	aead, err := g.placeCipher()
	if err != nil {
		return p, err
	}
	plain, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(id))
	if err == nil {
		plain, err = aead.Open(nil, nil, plain, []byte(agent))
	}
	if err != nil || json.Unmarshal(plain, &p) != nil {
		return p, fault.Invalid.Errorf("that is not the id of an event that this gate sent you; give one whole, or none to start from now")
	}
	return p, nil
}
