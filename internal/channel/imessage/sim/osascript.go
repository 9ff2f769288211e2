package sim

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// scriptError is an AppleScript error number.
type scriptError int

func (e scriptError) Error() string {
	return fmt.Sprintf("12:34: execution error: Messages got an error. (%d)", int(e))
}

// Osascript plays osascript and Messages for one run of whogoes' script, and
// returns the exit status. It writes rows in the stages that macOS does: the
// message, then its link to a chat, then that it was sent and delivered.
func Osascript(db string, args []string, stdin io.Reader, stderr io.Writer) int {
	if err := play(db, args, stdin); err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	return 0
}

func play(path string, args []string, stdin io.Reader) (err error) {
	script, err := io.ReadAll(stdin)
	if err != nil {
		return err
	}
	if len(args) != 6 || args[0] != "-" || strings.HasPrefix(args[1], "-") || !strings.HasPrefix(string(script), "on run argv") {
		return scriptError(-2741)
	}
	call := Call{Script: string(script), Args: args, Via: args[4], Target: args[5]}
	data, err := os.ReadFile(args[3])
	if err != nil {
		return scriptError(-43)
	}
	if args[2] == "text" {
		call.Text = string(data)
	} else {
		call.File = args[3]
	}
	b, err := behaviourFor(path, call)
	if err != nil {
		return err
	}
	time.Sleep(b.Delay)
	if b.ScriptError != 0 && !b.SendsAnyway {
		return scriptError(b.ScriptError)
	}
	db, err := Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(db.Close(), err) }()
	m, err := db.recipient(call, b)
	if err != nil {
		return err
	}
	db.send(m, call, data, b)
	time.Sleep(b.Hang)
	if b.ScriptError != 0 {
		return scriptError(b.ScriptError)
	}
	return nil
}

// recipient resolves the target as strictly as Messages does.
func (db *DB) recipient(call Call, b Behaviour) (Message, error) {
	if call.Via != "chat" {
		return Message{To: call.Target}, nil
	}
	name := one[string](db, "SELECT chat_identifier FROM chat WHERE guid = ?", call.Target)
	if name == "" || b.ChatNotLoaded {
		return Message{}, scriptError(-1728)
	}
	service := one[string](db, "SELECT service_name FROM chat WHERE guid = ?", call.Target)
	if strings.Contains(call.Target, ";+;") {
		return Message{Group: name, Service: service}, nil
	}
	return Message{To: name, Service: service}, nil
}

func (db *DB) send(m Message, call Call, data []byte, b Behaviour) {
	switch {
	case b.NoRow:
		return
	case b.Ghost:
		db.insert("message", Columns{
			"guid": db.nextGUID("message"), "date": Date(time.Now()), "is_from_me": true, "service": "SMS",
			"handle_id": db.handle(m.Group+m.To, "SMS"),
		})
		return
	}
	m.Text = call.Text
	if call.File != "" {
		m.Files = []File{{Name: filepath.Base(call.File), Columns: Columns{"filename": call.File, "total_bytes": len(data)}}}
		if !db.insideSandbox(call.File) {
			b.RowError = 25
		}
	}
	toSelf := m.To == OwnerPhone || m.To == OwnerEmail
	first := m.with(Columns{"is_sent": false, "is_delivered": false})
	first.Unjoined = true
	if toSelf && b.Mirror == EmptySentAndCopy {
		first.Text = ""
	}
	var row Row
	stage := func(write func()) {
		db.Batch(write)
		time.Sleep(b.Stage)
	}
	transfer := func(state int) {
		db.Exec("UPDATE attachment SET transfer_state = ? WHERE ROWID IN (SELECT attachment_id FROM message_attachment_join WHERE message_id = ?)", state, row.ID)
	}
	stage(func() { row = db.Add(first) })
	stage(func() { db.Join(row) })
	if b.SentFirst {
		stage(func() { db.Set(row, Columns{"is_sent": true}) })
	}
	db.Batch(func() {
		switch {
		case b.RowError != 0:
			db.Set(row, Columns{"error": b.RowError})
			transfer(transferFailed)
		case !b.Stuck:
			db.Set(row, Columns{"is_sent": true, "is_delivered": m.Service != "SMS"})
			transfer(transferDone)
			if toSelf && b.Mirror != SentOnly && call.File == "" {
				db.mirror(row, m)
			}
		}
	})
}

func (db *DB) insideSandbox(file string) bool {
	folder, err := filepath.Abs(filepath.Join(filepath.Dir(db.path), "Attachments"))
	return db.ok(err) && strings.HasPrefix(file, folder+string(filepath.Separator))
}
