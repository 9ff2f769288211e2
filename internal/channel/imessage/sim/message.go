package sim

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

// Message is a row to write. Set From for a received one and To for one that
// the owner sent. In a Group, no From means the owner.
type Message struct {
	From, To string    // with both, From wrote in the direct chat with To
	Group    string    // an id such as "chat123"
	Service  string    // "iMessage" unless set
	At       time.Time // now unless set
	GUID     string

	Text    string
	Subject string
	Mention string // an address that the first word of Text mentions
	Code    string // a one-time code that Messages marked
	Body    []byte // a ready attributedBody, in place of all these
	ReplyTo Row
	Files   []File
	Link    *Link
	Poll    *Poll

	Anonymous bool // received, with no handle
	Junk      bool // moves its whole chat to Junk
	Scheduled bool // waits to be sent at At
	Unjoined  bool // belongs to no chat until Join
	Columns   Columns
}

// File is an attachment. With a Transcript it is an audio message.
type File struct {
	Name, Type string
	Data       []byte // nil if it was never downloaded
	Transcript string
	Columns    Columns
}

// Row is a written message.
type Row struct {
	ID   int64
	GUID string
	Chat int64
	At   time.Time
}

// Add writes a message.
func (db *DB) Add(m Message) (row Row) {
	// In one commit, or a send under way could take the same GUID.
	db.Batch(func() { row = db.add(m) })
	return row
}

func (db *DB) add(m Message) Row {
	m.Service = cmp.Or(m.Service, "iMessage")
	if m.At.IsZero() {
		// Rows keep their order even on a coarse clock.
		m.At = slices.MaxFunc([]time.Time{time.Now(), db.latest.Add(time.Microsecond)}, time.Time.Compare)
		db.latest = m.At
	}
	row := Row{GUID: cmp.Or(m.GUID, db.nextGUID("message")), Chat: db.chat(m), At: m.At}
	runs, files := db.compose(m)
	fromMe := m.From == "" && !m.Anonymous
	values := Columns{
		"guid": row.GUID, "date": Date(m.At), "service": m.Service,
		"is_from_me": fromMe, "is_sent": fromMe, "is_delivered": true, "is_finished": true,
		"account": "E:" + OwnerEmail, "destination_caller_id": OwnerPhone,
		"subject": orNull(m.Subject), "thread_originator_guid": orNull(m.ReplyTo.GUID),
		"cache_has_attachments": len(files) > 0,
		"is_audio_message":      len(files) > 0 && m.Files[0].Transcript != "",
	}
	if who := cmp.Or(m.From, m.To); who != "" && !m.Anonymous {
		values["handle_id"] = db.handle(who, m.Service)
	}
	if m.Body != nil {
		values["attributedBody"] = m.Body
	} else if len(runs) > 0 {
		values["attributedBody"] = typedstream.Encode(runs...)
	}
	if m.Link != nil {
		values["balloon_bundle_id"], values["payload_data"] = linkBalloon, m.Link.Payload()
	}
	if m.Poll != nil {
		values["balloon_bundle_id"], values["payload_data"] = pollBalloon, m.Poll.payload(cmp.Or(m.From, OwnerPhone))
	}
	if m.Scheduled {
		maps.Copy(values, Columns{"schedule_type": 2, "schedule_state": 1, "is_sent": false, "is_delivered": false})
	}
	maps.Copy(values, m.Columns)
	row.ID = db.insert("message", values)
	for _, file := range files {
		db.insert("message_attachment_join", Columns{"message_id": row.ID, "attachment_id": file})
	}
	if !m.Unjoined {
		db.Join(row)
	}
	return row
}

// Join puts a message in its chat, which macOS does a moment after writing it.
func (db *DB) Join(row Row) {
	db.insert("chat_message_join", Columns{"chat_id": row.Chat, "message_id": row.ID, "message_date": Date(row.At)})
}

// Group makes a group, or adds members to one.
func (db *DB) Group(id string, members ...string) {
	db.chat(Message{Group: id, Service: "iMessage"})
	for _, member := range members {
		db.chat(Message{Group: id, Service: "iMessage", From: member})
	}
}

func (db *DB) chat(m Message) int64 {
	name, kind, style, member := m.Group, ";+;", 43, m.From
	if m.Group == "" {
		member = cmp.Or(m.To, m.From)
		name, kind, style = member, ";-;", 45
	}
	guid := m.Service + kind + name
	if len(db.columnsOf("chat_service")) > 0 { // macOS 26 has one chat for all services
		guid = "any" + kind + name
	}
	id := one[int64](db, "SELECT ROWID FROM chat WHERE guid = ?", guid)
	if id == 0 {
		id = db.insert("chat", Columns{"guid": guid, "chat_identifier": name, "style": style, "service_name": m.Service})
	}
	if member != "" {
		db.Exec("INSERT OR IGNORE INTO chat_handle_join (chat_id, handle_id) VALUES (?, ?)", id, db.handle(member, m.Service))
	}
	if m.Junk {
		db.Exec("UPDATE chat SET is_filtered = 2 WHERE ROWID = ?", id)
	}
	return id
}

func (db *DB) handle(who, service string) int64 {
	if id := one[int64](db, "SELECT ROWID FROM handle WHERE id = ? AND service = ?", who, service); id != 0 {
		return id
	}
	return db.insert("handle", Columns{"id": who, "service": service})
}

// compose stores a message's files and lays out its body: a part for each file, then the text.
func (db *DB) compose(m Message) (runs []typedstream.Run, files []int64) {
	for i, f := range m.Files {
		guid := db.nextGUID("attachment")
		files = append(files, db.attach(guid, f))
		runs = append(runs, typedstream.Run{Text: "\uFFFC", Attributes: typedstream.Attributes{Part: i, File: guid, Transcript: f.Transcript}})
	}
	text, plain := m.Text, typedstream.Attributes{Part: len(files), Code: m.Code}
	if m.Link != nil {
		text = cmp.Or(text, m.Link.URL)
	}
	if m.Poll != nil {
		text = cmp.Or(text, "\uFFFD")
	}
	if m.Mention != "" {
		name, _, _ := strings.Cut(text, " ")
		runs = append(runs, typedstream.Run{Text: name, Attributes: typedstream.Attributes{Part: plain.Part, Mention: m.Mention}})
		text = text[len(name):]
	}
	if text != "" {
		runs = append(runs, typedstream.Run{Text: text, Attributes: plain})
	}
	return runs, files
}

func (db *DB) attach(guid string, f File) int64 {
	values := Columns{"guid": guid, "original_guid": guid, "transfer_name": f.Name, "mime_type": orNull(f.Type), "total_bytes": len(f.Data)}
	if f.Data != nil {
		// The name on disk is ours, because a sender's may be anything.
		stored := "Attachments/" + guid + "/file"
		path := filepath.Join(filepath.Dir(db.path), stored)
		if db.ok(os.MkdirAll(filepath.Dir(path), 0o700)) {
			db.ok(os.WriteFile(path, f.Data, 0o600))
		}
		values["filename"], values["transfer_state"] = "~/Library/Messages/"+stored, transferDone
	}
	maps.Copy(values, f.Columns)
	return db.insert("attachment", values)
}

const (
	transferDone   = 5
	transferFailed = 6
)

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
