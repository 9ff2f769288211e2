package imap

import (
	"context"
	"slices"

	"github.com/emersion/go-imap/v2"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

// Apply files or marks messages. If some have gone it changes the rest, and fails with fault.NotFound.
func (c *Channel) Apply(ctx context.Context, action channel.Action, ids []string) (int, error) {
	if !slices.Contains([]channel.Action{channel.Archive, channel.Delete, channel.MarkRead, channel.MarkUnread}, action) {
		return 0, fault.Invalid.Errorf("%q is not an action; use archive, delete, markRead or markUnread", action)
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, id := range ids {
		if _, _, ok := parseID(id); !ok {
			return 0, mailbox.ErrNoMessage
		}
	}
	changed := 0
	for p, all := range byPlace(ids) {
		for uids := range slices.Chunk(all, pageSize) {
			if err := c.account.change(ctx, func(s *session) error {
				n, err := s.apply(action, p, imap.UIDSetNum(uids...))
				changed += n
				return err
			}); err != nil {
				return changed, err
			}
		}
	}
	if changed < len(ids) {
		return changed, mailbox.ErrNoMessage
	}
	return changed, nil
}

func (s *session) apply(action channel.Action, p place, set imap.UIDSet) (n int, err error) {
	var target folder
	switch action {
	case channel.Archive:
		target, err = s.folderFor(imap.MailboxAttrArchive)
	case channel.Delete:
		target, err = s.folderFor(imap.MailboxAttrTrash)
	}
	if err != nil {
		return 0, err
	}
	f, ok, err := s.enter(p, true)
	if !ok {
		return 0, err
	}
	// Servers pass over missing UIDs in silence.
	present, err := s.UIDSearch(&imap.SearchCriteria{UID: []imap.UIDSet{set}}, nil).Wait()
	if err != nil || len(present.AllUIDs()) == 0 {
		return 0, err
	}
	switch {
	case action == channel.MarkRead:
		err = s.flag(set, imap.StoreFlagsAdd, imap.FlagSeen)
	case action == channel.MarkUnread:
		err = s.flag(set, imap.StoreFlagsDel, imap.FlagSeen)
	case action == channel.Delete || f.name == "INBOX": // mail elsewhere is archived already
		err = s.move(set, target.name)
	}
	if err != nil {
		return 0, err
	}
	return len(present.AllUIDs()), nil
}

func (s *session) flag(set imap.UIDSet, op imap.StoreFlagsOp, flag imap.Flag) error {
	return s.Store(set, &imap.StoreFlags{Op: op, Silent: true, Flags: []imap.Flag{flag}}, nil).Close()
}

// move avoids the library's stand-in for MOVE, which deletes even when its copy
// fails, and may expunge whatever else the owner had marked.
func (s *session) move(set imap.UIDSet, to string) error {
	switch caps := s.Caps(); {
	case caps.Has(imap.CapMove):
		_, err := s.Move(set, to).Wait()
		return err
	case !caps.Has(imap.CapUIDPlus):
		return fault.Unsupported.Errorf("the IMAP server has neither MOVE nor UIDPLUS, so mail cannot be moved safely; use a mail program")
	}
	if _, err := s.Copy(set, to).Wait(); err != nil {
		return err
	}
	if err := s.flag(set, imap.StoreFlagsAdd, imap.FlagDeleted); err != nil {
		return err
	}
	return s.UIDExpunge(set).Close()
}
