package imap

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"
	"golang.org/x/text/encoding/unicode"
)

// namespaces says where the account's own folders are, and where other people's. It asks once.
func (s *session) namespaces() (*imap.NamespaceData, error) {
	if s.spaces != nil {
		return s.spaces, nil
	}
	spaces := &imap.NamespaceData{}
	if s.Caps().Has(imap.CapNamespace) {
		var err error
		if spaces, err = s.Namespace().Wait(); err != nil {
			return nil, err
		}
	}
	s.spaces = spaces
	return spaces, nil
}

// ownFolders leaves out those that are shared or public: their mail is not the owner's to release or delete.
func (s *session) ownFolders(all []*imap.ListData) ([]*imap.ListData, error) {
	mayBeShared := func(l *imap.ListData) bool {
		top, _, nested := strings.Cut(l.Mailbox, string(l.Delim))
		return nested && top != "INBOX"
	}
	if !slices.ContainsFunc(all, mayBeShared) {
		return all, nil // which spares most accounts a command
	}
	spaces, err := s.namespaces()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(l *imap.ListData) bool {
		return l.Mailbox != "INBOX" && longestPrefix(l, slices.Concat(spaces.Other, spaces.Shared)) > longestPrefix(l, spaces.Personal)
	}), nil
}

// longestPrefix is -1 for a folder in none of the namespaces.
func longestPrefix(l *imap.ListData, spaces []imap.NamespaceDescriptor) int {
	longest := -1
	for _, space := range spaces {
		if prefix := fromUTF7(space.Prefix); strings.HasPrefix(l.Mailbox+string(l.Delim), prefix) {
			longest = max(longest, len(prefix))
		}
	}
	return longest
}

// create makes a folder among the account's own, which on many hosts all lie under "INBOX.".
func (s *session) create(name string) error {
	spaces, err := s.namespaces()
	if err != nil {
		return err
	}
	if len(spaces.Personal) > 0 {
		name = fromUTF7(spaces.Personal[0].Prefix) + name
	}
	return s.Create(name, nil).Wait()
}

// fromUTF7 decodes a prefix as the library does only a folder's name (RFC 3501, 5.1.3).
func fromUTF7(prefix string) string {
	pieces := strings.Split(prefix, "&")
	for i, piece := range pieces[1:] {
		shifted, plain, _ := strings.Cut(piece, "-")
		units, err := base64.RawStdEncoding.DecodeString(strings.ReplaceAll(shifted, ",", "/"))
		if err == nil {
			units, err = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(units)
		}
		if err != nil || shifted == "" {
			units = []byte("&")
		}
		pieces[i+1] = string(units) + plain
	}
	return strings.Join(pieces, "")
}
