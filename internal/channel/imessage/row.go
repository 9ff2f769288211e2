package imessage

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// row is who, where and when of one row of the message table. It holds no words.
type row struct {
	position
	guid    string
	chatID  int64
	chat    address.Address
	handle  address.Address // the author of a received row
	sent    bool
	trusted bool   // its service authenticates senders
	self    bool   // the owner wrote it to their own address
	link    bool   // a link preview
	undated bool   // its chat's index lacks its date
	follows string // for a preview, the GUID of the row before it
	kind    int64  // associated_message_type
	target  string // associated_message_guid
}

// position orders rows. ROWID alone does not, because iCloud adds old messages late.
type position struct{ date, id int64 }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.date, q.date), cmp.Compare(p.id, q.id))
}

const (
	groupStyle  = 43
	directStyle = 45

	linkBalloon = "com.apple.messages.URLBalloonProvider"

	isLink = `m.balloon_bundle_id IS '` + linkBalloon + `'`
	isPoll = `ifnull(m.balloon_bundle_id, '') GLOB '*com.apple.messages.Polls'`

	// Throughout, CROSS JOIN fixes the order of the tables, and a unary + keeps
	// SQLite from one of Apple's many indexes on flags.
	visibleChat = `+c.style IN (43, 45) AND +c.chat_identifier <> '' AND +c.is_filtered IS NOT 2 AND c.is_blackholed IS NOT 1`
	// isMessage leaves out notices, reactions, votes and the rows that update a poll.
	isMessage = `+m.item_type = 0 AND +m.is_system_message IS NOT 1 AND ifnull(m.associated_message_type, 0) IN (0, 2, 3)
		AND (ifnull(m.associated_message_guid, '') = '' OR instr(m.associated_message_guid, m.guid) OR NOT ` + isPoll + `)`

	// A row with no chat is deleted, or not yet fully written.
	byDate = `message m CROSS JOIN chat_message_join j ON j.message_id = m.ROWID CROSS JOIN chat c ON c.ROWID = j.chat_id`
	byChat = `chat c CROSS JOIN chat_message_join j ON j.chat_id = c.ROWID CROSS JOIN message m ON m.ROWID = j.message_id`
)

// index is a way to go through rows in order of time.
type index struct{ from, date, id string }

var (
	dateIndex = index{byDate, "m.date", "m.ROWID"}
	chatIndex = index{byChat, "j.message_date", "j.message_id"}
)

// order is an ORDER BY clause, with "" or " DESC".
func (i index) order(direction string) string {
	return " ORDER BY " + i.date + direction + ", " + i.id + direction
}

// hasUndated reports whether chatIndex would misplace some of a chat's rows. Its
// copy of the date defaults to 0, which a tool that imports messages can leave there.
func (db *database) hasUndated(ctx context.Context, chatID int64) (bool, error) {
	n, err := db.number(ctx, "SELECT 1 FROM chat_message_join WHERE chat_id = ? AND message_date = 0", chatID)
	return n == 1, err
}

// selectRows builds the query for rows. It leaves out junk and what waits to be
// sent in an ON clause, which SQLite tests after the caller's conditions.
func (db *database) selectRows(from, where string) string {
	date, scheduled := "m.date", ""
	if from == byChat {
		date = "ifnull(nullif(j.message_date, 0), m.date)" // the same, but paging must see the value that it sorts by
	}
	if db.column("schedule_type") != "NULL" {
		scheduled = ` AND (+m.schedule_type IS NOT 2 OR +m.is_sent AND +m.schedule_state IS NOT 1 AND m.date / 1000000000 <= unixepoch() - 978307200)`
	}
	// The driver's cost is per column, so the flags travel as one.
	return `SELECT m.ROWID, CAST(ifnull(` + date + `, 0) AS INTEGER), m.guid, c.ROWID, c.chat_identifier, ifnull(h.id, ''),
		(m.is_from_me IS 1) + 2 * (ifnull(m.service, '') IN ('iMessage', 'iMessageLite')) + 4 * (c.style = 43) + 8 * (` + isLink + `)
		+ 16 * (c.chat_identifier COLLATE NOCASE IN (m.destination_caller_id, substr(m.account, 3)) IS 1)
		+ 32 * (j.message_date IS 0) + 64 * ifnull(m.associated_message_type, 0),
		ifnull(iif(` + isLink + `, m.reply_to_guid, m.associated_message_guid), '')
		FROM ` + from + ` AND ` + visibleChat + ` AND m.is_spam IS NOT 1` + scheduled + `
		LEFT JOIN handle h ON h.ROWID = m.handle_id WHERE ` + where
}

const (
	flagSent = 1 << iota
	flagTrusted
	flagGroup
	flagLink
	flagOwnChat // the chat is with the very address that the row gives as the owner's
	flagUndated
	flagsEnd
)

// rows runs a query from selectRows, and stops at limit rows unless that is 0.
func (db *database) rows(ctx context.Context, limit int, query string, args ...any) (found []*row, err error) {
	err = db.eachRow(ctx, query, args, func(r *row) bool {
		found = append(found, r)
		return len(found) != limit
	})
	return found, err
}

// eachRow is each for a query from selectRows. A row that is in several chats comes once for each.
func (db *database) eachRow(ctx context.Context, query string, args []any, visit func(*row) bool) error {
	var at position
	var chatID, flags int64
	var guid, chat, handle, other string
	return db.each(ctx, query, args, []any{&at.id, &at.date, &guid, &chatID, &chat, &handle, &flags, &other}, func() bool {
		r := &row{
			position: at, guid: guid, chatID: chatID, chat: db.chatAddress(chat, flags&flagGroup != 0), handle: db.person(handle),
			sent: flags&flagSent != 0, trusted: flags&flagTrusted != 0, link: flags&flagLink != 0, undated: flags&flagUndated != 0, kind: flags / flagsEnd,
		}
		if r.link {
			r.follows = other
		} else {
			r.target = other
		}
		// Anyone can put the owner's number on an SMS, so only iMessage makes a note to self.
		ownChat := flags&flagGroup == 0 && (flags&flagOwnChat != 0 || db.isMe(r.chat))
		r.self = ownChat && r.trusted && (r.sent || r.handle == r.chat || db.isMe(r.handle))
		return visit(r)
	})
}

func (db *database) isMe(a address.Address) bool { return slices.Contains(db.Me, a) }

func (db *database) chatAddress(identifier string, group bool) address.Address {
	if group {
		return address.OfGroup(identifier)
	}
	return db.person(identifier)
}

// person normalises a handle. Messages' SMS filter adds suffixes such as "(smsft_fi)".
func (db *database) person(handle string) address.Address {
	a, ok := db.addresses.get(handle)
	if !ok {
		bare := handle
		if i := strings.LastIndex(handle, "(sms"); i > 0 && strings.HasSuffix(handle, ")") {
			bare = handle[:i]
		}
		a = address.FromProvider(bare, db.Region)
		db.addresses.put(handle, a)
	}
	return a
}

func (r *row) envelope() channel.Envelope {
	e := channel.Envelope{ID: r.publicID(), Chat: r.chat, Time: timeOf(r.date), Trust: channel.Verified, Ref: r}
	switch {
	case r.sent || r.self:
		e.FromMe = true
	case r.handle == "":
		e.Trust, e.Doubt = channel.Failed, "Messages did not record who sent it"
	case r.trusted:
		e.Author = r.handle
	default:
		e.Author, e.Trust, e.Doubt = r.handle, channel.Unverified, "it came by SMS or RCS, where a sender can be forged"
	}
	return e
}

// sameChat counts the chats with each of the owner's addresses as one.
func (r *row) sameChat(other *row) bool { return r.chat == other.chat || r.self && other.self }

const rowPrefix = "row-"

// publicID is the GUID, unless the sender, who picks it, made it anything but a UUID.
func (r *row) publicID() string {
	if isUUID(r.guid) {
		return r.guid
	}
	return rowPrefix + strconv.FormatInt(r.id, 10)
}

func isUUID(s string) bool {
	const shape = "00000000-0000-0000-0000-000000000000"
	for i := 0; i < len(s) && i < len(shape); i++ {
		hex := s[i] >= '0' && s[i] <= '9' || s[i]|0x20 >= 'a' && s[i]|0x20 <= 'f'
		if shape[i] == '-' && s[i] != '-' || shape[i] == '0' && !hex {
			return false
		}
	}
	return len(s) == len(shape)
}

const epoch = 978307200 // 2001-01-01 in Unix seconds

func timeOf(date int64) time.Time { return time.Unix(epoch, date).UTC() }

// dateOf saturates, so the zero time is before every message.
func dateOf(t time.Time) int64 { return int64(t.Sub(time.Unix(epoch, 0))) }
