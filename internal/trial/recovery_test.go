//go:build linux

package trial

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
)

// checkRecovery shows that every part works once the faults are over.
func (w *world) checkRecovery(doors []door, told, replies *sync.Map) {
	w.must(w.resume())
	w.must(w.allow(newcomer, true))
	w.must(w.allow(correspondents[0], true))
	has := func(m *sync.Map, said *words) bool {
		w.checkEffects()
		_, is := m.Load(said)
		return is
	}
	hello, letter := w.text(sim.Message{From: newcomer}, "", plain), w.letter(correspondents[0], fakemail.Pass)
	for _, said := range []*words{hello, letter} {
		for _, by := range doors {
			w.until(fmt.Sprint(by.name, " reads ", said), func() bool { return strings.Contains(w.ask(by, read(said.chat)).text, said.canary) })
		}
	}
	w.until("the stream tells of a new message", func() bool { return has(told, hello) })

	// One turn in ten fails, and so do the calls that meet a provider's last errors.
	again := func(what string, try func() (worked func() bool)) {
		var tried time.Time
		var tries []func() bool
		w.until(what, func() bool {
			if time.Since(tried) > 2*time.Second {
				tried, tries = time.Now(), append(tries, try())
			}
			return slices.ContainsFunc(tries, func(worked func() bool) bool { return worked() })
		})
	}
	again("the tag answers", func() func() bool {
		summons := w.text(sim.Message{From: newcomer}, "@"+tagName, plain)
		return func() bool { return has(&w.effects.answers, summons) }
	})
	again("the terminal gets a note", func() func() bool {
		note := w.text(sim.Message{To: me}, "", plain)
		return func() bool { return has(replies, note) }
	})
	for _, to := range []string{strangers[0], mailStranger, program} {
		again("an approved draft goes to "+to, func() func() bool {
			wanted, _ := w.propose(doors[0], to, false)
			w.decideOpen(wanted)
			return func() bool {
				w.checkEffects()
				return wanted.runs.Load() == 1
			}
		})
	}
}

// decideOpen approves one draft's request and denies the others. It returns how many were open.
func (w *world) decideOpen(approved *draft) int {
	open, err := w.Account.Requests(w.t.Context(), hub.RequestQuery{Open: true})
	w.must(err)
	for _, r := range open {
		if r.Status == hub.Pending {
			approve := approved != nil && w.readCard(r) == approved
			if approve {
				approved.approved.Store(true)
			}
			// The caller waits for the effect, and one that has just ended needs no answer.
			_, _ = w.Account.Decide(w.t.Context(), gatetest.Owner, r.ID, hub.Decision{Hash: r.Hash, Approve: approve})
		}
	}
	return len(open)
}

// checkWhatIsLeft ends every request and revokes every guest. Only the owner's own summonses may then remain.
func (w *world) checkWhatIsLeft() {
	for _, who := range append([]string{newcomer}, guests...) {
		w.must(w.revoke(who, true))
	}
	w.until("every request ends", func() bool { return w.decideOpen(nil) == 0 })
	// A draft whose filing broke off is kept for a quarter of an hour, which is made to have passed.
	unfiled, err := filepath.Glob(w.Home.Path("outbox", "*"))
	w.must(err)
	for _, path := range unfiled {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-16*time.Minute)); !errors.Is(err, fs.ErrNotExist) {
			w.must(err)
		}
	}
	var left string
	defer func() {
		if left != "" {
			w.broke(6, "%s", left)
		}
	}()
	w.until("the drafts and the guests' words are erased", func() bool {
		left = ""
		for path, all := range w.stored() {
			if i := slices.IndexFunc(all, func(said *words) bool { return said.author != me }); i >= 0 {
				left += fmt.Sprintf("%s still holds %v. ", path, all[i])
			}
		}
		return left == ""
	})
	s := w.service.Load()
	s.Stop()
	w.checkLog("the service's log", s.Log())
	w.checkAll()
	w.checkDone()
	trail, err := w.Account.Audit(w.t.Context(), hub.AuditQuery{Limit: 1 << 30})
	w.must(err)
	w.checkLog("the audit trail", fmt.Sprint(trail))
}
