package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Behaviour tells the simulator how to misbehave. The zero value sends promptly.
type Behaviour struct {
	After int // this many calls go well first

	Delay time.Duration // before anything happens
	Stage time.Duration // between the stages of a row
	Hang  time.Duration // after the row is complete, before osascript ends

	ScriptError   int  // osascript fails with this number, such as -1743 or -1712
	SendsAnyway   bool // and yet the message goes
	ChatNotLoaded bool // `chat id` gives -1728, while a participant works
	NoRow         bool // osascript succeeds and nothing is written
	Ghost         bool // an empty SMS row with no chat is written in its place
	Stuck         bool // the row is never marked as sent
	RowError      int  // the row ends with this error, such as 22 or 25
	SentFirst     bool // having first been marked as sent

	Mirror Mirror // how a send to the owner is stored
}

// Call is one run of the simulated osascript.
type Call struct {
	Script string
	Args   []string
	// Via is "chat", with a GUID as Target, or "participant", with an address.
	Via, Target string
	Text, File  string
}

// These files lie beside the database.
const (
	behaviourFile = ".behaviour.json"
	callsFile     = ".calls.jsonl"
	linkSuffix    = ".osascript"
)

// Behave sets the behaviour of later sends to a database, from any process.
func Behave(db string, b Behaviour) error {
	return os.WriteFile(db+behaviourFile, must(json.Marshal(b)), 0o600)
}

// Calls returns every run so far.
func Calls(db string) ([]Call, error) {
	data, err := os.ReadFile(db + callsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var calls []Call
	for line := range bytes.Lines(data) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // it is still being written
		}
		var call Call
		if err := json.Unmarshal(line, &call); err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// behaviourFor records a call, and returns how to treat it.
func behaviourFor(db string, call Call) (b Behaviour, err error) {
	earlier, err := Calls(db)
	if err != nil {
		return b, err
	}
	f, err := os.OpenFile(db+callsFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return b, err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(call), f.Close()); err != nil {
		return b, err
	}
	data, err := os.ReadFile(db + behaviourFile)
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &b)
	}
	if len(earlier) < b.After {
		b = Behaviour{}
	}
	return b, err
}

// Install makes an osascript for a database: a link to the running program,
// whose main or TestMain must call Main first.
func Install(db string) (osascript string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if osascript, err = filepath.Abs(db + linkSuffix); err != nil {
		return "", err
	}
	link := os.Symlink
	if runtime.GOOS == "windows" { // where a symbolic link takes a privilege
		link, osascript = os.Link, osascript+".exe"
	}
	if err := os.Remove(osascript); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return osascript, link(self, osascript)
}

// Main plays osascript and exits if the program was run through a link from
// Install. Otherwise it returns at once.
func Main() {
	if db, ok := strings.CutSuffix(strings.TrimSuffix(os.Args[0], ".exe"), linkSuffix); ok {
		os.Exit(Osascript(db, os.Args[1:], os.Stdin, os.Stderr))
	}
}
