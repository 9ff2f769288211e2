// Barehub is the least that a check can cost on PostgreSQL: a handler with no
// limits, metrics, address parsing or policy.
//
//	barehub URL
//
// At /same it runs the hub's own two queries: the token's, then the rule's.
// At /one it is told the account, and runs only the rule's.
package main

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	db, err := sql.Open("pgx", os.Args[1])
	check(err)
	db.SetMaxIdleConns(20)
	answer := func(w http.ResponseWriter, r *http.Request, account string) {
		var paused bool
		var subject, status, rights, label string
		check(db.QueryRowContext(r.Context(), `SELECT a.paused, coalesce(r.subject, ''), coalesce(r.status, 'unknown'), coalesce(r.rights, '{}'), coalesce(r.label, '')
			FROM accounts a LEFT JOIN rules r ON r.account_id = a.id AND r.channel = $2 AND (r.expires_at = 0 OR r.expires_at > $3) AND r.subject IN ($4)
			WHERE a.id = $1`, account, r.FormValue("channel"), time.Now().UnixMilli(), r.FormValue("address")).Scan(&paused, &subject, &status, &rights, &label))
		fmt.Fprintf(w, `{"status":%q}`, status)
	}
	http.HandleFunc("/one", func(w http.ResponseWriter, r *http.Request) { answer(w, r, r.FormValue("account")) })
	http.HandleFunc("/same", func(w http.ResponseWriter, r *http.Request) {
		var account string
		sum := sha256.Sum256([]byte(r.Header.Get("X-Api-Key")))
		check(db.QueryRowContext(r.Context(), `SELECT id FROM accounts WHERE token_hash = $1`, hex.EncodeToString(sum[:])).Scan(&account))
		answer(w, r, account)
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Fprintf(os.Stderr, "{\"reachable_on\":\"http://%s\"}\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
