package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func init() { register("watch", watch) }

const idleTime = 20 * time.Second

// sighting is when somebody learnt of a message.
type sighting struct {
	guid string
	at   time.Time
	err  error
}

// watchers is a service and the `whogoes watch` commands that listen to it.
type watchers struct {
	gate
	service   *server
	listeners []*exec.Cmd
	seen      chan sighting
}

// watch compares the time from a commit to a line of `whogoes watch` with that of
// a poller which looks once a second, for the same commits.
func watch(l *lab) (err error) {
	db, err := l.writableDatabase()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	w := &watchers{seen: make(chan sighting, 100*l.runs)}
	if w.gate, err = l.newGate(db.Path()); err != nil {
		return err
	}
	if w.service, err = startServer(w.command("serve", "--bind", "127.0.0.1", "--port", "0")); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.stop()) }()

	fmt.Println("| Listeners | Median, ms | 95th percentile | Poller's median | To the poller | Idle, % of a core |\n|---|---|---|---|---|---|")
	for _, listeners := range []int{1, 20} {
		for len(w.listeners) < listeners {
			if err := w.listen(); err != nil {
				return err
			}
		}
		ours, theirs, err := w.race(db, 3*l.runs)
		if err != nil {
			return err
		}
		before := w.cpuSeconds()
		time.Sleep(idleTime)
		fmt.Printf("| %d | %.0f | %.0f | %.0f | %.3f | %.2f |\n", listeners, quantile(ours, 0.5), quantile(ours, 0.95), quantile(theirs, 0.5),
			quantile(ours, 0.5)/quantile(theirs, 0.5), 100*(w.cpuSeconds()-before)/idleTime.Seconds())
	}
	return w.settling(db)
}

// writableDatabase copies the million messages, since the other benchmarks count on them as they are.
func (l *lab) writableDatabase() (*sim.DB, error) {
	original, err := l.database("26-tahoe", 1_000_000)
	if err != nil {
		return nil, err
	}
	from, err := os.Open(original)
	if err != nil {
		return nil, err
	}
	defer from.Close() //nolint:errcheck // only read
	to, err := os.Create(filepath.Join(l.dir, "chat.db"))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Sync(), to.Close()); err != nil {
		return nil, err
	}
	db, err := sim.Open(to.Name())
	if err == nil {
		db.Exec("DROP TRIGGER verify_chat_insert; DROP TRIGGER verify_chat_update") // only Messages has their functions
	}
	return db, err
}

func (w *watchers) listen() error {
	cmd := w.command("watch")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	w.listeners = append(w.listeners, cmd)
	lines := bufio.NewScanner(out)
	if lines.Scan(); lines.Text() != `{"event":"ready"}` {
		return fmt.Errorf("watch began with %q", lines.Text())
	}
	go func() {
		for lines.Scan() {
			var e struct{ Message struct{ ID string } }
			at, err := time.Now(), json.Unmarshal(lines.Bytes(), &e)
			w.seen <- sighting{e.Message.ID, at, err}
		}
	}()
	return nil
}

func (w *watchers) stop() (err error) {
	for _, cmd := range w.listeners {
		err = errors.Join(err, (&server{cmd: cmd}).stop())
	}
	return errors.Join(err, w.service.stop())
}

// cpuSeconds is what the service and the listeners have used so far. It is known only on Linux.
func (w *watchers) cpuSeconds() (total float64) {
	for _, cmd := range append([]*exec.Cmd{w.service.cmd}, w.listeners...) {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", cmd.Process.Pid))
		var user, system float64 // in hundredths of a second
		if fields := strings.Fields(string(stat)); len(fields) < 15 {
			return math.NaN()
		} else if _, err := fmt.Sscan(fields[13]+" "+fields[14], &user, &system); err != nil {
			return math.NaN()
		}
		total += (user + system) / 100
	}
	return total
}
