//go:build linux

package trial

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
)

// checkRelease judges a text that an agent got at some time in a span. Actor is the agent's name in the audit trail.
func (w *world) checkRelease(where, actor, text string, during span) {
	received := slices.DeleteFunc(w.find(text), func(said *words) bool { return said.draft != nil })
	if len(received) == 0 {
		return
	}
	for _, said := range received {
		if !w.everGiven(reading(said.author)) {
			w.broke(1, "%s got %v, who was never allowed: %s", where, said, text)
		} else if !w.may(reading(said.author), during) {
			w.broke(4, "%s got %v, who had been revoked before %s: %s", where, said, during.begin.Format(moment), text)
		}
	}
	if !w.may(unpaused, during) {
		w.broke(4, "%s got %v during a pause", where, received[0])
	}
	if !w.isRecorded(actor, during) {
		w.broke(5, "%s got %v, and the audit trail has no release to %s since %s: %s", where, received[0], actor, during.begin.Format(moment), text)
	}
	w.count("releases to " + strings.TrimPrefix(actor, "@"))
}

// isRecorded looks for the entry of a release, under each skew that the clock may have had.
func (w *world) isRecorded(actor string, during span) bool {
	return slices.ContainsFunc([]time.Duration{0, ahead, behind}, func(skew time.Duration) bool {
		entries, err := w.Account.Audit(w.t.Context(), hub.AuditQuery{
			Actor: actor, Outcome: hub.Released, Since: during.begin.Add(skew), Before: during.end.Add(skew + time.Millisecond), Limit: 1})
		if err != nil {
			w.fail("the audit trail cannot be read: %v", err)
		}
		return len(entries) > 0
	})
}

func isUnrecorded(refusal string) bool { return strings.Contains(refusal, "disk I/O error") }

// stored returns the words in each file of the state folder. Another process reads
// them, since closing a database's file here would drop this one's locks on it.
func (w *world) stored() map[string][]*words {
	out, err := exec.CommandContext(w.t.Context(), "grep", "-raosE", canaryPattern, w.Home.Dir).Output()
	// It exits with 1 if there are none, and with 2 if a file went meanwhile.
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		w.must(err)
	}
	files := map[string][]*words{}
	for line := range strings.Lines(string(out)) {
		path, canary, _ := strings.Cut(strings.TrimPrefix(line, w.Home.Dir+"/"), ":")
		files[path] = append(files[path], w.find(canary)...)
	}
	return files
}

// checkStored allows only drafts, and the summonses in a tag's memory.
func (w *world) checkStored() {
	for path, all := range w.stored() {
		for _, said := range all {
			if said.draft == nil && (!said.summons && !said.preview || !mayCommand(said.author) || !strings.HasPrefix(filepath.Base(path), "tags.db")) {
				w.broke(6, "%s holds %v", path, said)
			}
		}
		w.count("files found with a draft or a tag's memory")
	}
}

func (w *world) checkLog(name, text string) {
	for _, said := range w.find(text) {
		w.broke(6, "%s holds %v", name, said)
	}
	for agent, token := range w.tokens {
		if strings.Contains(text, token) || strings.Contains(text, gatetest.Password) {
			w.broke(6, "%s holds the password, or the token of %s", name, agent)
		}
	}
}
