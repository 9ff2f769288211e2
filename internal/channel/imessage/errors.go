package imessage

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/whogoes/whogoes/internal/fault"
)

var (
	errNotAFile        = errors.New("not a file")
	errReplaced        = errors.New("replaced")
	errUnexpectedValue = errors.New("a column holds a value of the wrong type")
)

// explain turns a failure to read the database into its cause and its fix.
func (o Options) explain(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	path, chooseDB := o.DB, "name the right file with `whogoes channels add "+o.ID+" --type imessage --db PATH`"
	code := 0
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		code = e.Code() & 0xff
	}
	if code == sqlite3.SQLITE_CANTOPEN {
		// SQLite does not say why. A plain open does.
		f, why := os.Open(path)
		if why == nil {
			why = f.Close()
		}
		err = errors.Join(err, why)
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fault.Upstream.Errorf("reading Messages was stopped: %w", err)
	case errors.Is(err, fs.ErrPermission), code == sqlite3.SQLITE_AUTH, code == sqlite3.SQLITE_PERM:
		return fault.Upstream.Errorf("not permitted to read %s; give the whogoes service Full Disk Access in System Settings > Privacy & Security, then run `whogoes restart`", path)
	case errors.Is(err, fs.ErrNotExist):
		return fault.Upstream.Errorf("there is no Messages database at %s; sign in to Messages on this Mac, or %s", path, chooseDB)
	case errors.Is(err, errReplaced):
		return fault.Upstream.Errorf("%s was replaced while it was being read; try again", path)
	case code == sqlite3.SQLITE_BUSY, code == sqlite3.SQLITE_LOCKED:
		return fault.Upstream.Errorf("%s is locked by another program; try again, or quit the program that holds it", path)
	case code == sqlite3.SQLITE_CORRUPT, errors.Is(err, errUnexpectedValue):
		return fault.Upstream.Errorf("%s is damaged; restore it from a backup, or if it is a copy, copy it again together with its -wal file", path)
	case errors.Is(err, errNotAFile):
		return fault.Upstream.Errorf("%s is a folder or a device, and a Messages database is a file called chat.db; %s", path, chooseDB)
	case code == sqlite3.SQLITE_NOTADB:
		return fault.Upstream.Errorf("%s is not a database file, or its start is damaged; restore it from a backup, or %s", path, chooseDB)
	case code == sqlite3.SQLITE_ERROR: // our queries are fixed, so a table or a column is missing
		return fault.Upstream.Errorf("%s is not a Messages database of macOS 12 or later; %s", path, chooseDB)
	case code == sqlite3.SQLITE_CANTOPEN, code == sqlite3.SQLITE_READONLY:
		return fault.Upstream.Errorf("cannot open the -wal and -shm files beside %s; open Messages once, or move a copy to a folder that you can write to", path)
	}
	return fault.Upstream.Errorf("cannot read %s: %w; run `whogoes doctor`", path, err)
}

func errNoMessage() error {
	return fault.NotFound.Errorf("there is no such message; `whogoes read` shows the ids")
}
