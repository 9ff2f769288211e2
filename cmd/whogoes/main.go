// Command whogoes stands between a person's messages and accounts and their AI agents.
package main

import (
	_ "time/tzdata" // calendars need zones on systems that have none

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/cli"
)

func main() {
	// The demo's sends run this program under another name, in osascript's place.
	sim.Main()
	cli.Exec()
}
