// Package gate is the only caller of channels and capabilities.
//
// Every method for agents takes the caller, and in this order: checks who they
// are and what they may do, reads the policy as it stands now, decides on
// envelopes, records the call, and only then fetches any words. If the policy
// cannot be read or the record cannot be written, the answer is no.
package gate

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/store"
)

// Hub is all that a gate may ask of the owner's side. None of it can approve.
type Hub interface {
	Policy(ctx context.Context, channel string, have int64) (hub.Policy, error)
	Relabel(ctx context.Context, agent, channel string, subject address.Address, label string) (policy.Rule, error)
	Record(ctx context.Context, e hub.Entry) error
	File(ctx context.Context, f hub.Filing) (hub.Request, error)
	Request(ctx context.Context, id string) (hub.Request, error)
	Requests(ctx context.Context, q hub.RequestQuery) ([]hub.Request, error)
	Claim(ctx context.Context, id, hash string) (hub.Request, error)
	Finish(ctx context.Context, id string, outcome hub.Outcome) error
	Wait(ctx context.Context, seen int64) (int64, error)
}

// Gate stands between agents and one state folder's accounts. Set its exported
// fields before the first call.
type Gate struct {
	Home *config.Home
	Hub  Hub
	// Joined is the server that Hub calls, or zero for the embedded hub.
	Joined config.Hub
	// OpenChannel and OpenCapability build what the settings name, without I/O.
	OpenChannel    func(*config.Config, config.Channel) (channel.Channel, error)
	OpenCapability func(config.Capability) (capability.Capability, error)
	Now            func() time.Time
	Log            *slog.Logger
	// Responders lists the names that a text can summon.
	Responders func() []string
	// PageBytes is how much text one listing may hold; by default 16 MiB.
	PageBytes int

	mu       sync.Mutex
	opened   map[string]any
	policies map[string]knownPolicy
	limiters map[string]*rate.Limiter
	progress map[string]Listing
	key      []byte
	db       *sql.DB

	// noting makes counting a chat's sends and adding one a single step.
	noting sync.Mutex
	// coding guards the codebook, which only the process that serves changes.
	coding sync.Mutex

	runner   runner
	watchers watchers
	warming  sync.WaitGroup
	// permits holds the tickets of the tool calls for which a turn is waiting.
	permits sync.Map
}

// Close releases the channels and the gate's database.
func (g *Gate) Close() (err error) {
	g.warming.Wait()
	g.watchers.stop()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, thing := range g.opened {
		if closer, ok := thing.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	if g.db != nil {
		err = errors.Join(err, g.db.Close())
	}
	return err
}

// database opens the gate's own tables, which most calls never need.
func (g *Gate) database(ctx context.Context) (_ *sql.DB, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.db == nil {
		g.db, err = store.OpenSQLite(ctx, g.Home.Path(config.GateFile), store.GateSchema())
	}
	return g.db, err
}

// stamp writes a time as snazi does.
func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// orNull makes an empty string JSON's null.
func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// remember stores a value in a map that may not exist yet.
func remember[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
