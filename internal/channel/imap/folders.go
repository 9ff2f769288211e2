package imap

import (
	"errors"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/whogoes/whogoes/internal/fault"
)

// capGmail marks Gmail, whose folders are labels.
const capGmail imap.Cap = "X-GM-EXT-1"

// folder is one of the account's folders.
type folder struct {
	name string
	// key stands for the name in ids and cursors, since agents see those.
	key string
	// role is its special use, if it has one.
	role imap.MailboxAttr
	// marked means that the server gave the role, and not the folder's name.
	marked bool
	// listed means that its mail is part of the channel.
	listed bool
	state
}

// state tells whether anything has come or gone.
type state struct {
	Validity, Next, Count uint32
	Sent                  bool
}

// survey learns the folders and their states, in one command where the server can.
func (s *session) survey() error {
	if err := s.leave(); err != nil {
		return err
	}
	caps := s.Caps()
	wanted := &imap.StatusOptions{NumMessages: true, UIDNext: true, UIDValidity: true}
	options := &imap.ListOptions{ReturnSpecialUse: caps.Has(imap.CapSpecialUse) && caps.Has(imap.CapListExtended)}
	if caps.Has(imap.CapListStatus) {
		options.ReturnStatus = wanted
	}
	all, err := s.List("", "*", options).Collect()
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(l *imap.ListData) bool {
		return slices.Contains(l.Attrs, imap.MailboxAttrNoSelect) || slices.Contains(l.Attrs, imap.MailboxAttrNonExistent)
	})
	if all, err = s.ownFolders(all); err != nil {
		return err
	}
	folders := classify(all, caps.Has(capGmail))
	asked := make([]*imapclient.StatusCommand, len(all))
	for i, f := range folders {
		if f.listed && all[i].Status == nil {
			asked[i] = s.Status(f.name, wanted)
		}
	}
	for i := range folders {
		status := all[i].Status
		if asked[i] != nil {
			if status, err = asked[i].Wait(); isMissing(err) {
				folders[i].listed = false
			} else if err != nil {
				return err
			}
		}
		if f := &folders[i]; f.listed && status.NumMessages != nil {
			f.state = state{status.UIDValidity, uint32(status.UIDNext), *status.NumMessages, f.role == imap.MailboxAttrSent}
		}
	}
	s.folders = folders
	return nil
}

// isMissing recognises a folder that has gone, or is somebody else's.
func isMissing(err error) bool {
	refusal, ok := errors.AsType[*imap.Error](err)
	return ok && refusal.Type == imap.StatusResponseTypeNo &&
		(refusal.Code == "" || refusal.Code == imap.ResponseCodeNonExistent || refusal.Code == imap.ResponseCodeNoPerm)
}

// leave closes the open folder, of which servers may report an old state.
func (s *session) leave() error {
	if s.selected == "" {
		return nil
	}
	name := s.selected
	s.selected = ""
	if s.Caps().Has(imap.CapUnselect) {
		return s.Unselect().Wait()
	}
	// CLOSE would expunge a writable folder.
	if s.writable {
		if _, err := s.Select(name, &imap.SelectOptions{ReadOnly: true}).Wait(); err != nil {
			return err
		}
	}
	return s.UnselectAndExpunge().Wait()
}

// open opens a folder afresh, and reports whether UIDs of a validity still hold there.
func (s *session) open(f folder, validity uint32, writable bool) (bool, error) {
	s.selected = ""
	data, err := s.Select(f.name, &imap.SelectOptions{ReadOnly: !writable}).Wait()
	if isMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	s.selected, s.writable = f.name, writable
	return data.UIDValidity == validity, nil
}

// find returns the first folder that matches, looking again if it knows of none.
func (s *session) find(match func(folder) bool) (f folder, found bool, err error) {
	if !slices.ContainsFunc(s.folders, match) {
		if err := s.survey(); err != nil {
			return f, false, err
		}
	}
	if i := slices.IndexFunc(s.folders, match); i >= 0 {
		return s.folders[i], true, nil
	}
	return f, false, nil
}

// folderFor returns the folder with a role, and makes it if there is none.
func (s *session) folderFor(role imap.MailboxAttr) (folder, error) {
	if role == imap.MailboxAttrArchive && s.Caps().Has(capGmail) {
		role = imap.MailboxAttrAll
	}
	hasRole := func(f folder) bool {
		return f.role == role && (f.marked || !slices.ContainsFunc(s.folders, func(other folder) bool { return other.marked && other.role == role }))
	}
	f, found, err := s.find(hasRole)
	if err == nil && !found && usualNames(role) != nil {
		if err = s.create(usualNames(role)[0]); err == nil {
			f, found, err = s.find(hasRole)
		} else if isMissing(err) {
			err = nil
		}
	}
	if err == nil && !found {
		err = fault.Unsupported.Errorf("the account shows no %s folder over IMAP; make one in a mail program", strings.TrimPrefix(string(role), `\`))
	}
	return f, err
}
