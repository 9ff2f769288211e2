// Command whogoes stands between a person's messages and accounts and their AI agents.
package main

import (
	"os"
	_ "time/tzdata" // calendars need zones on systems that have none

	"github.com/whogoes/whogoes/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
