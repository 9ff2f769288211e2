//go:build unix

package imessage

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func TestOneCallNeverReadsTwoDatabases(t *testing.T) {
	path, restored := filepath.Join(t.TempDir(), "chat.db"), filepath.Join(t.TempDir(), "chat.db")
	for _, file := range []string{path, restored} {
		mac, err := sim.Create(file)
		if err != nil || mac.Close() != nil {
			t.Fatal("cannot make a database:", err)
		}
	}
	c := New(Options{DB: path})
	t.Cleanup(func() { _ = c.Close() })
	_, err := use(t.Context(), c, func(db *database) (int64, error) {
		// Another call has the connection that this one began on.
		taken, err := db.pool.Conn(t.Context())
		if err = errors.Join(err, os.Rename(restored, path)); err != nil {
			t.Fatal(err)
		}
		n, err := db.number(t.Context(), "SELECT count(*) FROM message")
		return n, errors.Join(err, taken.Close())
	})
	if err == nil || !strings.Contains(err.Error(), "replaced while it was being read") {
		t.Errorf("got %v", err)
	}
	if err := c.Probe(t.Context()); err != nil {
		t.Errorf("the next call: %v", err)
	}
}
