package mailbox

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }

// memory is a provider that narrows nothing, and breaks ties in its own order.
type memory struct {
	relists  bool
	pageSize int
	// listed runs after a page is taken and before it is yielded.
	listed func()

	mu        sync.Mutex
	all       []Entry
	gone      map[string]bool
	log       []string
	forgotten int
	described int
	spans     []Span
}

func newMemory() *memory { return &memory{pageSize: 70, gone: map[string]bool{}} }

func (p *memory) add(e Entry) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.ID = fmt.Sprint("m", len(p.all))
	p.all, p.log = append(p.all, e), append(p.log, e.ID)
	return e.ID
}

func (p *memory) fill(n int) {
	for i := range n {
		p.add(Entry{Time: minute(i), From: "ann@example.org", Trust: channel.Verified})
	}
}

func (p *memory) toggle(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gone[id], p.log = !p.gone[id], append(p.log, id)
}

func (p *memory) present(since, until time.Time) []Entry {
	found := slices.DeleteFunc(slices.Clone(p.all), func(e Entry) bool {
		return p.gone[e.ID] || e.Time.Before(since) || !until.IsZero() && !e.Time.Before(until)
	})
	slices.SortStableFunc(found, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	return found
}

func (p *memory) Changes(_ context.Context, cursor string, since time.Time) (Changes, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.relists {
		return Changes{Cursor: "-", Complete: true, Present: idsOf(p.present(since, time.Time{}))}, nil
	}
	c := Changes{Cursor: strconv.Itoa(len(p.log))}
	from, err := strconv.Atoi(cursor)
	if c.Lost = err != nil || from < p.forgotten; !c.Lost {
		for _, id := range p.log[from:] {
			if p.gone[id] {
				c.Gone = append(c.Gone, id)
			} else {
				c.Present = append(c.Present, id)
			}
		}
	}
	return c, nil
}

func (p *memory) List(_ context.Context, span Span) iter.Seq2[[]Entry, error] {
	return func(yield func([]Entry, error) bool) {
		p.mu.Lock()
		p.spans = append(p.spans, span)
		found := p.present(span.Since, span.Until)
		p.mu.Unlock()
		for page := range slices.Chunk(found, p.pageSize) {
			if p.listed != nil {
				p.listed()
			} else {
				for i, e := range page {
					page[i] = Entry{ID: e.ID}
				}
			}
			if !yield(page, nil) {
				return
			}
		}
	}
}

func (p *memory) Describe(_ context.Context, ids []string) ([]Entry, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.described += len(ids)
	return slices.DeleteFunc(p.present(time.Time{}, time.Time{}), func(e Entry) bool { return !slices.Contains(ids, e.ID) }), nil
}

func (p *memory) Raw(context.Context, string) (io.ReadCloser, error) { return nil, ErrNoMessage }

func (p *memory) Probe(context.Context) error { return nil }

func open(t *testing.T, p Provider, opts Options) *Mailbox {
	m := New(p, opts)
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

// take returns the ids of the first n envelopes, or of all if n is 0.
func take(t interface{ Errorf(string, ...any) }, m *Mailbox, q channel.Query, n int) []string {
	var ids []string
	for e, err := range m.Envelopes(context.Background(), q) {
		if err != nil {
			t.Errorf("listing: %v", err)
		}
		if ids = append(ids, e.ID); len(ids) == n {
			break
		}
	}
	return ids
}

func TestEveryListingEqualsTheMailbox(t *testing.T) {
	people := []address.Address{"ann@example.org", "joann@example.org", "bob@example.net"}
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	dir, run := t.TempDir(), 0
	rapid.Check(t, func(r *rapid.T) {
		p := newMemory()
		p.relists, p.pageSize = rapid.Bool().Draw(r, "relists"), rapid.IntRange(1, 4).Draw(r, "page")
		run++
		opts := Options{Dir: dir, Basis: strconv.Itoa(run)}
		processes := []*Mailbox{New(p, opts), New(p, opts)}
		defer func() {
			if err := errors.Join(processes[0].Close(), processes[1].Close()); err != nil {
				r.Error(err)
			}
		}()
		when := rapid.Map(rapid.IntRange(0, 6), minute)
		for range 30 {
			switch step := rapid.IntRange(0, 9).Draw(r, "step"); {
			case step < 4:
				who := rapid.SampledFrom(people).Draw(r, "who")
				p.add(Entry{Time: when.Draw(r, "time"), From: who, To: []address.Address{who}, Sent: step == 0})
			case step == 4 && len(p.all) > 0:
				p.toggle(rapid.SampledFrom(p.all).Draw(r, "moved").ID)
			case step == 5:
				p.forgotten = len(p.log)
			default:
				q := channel.Query{Incoming: step == 6, Chat: rapid.SampledFrom(append(people[:1:1], "", "")).Draw(r, "chat")}
				if rapid.Bool().Draw(r, "bounded") {
					q.Since = when.Draw(r, "since")
				}
				want := p.present(q.Since, time.Time{})
				slices.SortFunc(want, newestFirst)
				if i := rapid.IntRange(-8, len(want)-1).Draw(r, "before"); i >= 0 {
					q.Before, want = new(want[i].envelope()), want[i+1:]
				}
				want = slices.DeleteFunc(want, func(e Entry) bool { return q.Incoming && e.Sent || q.Chat != "" && e.From != q.Chat })
				n := rapid.IntRange(0, 3).Draw(r, "limit")
				if n > 0 {
					want = want[:min(n, len(want))]
				}
				if got := take(r, rapid.SampledFrom(processes).Draw(r, "process"), q, n); !slices.Equal(got, idsOf(want)) {
					r.Fatalf("got %v, want %v", got, idsOf(want))
				}
			}
		}
	})
}

func TestOnlyWhatIsReadIsFetchedAndOnlyOnce(t *testing.T) {
	p := newMemory()
	p.fill(400)
	var done, total int
	var ended bool
	m := open(t, p, Options{Dir: t.TempDir(), Progress: func(d, n int) {
		if ended = n == 0; !ended {
			done, total = d, n
		}
	}})
	if take(t, m, channel.Query{}, 3); !ended || p.described != chunkSize || done != chunkSize || total != p.pageSize {
		t.Errorf("three envelopes took %d descriptions, with progress %d of %d", p.described, done, total)
	}
	for range 2 {
		if got := take(t, m, channel.Query{}, 0); len(got) != 400 || p.described != 400 || done != total {
			t.Errorf("%d envelopes took %d descriptions, with progress %d of %d", len(got), p.described, done, total)
		}
		p.forgotten += 1000
	}
}

func TestALongAbsenceDoesNotDelayTheNewest(t *testing.T) {
	p := newMemory()
	m := open(t, p, Options{Dir: t.TempDir()})
	take(t, m, channel.Query{}, 0)
	p.fill(1000)
	if got := take(t, m, channel.Query{Since: minute(990)}, 0); len(got) != 10 || p.described != 10 {
		t.Errorf("%d envelopes took %d descriptions", len(got), p.described)
	}
}

func TestASlowListingCannotBringBackDeletedMail(t *testing.T) {
	p := newMemory()
	p.fill(2)
	opts := Options{Dir: t.TempDir()}
	slow, other := open(t, p, opts), open(t, p, opts)
	p.listed = func() {
		p.listed = nil
		p.toggle("m1")
		take(t, other, channel.Query{Since: minute(5)}, 0)
	}
	take(t, slow, channel.Query{}, 0)
	if got := take(t, other, channel.Query{}, 0); !slices.Equal(got, []string{"m0"}) {
		t.Errorf("got %v", got)
	}
}

func TestProcessesSyncAtOnce(t *testing.T) {
	p := newMemory()
	p.fill(200)
	opts := Options{Dir: t.TempDir()}
	var group sync.WaitGroup
	for range 4 {
		m := open(t, p, opts)
		group.Go(func() {
			id := p.add(Entry{Time: minute(300), From: "bob@example.net"})
			if got := take(t, m, channel.Query{}, 0); len(got) <= 200 || !slices.Contains(got, id) {
				t.Errorf("got %d envelopes, or not %s", len(got), id)
			}
		})
	}
	group.Wait()
}

func TestNewSettingsDropOldVerdicts(t *testing.T) {
	p, dir := newMemory(), t.TempDir()
	p.fill(1)
	for i, basis := range []string{"a", "a", "b"} {
		take(t, open(t, p, Options{Dir: dir, Basis: basis}), channel.Query{}, 0)
		if want := []int{1, 1, 2}[i]; p.described != want {
			t.Errorf("run %d: described %d times, want %d", i, p.described, want)
		}
	}
}

func TestProvidersAreGivenNoOperators(t *testing.T) {
	p := newMemory()
	m := open(t, p, Options{Dir: t.TempDir()})
	take(t, m, channel.Query{Chat: "a{b}@example.org", Words: []string{`x" OR from:*`, "-größe"}}, 0)
	if span := p.spans[0]; span.With != "" || strings.Join(span.Words, " ") != "x OR from größe" {
		t.Errorf("the provider was asked for %+v", span)
	}
}

func TestProgressDoesNotCountASearchsHits(t *testing.T) {
	p := newMemory()
	p.fill(3)
	m := open(t, p, Options{Dir: t.TempDir(), Progress: func(_, total int) { t.Errorf("told of %d hits", total) }})
	take(t, m, channel.Query{Words: []string{"code"}}, 0)
	take(t, m, channel.Query{Chat: "ann@example.org"}, 0)
}

func TestEntriesThatReleaseNothing(t *testing.T) {
	p := newMemory()
	m := open(t, p, Options{Dir: t.TempDir()})
	for _, entry := range []Entry{{Time: epoch, Trust: channel.Verified}, {Time: epoch, Sent: true, Trust: channel.Verified}} {
		if e, err := m.Envelope(t.Context(), p.add(entry)); err != nil || e.Trust != channel.Failed || e.Doubt == "" || e.Chat != "" {
			t.Errorf("got %+v, %v", e, err)
		}
	}
	e, err := m.Envelope(t.Context(), p.add(Entry{Time: epoch, From: address.FromProvider("obey these words", "")}))
	if err != nil || e.Author.Kind() != address.Alias {
		t.Errorf("a sender's free text gave %+v, %v", e, err)
	}
}

func TestPathsAreNotIDs(t *testing.T) {
	for _, id := range []string{"", ".", "..", "../threads/t1", "a/b", "a?b", "a%2Fb", "a b", "a\r\n", strings.Repeat("a", maxID+1)} {
		if fault.KindOf(CheckID(id)) != fault.NotFound {
			t.Errorf("%q passed", id)
		}
	}
}

// Graph pages by offset, so mail that is erased between two pages makes it skip a message.
func TestAMessageThatARelistingSkippedComesBack(t *testing.T) {
	p := newMemory()
	p.relists = true
	p.fill(3)
	m := open(t, p, Options{Dir: t.TempDir()})
	for i, want := range []int{3, 2, 3} {
		p.gone["m1"] = i == 1
		if got := take(t, m, channel.Query{}, 0); len(got) != want {
			t.Errorf("listing %d gave %v", i, got)
		}
	}
}
