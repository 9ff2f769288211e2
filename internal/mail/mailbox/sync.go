package mailbox

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"
)

const (
	// chunkSize is how many entries are described and saved at a time, so that
	// an interrupted sync resumes. It is also the batch that Google advises.
	chunkSize = 50
	// maxCatchUp is the most new messages that are described before anything is
	// yielded. Past it, listing afresh fetches only what the caller reads.
	maxCatchUp = 2 * chunkSize
)

// errStopped ends a walk whose caller has read enough.
var errStopped = errors.New("stopped")

// entries yields at least the span's entries, and none outside its times.
func (m *Mailbox) entries(ctx context.Context, span Span) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		err := m.walk(ctx, span, func(e Entry) error {
			inside := !e.Time.Before(span.Since) && (span.Until.IsZero() || e.Time.Before(span.Until))
			if inside && !yield(e, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Entry{}, err)
		}
	}
}

// walk takes what lies above the floor from the cache, and the rest from the provider.
func (m *Mailbox) walk(ctx context.Context, span Span, emit func(Entry) error) error {
	c, err := m.openCache(ctx)
	if err != nil {
		return err
	}
	if len(span.Words) > 0 {
		return m.fetch(ctx, c, span, nil, emit)
	}
	if err := m.refresh(ctx, c, span.Since); err != nil {
		return err
	}
	since, until := millis(span.Since), int64(nothingCovered)
	if !span.Until.IsZero() {
		until = millis(span.Until)
	}
	// One read, so that another process that starts afresh cannot cut it short.
	cover, cached, err := c.covered(ctx, since, until)
	if err != nil {
		return err
	}
	for _, e := range cached {
		if err := emit(e); err != nil {
			return err
		}
	}
	if since >= cover.floor {
		return nil
	}
	if until >= cover.floor && cover.floor != nothingCovered {
		span.Until = time.UnixMilli(cover.floor)
	}
	if span.narrowed() || until < cover.floor {
		return m.fetch(ctx, c, span, nil, emit)
	}
	return m.fetch(ctx, c, span, &cover, emit)
}

// fetch emits a span from the provider. Given the coverage that the span
// adjoins, it lowers the floor as it goes.
func (m *Mailbox) fetch(ctx context.Context, c *cache, span Span, cover *coverage, emit func(Entry) error) error {
	var held []Entry // those that a later page may tie with
	seen := map[string]bool{}
	release := func(floor int64, fresh []Entry) error {
		if cover != nil {
			if err := c.extend(ctx, cover.version, fresh, max(floor, millis(span.Since))); err != nil {
				return err
			}
		}
		for _, e := range fresh {
			if !seen[e.ID] && (span.Until.IsZero() || e.Time.Before(span.Until)) {
				seen[e.ID], held = true, append(held, e)
			}
		}
		slices.SortFunc(held, newestFirst)
		for ; len(held) > 0 && millis(held[0].Time) >= floor; held = held[1:] {
			if err := emit(held[0]); err != nil {
				return err
			}
		}
		return nil
	}
	// The hits of a search depend on what strangers wrote, so their number is not told.
	tell := m.opts.Progress != nil && span.With == "" && len(span.Words) == 0
	if tell {
		defer m.opts.Progress(0, 0)
	}
	var done, total int
	for page, err := range m.provider.List(ctx, span) {
		if err != nil {
			return err
		}
		total += len(page)
		for chunk := range slices.Chunk(page, chunkSize) {
			entries, err := m.complete(ctx, c, chunk)
			if err != nil {
				return err
			}
			if done += len(chunk); tell {
				m.opts.Progress(done, total)
			}
			if len(entries) == 0 {
				continue
			}
			if err := release(millis(entries[len(entries)-1].Time)+1, entries); err != nil {
				return err
			}
		}
	}
	return release(everythingCovered, nil)
}

// complete fills in and remembers entries, in order, less those that have gone.
func (m *Mailbox) complete(ctx context.Context, c *cache, listed []Entry) ([]Entry, error) {
	known, err := c.lookUp(ctx, idsOf(listed))
	if err != nil {
		return nil, err
	}
	var fresh []Entry
	var missing []string
	for _, e := range listed {
		if _, ok := known[e.ID]; !e.Time.IsZero() {
			fresh = append(fresh, e.tidy())
		} else if !ok {
			missing = append(missing, e.ID)
		}
	}
	described, err := m.describe(ctx, missing)
	if err != nil {
		return nil, err
	}
	fresh = append(fresh, described...)
	for _, e := range fresh {
		known[e.ID] = e
	}
	var entries []Entry
	for _, l := range listed {
		if e, ok := known[l.ID]; ok {
			entries = append(entries, e)
		}
	}
	return entries, c.remember(ctx, fresh)
}

// refresh brings the cache up to date, at least from since on.
func (m *Mailbox) refresh(ctx context.Context, c *cache, since time.Time) error {
	for {
		old, err := c.coverage(ctx)
		if err != nil {
			return err
		}
		u, err := m.catchUp(ctx, c, old, max(millis(since), old.floor))
		if err != nil {
			return err
		}
		// It fails to apply only when another listing got in first.
		if applied, err := c.apply(ctx, old, u); applied || err != nil {
			return err
		}
	}
}

func (m *Mailbox) catchUp(ctx context.Context, c *cache, old coverage, since int64) (update, error) {
	if old.cursor == "" {
		changes, err := m.provider.Changes(ctx, "", time.Time{})
		return update{cursor: changes.Cursor, restart: true}, err
	}
	// Read first: what another process adds meanwhile must not count as gone.
	live, err := c.liveIDs(ctx, since)
	if err != nil {
		return update{}, err
	}
	changes, err := m.provider.Changes(ctx, old.cursor, timeOf(since))
	if err != nil || changes.Lost {
		return update{cursor: changes.Cursor, restart: true}, err
	}
	u := update{cursor: changes.Cursor, gone: changes.Gone}
	added := slices.DeleteFunc(slices.Clone(changes.Present), func(id string) bool { return live[id] })
	if len(added) > maxCatchUp {
		return update{cursor: changes.Cursor, restart: true}, nil
	}
	if changes.Complete {
		for _, id := range changes.Present {
			delete(live, id)
		}
		for id := range live {
			u.gone = append(u.gone, id)
		}
	}
	// Ask even about a remembered id: only the provider knows that it is not in the spam.
	entries, err := m.describe(ctx, added)
	if err != nil {
		return update{}, err
	}
	u.present = idsOf(entries)
	return u, c.remember(ctx, entries)
}

func (m *Mailbox) describe(ctx context.Context, ids []string) ([]Entry, error) {
	var entries []Entry
	for chunk := range slices.Chunk(ids, chunkSize) {
		described, err := m.provider.Describe(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for _, e := range described {
			entries = append(entries, e.tidy())
		}
	}
	return entries, nil
}

func idsOf(entries []Entry) []string {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}

// millis rounds up, so that a bound keeps its meaning among whole milliseconds.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return everythingCovered
	}
	return t.Add(time.Millisecond - 1).UnixMilli()
}

func timeOf(ms int64) time.Time {
	switch ms {
	case everythingCovered:
		return time.Time{}
	case nothingCovered:
		return time.Now()
	}
	return time.UnixMilli(ms)
}
