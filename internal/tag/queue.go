package tag

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/router"
)

// The most turns that may be waiting or running.
const (
	maxTurns        = 32
	maxTurnsPerChat = 4
)

// The reasons for which a turn is ended from outside.
var (
	errShutdown  = errors.New("whogoes was stopped")
	errStopped   = errors.New("it was told to stop")
	errForgotten = errors.New("that chat was forgotten")
	errChanged   = errors.New("the tag was removed or narrowed")
	errTakenBack = errors.New("the message was taken back")
)

// job is a turn that is waiting or running.
type job struct {
	entry
	router.Summons
	ctx    context.Context
	cancel context.CancelCauseFunc

	// waited means that it came behind another job.
	waited bool
	// sent means that the reply was handed to the gate, whatever came of that.
	sent bool

	// These are set under the queues' lock, once it runs.
	turn  *gate.Turn
	spec  config.Tag
	reach reach
	// offers are the folders that its reply suggests.
	offers []string
}

// queues holds each chat's jobs in order.
type queues struct {
	// admitting makes the journal and the queues change together.
	admitting sync.Mutex

	mu    sync.Mutex
	chats map[string]*queue
	// running is false until the last run's turns are back in their places.
	running bool
	work    sync.WaitGroup
	// toldBusy is when each chat was last told that it must wait.
	toldBusy map[string]time.Time
}

type queue struct {
	jobs []*job
	// working means that the first job is under way.
	working bool
}

func (q *queues) jobs(keep func(*job) bool) (all []*job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, chat := range q.chats {
		for _, j := range chat.jobs {
			if keep(j) {
				all = append(all, j)
			}
		}
	}
	return all
}

func (q *queues) holds(e entry) bool {
	return len(q.jobs(func(j *job) bool { return j.channel == e.channel && j.message == e.message })) > 0
}

func (q *queues) full(chat string) bool {
	return len(q.jobs(func(*job) bool { return true })) >= maxTurns || len(q.jobs(func(j *job) bool { return j.chat == chat })) >= maxTurnsPerChat
}

func (q *queues) end(why error, which func(*job) bool) {
	for _, j := range q.jobs(which) {
		j.cancel(why)
	}
}

func (s *Service) enqueue(j *job) {
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	q := &s.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.chats == nil {
		q.chats = map[string]*queue{}
	}
	chat := q.chats[j.chat]
	if chat == nil {
		chat = &queue{}
		q.chats[j.chat] = chat
	}
	j.waited, chat.jobs = len(chat.jobs) > 0, append(chat.jobs, j)
	s.attend(j.chat, chat)
}

// attend works through a chat's jobs, unless that is being done. The caller holds the lock.
func (s *Service) attend(key string, chat *queue) {
	q := &s.queues
	if chat.working || !q.running {
		return
	}
	chat.working = true
	q.work.Go(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		for len(chat.jobs) > 0 && q.running {
			j := chat.jobs[0]
			q.mu.Unlock()
			s.take(j)
			j.cancel(nil)
			q.mu.Lock()
			chat.jobs = slices.Delete(chat.jobs, 0, 1)
		}
		delete(q.chats, key)
	})
}

// open starts the jobs that have gathered, the last run's first.
func (s *Service) open() {
	q := &s.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running = true
	for key, chat := range q.chats {
		slices.SortStableFunc(chat.jobs, func(a, b *job) int { return a.Envelope.Time.Compare(b.Envelope.Time) })
		s.attend(key, chat)
	}
}

// shut ends what runs. What waits stays in the journal, for the next run.
func (s *Service) shut() {
	q := &s.queues
	q.mu.Lock()
	q.running = false
	q.mu.Unlock()
	q.end(errShutdown, func(*job) bool { return true })
	q.work.Wait()
}

// Stop ends one tag's turns unsent, or with "", every tag's.
func (s *Service) Stop(name string) {
	s.queues.end(errStopped, func(j *job) bool { return name == "" || j.Name == name })
}

// checkRunning ends each turn that the rules or the settings no longer allow.
func (s *Service) checkRunning(ctx context.Context) {
	for _, j := range s.queues.jobs(func(j *job) bool { return j.turn != nil }) {
		if err := s.stillAllowed(ctx, j); err != nil && ctx.Err() == nil {
			j.cancel(err)
		}
	}
}

func (s *Service) stillAllowed(ctx context.Context, j *job) error {
	cfg, err := s.Gate.Home.Load()
	if err != nil {
		return err
	}
	now, exists := config.Find(cfg.Tags, j.Name)
	was, is := grantsFor(j.spec, j.Owner), grantsFor(now, j.Owner)
	lost := func(server string) bool { return !slices.Contains(is.Servers, server) }
	if !exists || j.reach.Level.Exceeds(now.Level) || now.Folder != j.spec.Folder ||
		was.WebSearch && !is.WebSearch || was.FolderInstructions && !is.FolderInstructions || slices.ContainsFunc(was.Servers, lost) {
		return errChanged
	}
	return j.turn.Check(ctx)
}
