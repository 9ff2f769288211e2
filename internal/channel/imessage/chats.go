package imessage

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// covers reports whether a query's subject takes in a conversation.
func covers(subject, chat address.Address) bool {
	if subject.Kind() == address.Domain {
		return slices.Contains(chat.Covering(), subject)
	}
	return subject.Is(chat)
}

// chatIDs are a conversation's rows in the chat table, as long as no chat is newer than newest.
type chatIDs struct {
	ids    []int64
	newest int64
}

// chatRows finds the chats that may be with a subject: one for each service and spelling.
func (db *database) chatRows(ctx context.Context, subject address.Address) ([]int64, error) {
	newest, err := db.number(ctx, "SELECT ifnull(max(ROWID), 0) FROM chat")
	if known, ok := db.chats.get(subject); err != nil || ok && known.newest == newest {
		return known.ids, err
	}
	var ids []int64
	var id int64
	var identifier string
	// This reads only the index. The concatenation saves SQLite compiling it again for the pattern.
	err = db.each(ctx, "SELECT ROWID, chat_identifier FROM chat WHERE chat_identifier LIKE ? || '%'",
		[]any{spellings(subject)}, []any{&id, &identifier}, func() bool {
			if covers(subject, db.chatAddress(identifier, subject.Kind() == address.Group)) {
				ids = append(ids, id)
			}
			return true
		})
	if err == nil {
		db.chats.put(subject, chatIDs{ids, newest})
	}
	return ids, err
}

// spellings returns a LIKE pattern that fits the start of every way in which
// Messages may have recorded a subject, and few others.
func spellings(subject address.Address) string {
	s := string(subject)
	_, id, _ := strings.Cut(s, ":")
	switch subject.Kind() {
	case address.Phone, address.Code:
		digits := strings.TrimLeft(s, "+code:")
		return "%" + strings.Join(strings.Split(digits[max(0, len(digits)-4):], ""), "%")
	case address.Email:
		return s[:strings.IndexByte(s, '@')+1]
	case address.Domain:
		return "%@"
	case address.Name, address.Business:
		return s
	case address.Group:
		if strings.HasPrefix(id, "chat") { // any other may be a digest
			return id
		}
	}
	return ""
}

// Chats lists the conversations that hold a message.
func (c *Channel) Chats(ctx context.Context, keep func(address.Address) bool, released channel.Released) ([]channel.Chat, error) {
	return use(ctx, c, func(db *database) ([]channel.Chat, error) {
		rowsOf := map[address.Address][]chatRow{}
		var cr chatRow
		var identifier string
		var style int64
		err := db.each(ctx, "SELECT c.ROWID, c.chat_identifier, c.style, ifnull(c.display_name, '') <> '' FROM chat c WHERE "+visibleChat,
			nil, []any{&cr.id, &identifier, &style, &cr.titled}, func() bool {
				a := db.chatAddress(identifier, style == groupStyle)
				rowsOf[a] = append(rowsOf[a], cr)
				return true
			})
		if err != nil {
			return nil, err
		}
		var chats []channel.Chat
		for _, a := range slices.Sorted(maps.Keys(rowsOf)) {
			if !keep(a) {
				continue
			}
			chat, err := db.describe(ctx, a, rowsOf[a], released)
			if err != nil {
				return nil, err
			}
			if !chat.Latest.IsZero() {
				chats = append(chats, chat)
			}
		}
		return chats, nil
	})
}

type chatRow struct {
	id     int64
	titled bool
}

// newestIn returns the newest row of some kind in a chat row, or nil.
func (db *database) newestIn(ctx context.Context, chatID int64, kind string) (*row, error) {
	undated, err := db.hasUndated(ctx, chatID)
	if err != nil {
		return nil, err
	}
	i := chatIndex
	if undated {
		i = dateIndex // only for the order: sorting one chat beats walking them all
	}
	found, err := db.rows(ctx, 1, db.selectRows(byChat, kind+" AND c.ROWID = ?"+i.order(" DESC")), chatID)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// latest returns the newest message in a chat row, or nil.
func (db *database) latest(ctx context.Context, chatID int64) (*row, error) {
	r, err := db.newestIn(ctx, chatID, isMessage)
	if r == nil {
		return nil, err
	}
	return db.head(ctx, r)
}

func (db *database) describe(ctx context.Context, a address.Address, rows []chatRow, released channel.Released) (channel.Chat, error) {
	chat := channel.Chat{Address: a}
	var renamed *row
	for _, cr := range rows {
		r, err := db.latest(ctx, cr.id)
		if err != nil {
			return chat, err
		}
		if r != nil && timeOf(r.date).After(chat.Latest) {
			chat.Latest = timeOf(r.date)
		}
		if a.Kind() != address.Group {
			continue
		}
		if chat.Members, err = db.appendMembers(ctx, chat.Members, cr.id); err != nil {
			return chat, err
		}
		if !slices.ContainsFunc(rows, func(cr chatRow) bool { return cr.titled }) {
			continue
		}
		if r, err = db.lastRename(ctx, cr.id); err != nil {
			return chat, err
		}
		if r != nil && (renamed == nil || r.compare(renamed.position) > 0) {
			renamed = r
		}
	}
	slices.Sort(chat.Members)
	chat.Members = slices.Compact(chat.Members)
	if renamed == nil || !renamed.sent && renamed.handle == "" || !released(renamed.envelope()) {
		return chat, nil
	}
	// The title comes from the row whose author was judged, never from the chat.
	err := db.each(ctx, "SELECT ifnull(group_title, '') FROM message WHERE ROWID = ?", []any{renamed.id}, []any{&chat.Title}, func() bool { return false })
	return chat, err
}

func (db *database) appendMembers(ctx context.Context, members []address.Address, chatID int64) ([]address.Address, error) {
	var handle string
	err := db.each(ctx, "SELECT h.id FROM chat_handle_join j CROSS JOIN handle h ON h.ROWID = j.handle_id WHERE j.chat_id = ?",
		[]any{chatID}, []any{&handle}, func() bool {
			if a := db.person(handle); a != "" && !db.isMe(a) {
				members = append(members, a)
			}
			return true
		})
	return members, err
}

// rename is a chat's last renaming, as long as it has no message newer than newest.
type rename struct {
	row    *row
	newest int64
}

// lastRename has no index to go by, so it remembers its answer.
func (db *database) lastRename(ctx context.Context, chatID int64) (*row, error) {
	newest, err := db.number(ctx, "SELECT ifnull(max(message_id), 0) FROM chat_message_join WHERE chat_id = ?", chatID)
	if known, ok := db.renames.get(chatID); err != nil || ok && known.newest == newest {
		return known.row, err
	}
	r, err := db.newestIn(ctx, chatID, "+m.item_type = 2")
	if err == nil {
		db.renames.put(chatID, rename{r, newest})
	}
	return r, err
}
