// Scan is the least that a search of all history can cost: it reads every body
// in storage order and counts those that hold a word, with no chats, senders or rules.
package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "modernc.org/sqlite"

	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

func main() {
	db, err := sql.Open("sqlite", "file:"+os.Args[1]+"?mode=ro")
	if err != nil {
		log.Fatal(err)
	}
	rows, err := db.Query("SELECT attributedBody FROM message")
	if err != nil {
		log.Fatal(err)
	}
	word, hits := []byte(os.Args[2]), 0
	var body sql.RawBytes
	for rows.Next() {
		if err := rows.Scan(&body); err != nil {
			log.Fatal(err)
		}
		if bytes.Contains(bytes.ToLower(typedstream.Text(body)), word) {
			hits++
		}
	}
	if err := rows.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
}
