package hub

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/url"
	"strconv"

	"github.com/whogoes/whogoes/internal/fault"
)

func (h *Hub) link(key string, r Request) string {
	expires := strconv.FormatInt(r.CreatedAt.Add(RequestLasts).Unix(), 10)
	return h.URL() + "/decide?" + url.Values{"r": {r.ID}, "exp": {expires}, "sig": {sign(key, r.ID, expires)}}.Encode()
}

func sign(key, id, expires string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("decide." + id + "." + expires))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

var errBadLink = fault.NotFound.Errorf("this link is damaged, or is not yours; anything that is waiting for you is at the door")

// Follow returns the request that a link's query names. A link grants nothing:
// show the request only to the signed-in owner.
func (a *Account) Follow(ctx context.Context, query url.Values) (Request, error) {
	// snazi's short links carry only a code, which is the request's id.
	if code := cmp.Or(query.Get("s"), query.Get("a")); code != "" {
		r, err := a.Request(ctx, code)
		if errors.Is(err, ErrNoRequest) {
			err = errBadLink
		}
		return r, err
	}
	var key string
	if err := a.hub.db.QueryRowContext(ctx, `SELECT link_key FROM accounts WHERE id = $1`, a.id).Scan(&key); err != nil {
		return Request{}, unavailable(err)
	}
	id, expires := query.Get("r"), query.Get("exp")
	seconds, err := strconv.ParseInt(expires, 10, 64)
	if err != nil || !hmac.Equal([]byte(query.Get("sig")), []byte(sign(key, id, expires))) {
		return Request{}, errBadLink
	}
	if a.hub.Now().Unix() >= seconds {
		return Request{}, fault.NotFound.Errorf("this link has expired; the agent can ask again")
	}
	return a.Request(ctx, id)
}
