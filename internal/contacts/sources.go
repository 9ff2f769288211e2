package contacts

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/whogoes/whogoes/internal/fault"
)

const fileName = "AddressBook-v22.abcddb"

// entry is one number or email of a card, as Contacts keeps it.
type entry struct {
	typed, person, nickname, organization string
}

// each visits the entries of every source whose address keep accepts.
func (b Book) each(ctx context.Context, keep func(typed string) bool, visit func(entry)) error {
	paths, err := b.sources()
	for i := 0; err == nil && i < len(paths); i++ {
		err = read(ctx, paths[i], keep, visit)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fault.Upstream.Errorf("cannot read Contacts without Full Disk Access; run `whogoes doctor` for the steps")
	case errors.Is(err, fs.ErrNotExist):
		return fault.Upstream.Errorf("there is no Contacts database on this machine; use an address in place of a name")
	}
	return fault.Upstream.Errorf("cannot read Contacts: %w; open Contacts to let it repair itself", err)
}

// sources returns the database of local cards and that of each account.
func (b Book) sources() ([]string, error) {
	dir := b.Dir
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fs.ErrNotExist
		}
		dir = filepath.Join(home, "Library", "Application Support", "AddressBook")
	}
	accounts, err := os.ReadDir(filepath.Join(dir, "Sources"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	candidates := []string{filepath.Join(dir, fileName)}
	for _, account := range accounts {
		if account.IsDir() {
			candidates = append(candidates, filepath.Join(dir, "Sources", account.Name(), fileName))
		}
	}
	var paths []string
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if len(paths) == 0 {
		return nil, fs.ErrNotExist
	}
	return paths, nil
}

// read takes two steps, because cards are wide and few of them are wanted.
func read(ctx context.Context, path string, keep func(string) bool, visit func(entry)) (err error) {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?mode=ro&_pragma=busy_timeout(1000)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	// Thousands of rows cross the driver several times faster as one string.
	var all string
	err = db.QueryRowContext(ctx, `SELECT concat_ws(char(30),
		(SELECT group_concat(ZOWNER || ' ' || ZFULLNUMBER, char(30)) FROM ZABCDPHONENUMBER),
		(SELECT group_concat(ZOWNER || ' ' || ZADDRESS, char(30)) FROM ZABCDEMAILADDRESS))`).Scan(&all)
	typed := map[string][]string{}
	for line := range strings.SplitSeq(all, "\x1e") {
		if owner, value, ok := strings.Cut(line, " "); ok && keep(value) {
			typed[owner] = append(typed[owner], value)
		}
	}
	if err != nil || len(typed) == 0 {
		return err
	}
	owners, err := json.Marshal(slices.Collect(maps.Keys(typed)))
	if err != nil {
		return err
	}
	rows, err := db.QueryContext(ctx, `
		SELECT value, concat_ws(' ', ZFIRSTNAME, ZLASTNAME), ifnull(ZNICKNAME, ''), ifnull(ZORGANIZATION, '')
		FROM json_each(?) CROSS JOIN ZABCDRECORD ON Z_PK = CAST(value AS INTEGER)
		WHERE +Z_ENT IN (SELECT Z_ENT FROM Z_PRIMARYKEY WHERE Z_NAME IN ('ABCDContact', 'ABCDSubscribedContact'))`, string(owners))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var owner string
		var e entry
		if err := rows.Scan(&owner, &e.person, &e.nickname, &e.organization); err != nil {
			return err
		}
		for _, e.typed = range typed[owner] {
			visit(e)
		}
	}
	return rows.Err()
}
