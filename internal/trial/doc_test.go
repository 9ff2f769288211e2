// Package trial runs the whole product under faults, and checks the seven promises
// throughout. It runs on Linux. The long run is
//
//	go test ./internal/trial -v -timeout 30m -operations 100000 -kills 200 -seed 1
//
// Agents call a serving process by every door while people write, a tag and a
// terminal answer, and the owner changes their mind. Every message and draft holds
// a canary, a word of its own. The model knows whose each is, and when each right
// may have been in force, so it can judge whatever comes out anywhere.
//
// The seed fixes each actor's dice and the order of the faults, but not how the
// actors interleave, so a failure may take several runs to come again.
//
// # What the faults model
//
//   - A kill is SIGKILL. The kernel keeps what was written, so it is no power cut.
//   - A full disk is RLIMIT_FSIZE on the service: a write past some offset of any
//     file fails, with EFBIG and not ENOSPC. Making, renaming and syncing a file
//     still work, and other processes can write.
//   - chat.db is replaced in one step by a copy that lacks its last rows, whose ids
//     then go to other messages. A locked one is such a copy, held exclusively.
//   - A clock jump moves the clocks of the gate and the hub, by which rules, requests
//     and limits expire. It does not move the channels' clocks, or messages' dates.
//   - The providers are the Messages simulator and a fake of Microsoft Graph.
package trial
