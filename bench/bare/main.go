// Bare is the least that serving a conversation can cost: a handler with no token,
// rules, masking or names, that makes one durable write and returns 100 messages.
//
//	bare chat.db audit.db
//
// At /same it runs whogoes' own queries and decoding. At /one it runs one plain
// query, and so leaves out reactions, attachments and link previews.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

const limit = 100

type message struct {
	ID     string    `json:"id"`
	Date   time.Time `json:"date"`
	Text   string    `json:"text"`
	FromMe bool      `json:"from_me"`
}

type reader func(ctx context.Context, sender string) ([]message, error)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	audit := must(sql.Open("sqlite", "file:"+os.Args[2]+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"))
	must(audit.Exec("CREATE TABLE audit (at INTEGER, subject TEXT)"))
	var writer sync.Mutex
	for path, read := range map[string]reader{"/same": sameQueries(os.Args[1]), "/one": oneQuery(os.Args[1])} {
		http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			sender := r.FormValue("sender")
			writer.Lock()
			must(audit.Exec("INSERT INTO audit VALUES (?, ?)", time.Now().UnixNano(), sender))
			writer.Unlock()
			must(w.Write(must(json.Marshal(must(read(r.Context(), sender))))))
		})
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Fprintf(os.Stderr, "{\"reachable_on\":\"http://%s\"}\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

func sameQueries(path string) reader {
	source := imessage.New(imessage.Options{DB: path, Region: "US"})
	return func(ctx context.Context, sender string) (messages []message, _ error) {
		var envelopes []channel.Envelope
		for e, err := range source.Envelopes(ctx, channel.Query{Chat: address.Address(sender)}) {
			if envelopes = append(envelopes, must(e, err)); len(envelopes) == limit {
				break
			}
		}
		contents, err := source.Contents(ctx, envelopes, func(channel.Envelope) bool { return true })
		for i, content := range contents {
			messages = append(messages, message{envelopes[i].ID, envelopes[i].Time, content.Text, envelopes[i].FromMe})
		}
		return messages, err
	}
}

func oneQuery(path string) reader {
	db := must(sql.Open("sqlite", "file:"+path+"?mode=ro"))
	db.SetMaxIdleConns(8)
	query := must(db.Prepare(`SELECT m.guid, m.date + 0, m.is_from_me, m.attributedBody
		FROM chat_message_join j JOIN message m ON m.ROWID = j.message_id
		WHERE j.chat_id = (SELECT ROWID FROM chat WHERE chat_identifier = ?) AND m.associated_message_type = 0
		ORDER BY j.message_date DESC LIMIT ` + fmt.Sprint(limit)))
	return func(_ context.Context, sender string) (messages []message, _ error) {
		rows := must(query.Query(sender))
		defer rows.Close()
		for rows.Next() {
			var m message
			var date time.Duration
			var body sql.RawBytes
			if err := rows.Scan(&m.ID, &date, &m.FromMe, &body); err != nil {
				return nil, err
			}
			m.Date, m.Text = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC).Add(date), string(typedstream.Text(body))
			messages = append(messages, m)
		}
		return messages, rows.Err()
	}
}
