// Generate writes a large chat.db for the benchmarks:
//
//	generate SCHEMA.sql COUNT chat.db
//
// A message depends only on how many are newer, so every size ends in the same
// recent messages: one every two minutes, up to midnight on 1 June 2026, UTC.
package main

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

const (
	people = 1000
	groups = 50
	// The oldest message is from the friend, and the only one with this word.
	rareWord = "xylophone"
)

var (
	newest     = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	vocabulary = strings.Fields(`the a to and I you we it is was on at for see be there late soon Dinner lunch tomorrow tonight thanks
		ok great sorry call me when home train meeting weekend photo love that what time where café 😂 👍 don’t can’t`)
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(schemaFile, count, path string) error {
	n, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	schema, err := os.ReadFile(schemaFile)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=journal_mode(off)&_pragma=synchronous(off)&_pragma=cache_size(-800000)&_pragma=temp_store(memory)")
	if err != nil {
		return err
	}
	// Indexes and triggers come last, which is many times faster.
	split := regexp.MustCompile(`CREATE (INDEX|TRIGGER)`).FindIndex(schema)[0]
	w := writer{statements: map[string]*sql.Stmt{}}
	if w.tx, err = db.Begin(); err != nil {
		return err
	}
	w.exec(string(schema[:split]))
	w.chats()
	for id := 1; id <= n && w.err == nil; id++ {
		w.message(id, n-id)
	}
	w.exec(string(schema[split:]))
	if err := errors.Join(w.err, w.tx.Commit()); err != nil {
		return err
	}
	_, err = db.Exec("PRAGMA journal_mode = wal")
	return errors.Join(err, db.Close())
}

type writer struct {
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

func (w *writer) exec(query string, args ...any) {
	if w.err == nil && w.statements[query] == nil {
		w.statements[query], w.err = w.tx.Prepare(query)
	}
	if w.err == nil {
		_, w.err = w.statements[query].Exec(args...)
	}
}

// chats numbers each person's chat as their handle. Number 1 is the friend, +12025550100.
func (w *writer) chats() {
	const insert = "INSERT INTO chat (ROWID, guid, chat_identifier, style, service_name) VALUES (?, ?, ?, ?, 'iMessage')"
	for i := range people {
		number := fmt.Sprintf("+1%d55501%02d", 202+i/100, i%100)
		w.exec("INSERT INTO handle (ROWID, id, service) VALUES (?, ?, 'iMessage')", i+1, number)
		w.exec(insert, i+1, "iMessage;-;"+number, number, 45)
	}
	for i := range groups {
		id := fmt.Sprint("chat", 1000+i)
		w.exec(insert, people+i+1, "iMessage;+;"+id, id, 43)
	}
}

func guid(age int) string { return sim.GUID(strconv.Itoa(age)) }

// message writes a row. Of a hundred, 40 are sent, 5 are tapbacks, 5 have a photo and 2 are links.
func (w *writer) message(id, age int) {
	// Eight rows in turn are one exchange; a fifth of the exchanges are with the friend, and a fifth in groups.
	exchange, random := rand.New(rand.NewPCG(1, uint64(age/8))), rand.New(rand.NewPCG(2, uint64(age)))
	person := 1 + exchange.IntN(people)
	chat, sent, kind := person, random.IntN(100) < 40, random.IntN(100)
	switch which := exchange.IntN(5); {
	case which == 0 || age < 8:
		person, chat = 1, 1
	case which == 1:
		chat = people + 1 + exchange.IntN(groups)
	}
	words := make([]string, 2+random.IntN(16))
	for i := range words {
		words[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	runs := []typedstream.Run{{Text: strings.Join(words, " ")}}
	var target, balloon, payload any
	tapback, photo := 0, false
	switch {
	case id == 1:
		person, chat, runs[0].Text = 1, 1, "I bought a "+rareWord
	case kind < 5:
		target, tapback = "p:0/"+guid(age+1), 2000
	case kind < 10:
		file := "at_0_" + guid(age)
		photo, runs[0].Part = true, 1
		runs = append([]typedstream.Run{{Text: "\uFFFC", Attributes: typedstream.Attributes{File: file}}}, runs...)
		w.exec("INSERT INTO attachment (ROWID, guid, original_guid, transfer_name, mime_type) VALUES (?1, ?2, ?2, 'IMG_0001.heic', 'image/heic')", id, file)
		w.exec("INSERT INTO message_attachment_join (message_id, attachment_id) VALUES (?1, ?1)", id)
	case kind < 12:
		link := sim.Link{URL: "https://example.com/" + strconv.Itoa(age), Title: runs[0].Text, Site: "Example"}
		balloon, payload, runs[0].Text = "com.apple.messages.URLBalloonProvider", link.Payload(), link.URL
	}
	date := sim.Date(newest.Add(-time.Duration(age) * 2 * time.Minute))
	w.exec(`INSERT INTO message (ROWID, guid, date, handle_id, is_from_me, is_sent, attributedBody, cache_has_attachments,
		associated_message_guid, associated_message_type, balloon_bundle_id, payload_data,
		service, account, destination_caller_id, is_finished, is_read, is_delivered)
		VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 'iMessage', 'E:`+sim.OwnerEmail+`', '`+sim.OwnerPhone+`', 1, 1, 1)`,
		id, guid(age), date, person, sent, typedstream.Encode(runs...), photo, target, tapback, balloon, payload)
	w.exec("INSERT INTO chat_message_join (chat_id, message_id, message_date) VALUES (?, ?, ?)", chat, id, date)
}
