package mailbox

// Ability is something that a login may allow besides reading, which it always does.
type Ability string

// The abilities. Each can be asked for alone.
const (
	Send     Ability = "send"   // send mail and save drafts
	Manage   Ability = "manage" // file mail and change rules
	Calendar Ability = "calendar"
)
