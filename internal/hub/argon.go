package hub

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// The argon2id costs are OWASP's, and are stored with each hash.
	argonMemoryKiB = 19 * 1024
	argonPasses    = 2
	argonFormat    = "$argon2id$v=19$m=%d,t=%d,p=1$%s"

	// maxHashQueue is a few seconds' work.
	maxHashQueue = 64
)

// hasher runs argon2 on half the cores at most, so that a crowd at the sign-in
// page neither fills memory nor holds up the gates.
type hasher struct {
	slots  chan struct{}
	queued atomic.Int32
	// keepMemory spares a large server a collection after each password.
	keepMemory bool
}

func newHasher() *hasher {
	return &hasher{slots: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

func (h *hasher) hash(ctx context.Context, password string, salt []byte, memory, passes uint32) (string, error) {
	queued := h.queued.Add(1)
	defer func() {
		if h.queued.Add(-1) == 0 && !h.keepMemory {
			// Otherwise an idle service would sit on argon2's memory.
			go debug.FreeOSMemory()
		}
	}()
	if int(queued) > maxHashQueue*cap(h.slots) {
		return "", fault.Throttled.Errorf("too many passwords are being checked just now; try again in a few seconds")
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// A phone and a terminal may compose accents differently.
	key := argon2.IDKey([]byte(norm.NFKC.String(password)), salt, passes, memory, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonFormat, memory, passes, encode(salt)+"$"+encode(key)), nil
}

func (h *Hub) newPasswordHash(ctx context.Context, password string) (string, error) {
	if err := CheckPassword(password); err != nil {
		return "", err
	}
	return h.hasher.hash(ctx, password, []byte(rand.Text()), argonMemoryKiB, argonPasses)
}

// passwordMatches does the same work when nothing, or nothing readable, is stored.
func (h *Hub) passwordMatches(ctx context.Context, stored, password string) (bool, error) {
	var memory, passes uint32
	var rest string
	if _, err := fmt.Sscanf(stored, argonFormat, &memory, &passes, &rest); err != nil || passes == 0 {
		memory, passes = argonMemoryKiB, argonPasses
	}
	rest, _, _ = strings.Cut(rest, "$")
	// A salt that cannot be read makes a hash that differs from the stored one.
	salt, _ := base64.RawStdEncoding.DecodeString(rest)
	hash, err := h.hasher.hash(ctx, password, salt, memory, passes)
	return err == nil && subtle.ConstantTimeCompare([]byte(hash), []byte(stored)) == 1, err
}
