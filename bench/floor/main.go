// Floor is the least that reading Messages can cost: start, open a chat.db with
// whogoes' driver, and run one indexed query.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "modernc.org/sqlite"
)

func main() {
	db, err := sql.Open("sqlite", "file:"+os.Args[1]+"?mode=ro")
	if err != nil {
		log.Fatal(err)
	}
	var guid string
	if err := db.QueryRow("SELECT guid FROM message ORDER BY date DESC LIMIT 1").Scan(&guid); err != nil {
		log.Fatal(err)
	}
	fmt.Println(guid)
}
