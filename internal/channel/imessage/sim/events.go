package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

// Tapback is a kind of reaction. Any other value is that emoji.
type Tapback string

// The classic tapbacks, and the taking back of one.
const (
	Love      Tapback = "Loved"
	Like      Tapback = "Liked"
	Dislike   Tapback = "Disliked"
	Laugh     Tapback = "Laughed at"
	Emphasize Tapback = "Emphasized"
	Question  Tapback = "Questioned"
	Removed   Tapback = "Removed a heart from"
)

// with returns m with further columns. Its own win.
func (m Message) with(values Columns) Message {
	maps.Copy(values, m.Columns)
	m.Columns = values
	return m
}

// React writes a tapback, whose own text quotes its target. By says who and where.
func (db *DB) React(target Row, kind Tapback, by Message) Row {
	values := Columns{"associated_message_guid": "p:0/" + target.GUID}
	code, classic := map[Tapback]int{Love: 2000, Like: 2001, Dislike: 2002, Laugh: 2003, Emphasize: 2004, Question: 2005, Removed: 3000}[kind]
	if !classic {
		code, values["associated_message_emoji"] = 2006, string(kind)
	}
	values["associated_message_type"] = code
	by.Text = cmp.Or(by.Text, string(kind)+" “"+string(typedstream.Text(db.body(target)))+"”")
	return db.Add(by.with(values))
}

func (db *DB) body(row Row) []byte {
	return one[[]byte](db, "SELECT coalesce(attributedBody, x'') FROM message WHERE ROWID = ?", row.ID)
}

// Edit replaces a message's text, and keeps the old one in its history.
func (db *DB) Edit(row Row, text string) {
	at, body := db.nextEdit(row), typedstream.Encode(typedstream.Run{Text: text})
	history := []dict{{"d": float64(Date(row.At)) / 1e9, "t": db.body(row)}, {"d": float64(Date(at)) / 1e9, "t": body}}
	db.Set(row, Columns{
		"text": nil, "attributedBody": body, "date_edited": Date(at),
		"message_summary_info": binaryPlist(dict{"ep": []int{0}, "ec": dict{"0": history}, "otr": onePart()}),
	})
}

// Unsend takes a whole message back.
func (db *DB) Unsend(row Row) {
	db.Set(row, Columns{
		"text": nil, "attributedBody": nil, "is_empty": true, "date_edited": Date(db.nextEdit(row)),
		"message_summary_info": binaryPlist(dict{"rp": []int{0}, "otr": onePart()}),
	})
}

// nextEdit is a minute after the message, and a second after its last edit.
func (db *DB) nextEdit(row Row) time.Time {
	var last int64
	if slices.Contains(db.columnsOf("message"), "date_edited") {
		last = one[int64](db, "SELECT date_edited FROM message WHERE ROWID = ?", row.ID)
	}
	return row.At.Add(max(time.Minute, time.Duration(last-Date(row.At))+time.Second))
}

func onePart() dict { return dict{"0": dict{"lo": 0, "le": 1}} }

// Delete moves a message to Recently Deleted, where its words remain.
func (db *DB) Delete(row Row) {
	if len(db.columnsOf("chat_recoverable_message_join")) > 0 {
		db.insert("chat_recoverable_message_join", Columns{"chat_id": row.Chat, "message_id": row.ID, "delete_date": Date(row.At)})
	}
	db.Exec("DELETE FROM chat_message_join WHERE message_id = ?", row.ID)
}

// Rename gives by.Group a title.
func (db *DB) Rename(title string, by Message) Row {
	row := db.Add(by.with(Columns{"item_type": 2, "group_title": title}))
	db.Exec("UPDATE chat SET display_name = ? WHERE ROWID = ?", title, row.Chat)
	return row
}

// UpdatePoll writes the row that replaces a poll's options with by.Poll's.
func (db *DB) UpdatePoll(poll Row, by Message) Row {
	return db.Add(by.with(Columns{"associated_message_guid": poll.GUID, "associated_message_type": 2}))
}

// Vote writes somebody's whole current choice, as indexes of options.
func (db *DB) Vote(poll Row, by Message, options ...int) Row {
	votes := []dict{}
	for _, i := range options {
		votes = append(votes, dict{"voteOptionIdentifier": optionID(i), "participantHandle": cmp.Or(by.From, OwnerPhone)})
	}
	return db.Add(by.with(Columns{
		"associated_message_guid": poll.GUID, "associated_message_type": 4000,
		"balloon_bundle_id": pollBalloon, "payload_data": pollPayload(dict{"votes": votes}),
	}))
}

// Mirror is a way in which Messages stores a note to self.
type Mirror int

// The three shapes.
const (
	SentAndCopy      Mirror = iota // a sent row and a received copy
	EmptySentAndCopy               // the words are only on the copy
	SentOnly
)

// NoteToSelf writes m to m.To, or else to OwnerPhone, and returns the sent row.
func (db *DB) NoteToSelf(shape Mirror, m Message) Row {
	m.To = cmp.Or(m.To, OwnerPhone)
	first := m
	if shape == EmptySentAndCopy {
		first = Message{To: m.To, At: m.At}
	}
	sent := db.Add(first)
	if shape != SentOnly {
		db.mirror(sent, m)
	}
	return sent
}

func (db *DB) mirror(sent Row, m Message) {
	m.From, m.At, m.GUID = m.To, sent.At.Add(-200*time.Millisecond), ""
	db.Add(m)
}
