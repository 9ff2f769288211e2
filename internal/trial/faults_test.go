//go:build linux

package trial

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
)

// The jumps of the clock. Ahead is past the end of every request.
const ahead, behind = 25 * time.Hour, -3 * time.Hour

// service is one life of the serving process.
type service struct {
	*gatetest.Service
	remote, socket *api.Client
	full           atomic.Bool
	// skews and echoes are nil if it is the command itself, whose clock cannot be set.
	skews  io.Writer
	echoes io.Reader
}

func (w *world) start(clockCanJump bool) {
	s, cmd := &service{}, w.Command("serve", "--bind", "127.0.0.1", "--port", w.port)
	if clockCanJump {
		var err error
		cmd.Env = append(cmd.Env, withClock+"="+w.port)
		s.skews, err = cmd.StdinPipe()
		w.must(err)
		s.echoes, err = cmd.StdoutPipe()
		w.must(err)
	}
	s.Service = w.Start(cmd)
	s.remote, s.socket = api.Remote(s.URL), api.Socket(w.Home.Socket())
	w.service.Store(s)
}

func (w *world) restart(clockCanJump bool) {
	s := w.service.Load()
	if s.Ended() {
		w.t.Fatalf("the service ended by itself: %s", s.Log())
	}
	s.Kill()
	w.count("faults: kill")
	w.checkLog("the service's log", s.Log())
	if strings.Contains(s.Log(), "panic") || strings.Contains(s.Log(), "DATA RACE") {
		w.fail("the service's log: %s", s.Log())
	}
	w.start(clockCanJump)
}

// A fault lasts while it calls meanwhile. Round counts its earlier turns.
type fault func(w *world, d dice, round int, meanwhile func())

var faults = map[string]fault{
	"full disk":        fullDisk,
	"replaced chat.db": replacedDatabase,
	"locked chat.db":   lockedDatabase,
	"provider errors":  providerErrors,
	"clock jump":       clockJump,
}

func fullDisk(w *world, d dice, round int, meanwhile func()) {
	s := w.service.Load()
	// Past the first round, small files can be written, and a commit is cut short.
	s.Limit(unix.RLIMIT_FSIZE, uint64(min(round, 1)*pick(d, 0, 5000, 50_000, d.IntN(2_000_000))))
	s.full.Store(true)
	meanwhile()
	if round%2 == 1 {
		w.restart(false)
		return
	}
	s.Limit(unix.RLIMIT_FSIZE, unix.RLIM_INFINITY)
	s.full.Store(false)
}

func replacedDatabase(w *world, d dice, _ int, meanwhile func()) {
	w.restore(d.IntN(10), 0)
	meanwhile()
}

func lockedDatabase(w *world, _ dice, round int, meanwhile func()) {
	// A reader gives up after two seconds.
	w.restore(0, []time.Duration{200 * time.Millisecond, 2500 * time.Millisecond, 50 * time.Millisecond, 200 * time.Millisecond}[round%4])
	meanwhile()
}

// restore replaces chat.db with a copy that lacks its last rows, and is at first locked.
// The name becomes a link, so that the file and its WAL change in one step.
func (w *world) restore(lost int, locked time.Duration) {
	w.mac.Lock()
	defer w.mac.Unlock()
	path := w.Messages.Path()
	old, err := filepath.EvalSymlinks(path)
	w.must(err)
	copied := fmt.Sprint(path, ".", time.Now().UnixNano())
	w.Messages.Exec("VACUUM INTO ?", copied)
	w.must(w.Messages.Close())
	db, err := sim.Open(copied)
	w.must(err)
	db.Exec("PRAGMA locking_mode = EXCLUSIVE")
	db.Exec("UPDATE sqlite_sequence SET seq = max(seq - ?, 20) WHERE name = 'message'", lost)
	for table, id := range map[string]string{"message": "ROWID", "chat_message_join": "message_id", "message_attachment_join": "message_id"} {
		db.Exec("DELETE FROM " + table + " WHERE " + id + " > (SELECT seq FROM sqlite_sequence WHERE name = 'message')")
	}
	if locked == 0 {
		w.must(db.Close())
	}
	w.must(os.Symlink(copied, path+".next"))
	w.must(os.Rename(path+".next", path))
	if time.Sleep(locked); locked > 0 {
		w.must(db.Close())
	}
	reopened, err := sim.Open(path)
	w.must(err)
	*w.Messages = *reopened
	if strings.HasPrefix(filepath.Base(old), filepath.Base(path)+".") {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			w.must(os.RemoveAll(old + suffix))
		}
	}
}

func providerErrors(w *world, d dice, _ int, meanwhile func()) {
	graph := w.mail.Outlook
	graph.TakeCalls()
	status := pick(d, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusUnauthorized)
	refuse := func(answer http.ResponseWriter, _ *http.Request) {
		w.count("calls failed by the mail provider")
		answer.WriteHeader(status)
	}
	graph.Intercept("GET", refuse)
	if d.oneIn(2) {
		graph.Intercept("/sendMail", refuse)
	} else {
		graph.HangUp("/sendMail")
	}
	w.must(sim.Behave(w.Messages.Path(), pick(d,
		sim.Behaviour{ScriptError: -1743}, sim.Behaviour{ScriptError: -1712, SendsAnyway: true}, sim.Behaviour{RowError: 22}, sim.Behaviour{Stage: 100 * time.Millisecond})))
	meanwhile()
	w.must(sim.Behave(w.Messages.Path(), sim.Behaviour{}))
}

// clockJump also lets a rule expire, if the jump is ahead.
func clockJump(w *world, _ dice, round int, meanwhile func()) {
	if w.service.Load().skews == nil {
		w.restart(true)
	}
	w.must(w.allowUntil(visitor, true, time.Now().Add(time.Hour)))
	w.text(sim.Message{From: visitor}, "", plain)
	if round%2 == 1 {
		w.setSkew(behind)
	} else {
		w.setSkew(ahead)
		w.revoked(reading(visitor), writing(visitor))
	}
	meanwhile()
	// The clock's return would bring the rule back.
	w.give(reading(visitor), writing(visitor))
	w.setSkew(0)
	w.must(w.revoke(visitor, true))
}

func (w *world) setSkew(skew time.Duration) {
	s := w.service.Load()
	w.clock.skew.Store(int64(skew))
	_, err := fmt.Fprintln(s.skews, int64(skew))
	w.must(err)
	_, err = fmt.Fscanln(s.echoes, new(int64))
	w.must(err)
}
