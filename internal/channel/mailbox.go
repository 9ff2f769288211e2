package channel

import (
	"context"
	"encoding/json"
	"time"

	"github.com/whogoes/whogoes/internal/address"
)

// Action is something done to received mail.
type Action string

// The actions. Delete moves to Trash.
const (
	Archive    Action = "archive"
	Delete     Action = "delete"
	MarkRead   Action = "markRead"
	MarkUnread Action = "markUnread"
)

// Manager is a channel whose messages can be filed.
type Manager interface {
	// Apply returns how many messages it changed, also with an error.
	Apply(ctx context.Context, action Action, ids []string) (int, error)
}

// Filterer is a channel whose provider runs rules on incoming mail.
type Filterer interface {
	// PlanFilter turns a spec into the provider's own rule, and changes nothing.
	// With an id, the plan is the whole rule as it will stand after the update.
	PlanFilter(ctx context.Context, id string, spec FilterSpec) (Filter, error)
	// SaveFilter creates a planned rule, or replaces the one with its ID.
	SaveFilter(ctx context.Context, planned Filter) (Filter, error)
	Filters(ctx context.Context) ([]Filter, error)
	Filter(ctx context.Context, id string) (Filter, error)
	DeleteFilter(ctx context.Context, id string) error
}

// FilterSpec is a mail rule as an agent asks for it.
type FilterSpec struct {
	From, To, Subject, Query string
	// Action is delete, archive, label, markRead or forward.
	Action                  string
	LabelID, FolderID, Name string
	ForwardTo               address.Address
	// Criteria and Actions are the provider's raw objects.
	Criteria, Actions json.RawMessage
}

// Filter is a provider's mail rule.
type Filter struct {
	ID      string          `json:"id"`
	Summary string          `json:"summary"`
	Raw     json.RawMessage `json:"raw"`
	// Risks say, in our own words, why the owner must approve it: it forwards,
	// redirects, deletes, matches on words, or holds a field we do not know.
	Risks []string `json:"-"`
	// ForwardsTo is everyone who would receive mail through it.
	ForwardsTo []address.Address `json:"-"`
}

// Calendars is a channel whose account has calendars.
type Calendars interface {
	Calendars(ctx context.Context) ([]Calendar, error)
	// CreateEvent makes at most one event for a key, however often it is called.
	CreateEvent(ctx context.Context, calendarID, key string, e Event) (Event, error)
	// Events returns those that overlap a span, in order of start.
	Events(ctx context.Context, calendarID string, from, to time.Time) ([]Event, error)
}

// Calendar is one of an account's calendars.
type Calendar struct {
	ID        string
	Name      string
	IsDefault bool
	CanEdit   bool
	// Owner is who shared it, and so named it. It is empty for the owner's own.
	Owner address.Address
}

// Event is a calendar entry.
type Event struct {
	ID string `json:"id,omitempty"`
	// Start and End of an all-day event are dates, held as midnight UTC and never
	// converted. End is exclusive.
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	AllDay bool      `json:"all_day,omitempty"`
	// TimeZone is an IANA name.
	TimeZone  string            `json:"time_zone,omitempty"`
	Free      bool              `json:"free,omitempty"`
	Subject   string            `json:"subject"`
	Location  string            `json:"location,omitempty"`
	Notes     string            `json:"notes,omitempty"`
	Attendees []address.Address `json:"attendees,omitempty"`
	// Mine means that the owner organised it and wrote its words.
	Mine      bool            `json:"mine,omitempty"`
	Organizer address.Address `json:"organizer,omitempty"`
}
