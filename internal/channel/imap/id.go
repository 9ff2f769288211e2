package imap

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/emersion/go-imap/v2"
)

// place is a folder for as long as its UIDs hold.
type place struct {
	key      string
	validity uint32
}

func (f folder) place() place { return place{f.key, f.Validity} }

func (p place) id(uid imap.UID) string { return fmt.Sprintf("%s.%d.%d", p.key, p.validity, uid) }

func parseID(id string) (place, imap.UID, bool) {
	fields := strings.Split(id, ".")
	if len(fields) != 3 {
		return place{}, 0, false
	}
	validity, validityErr := strconv.ParseUint(fields[1], 10, 32)
	uid, uidErr := strconv.ParseUint(fields[2], 10, 32)
	p := place{fields[0], uint32(validity)}
	// UID 0 would be sent as "*", the newest message.
	return p, imap.UID(uid), validityErr == nil && uidErr == nil && uid > 0 && p.id(imap.UID(uid)) == id
}

// byPlace groups ids, and leaves out those that are not ours.
func byPlace(ids []string) map[place][]imap.UID {
	groups := map[place][]imap.UID{}
	for _, id := range ids {
		if p, uid, ok := parseID(id); ok {
			groups[p] = append(groups[p], uid)
		}
	}
	return groups
}

// enter opens a place, and reports whether it still exists.
func (s *session) enter(p place, writable bool) (folder, bool, error) {
	f, found, err := s.find(func(f folder) bool { return f.key == p.key })
	if err != nil || !found || !f.listed {
		return f, false, err
	}
	found, err = s.open(f, p.validity, writable)
	return f, found, err
}
