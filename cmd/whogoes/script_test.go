package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
)

// TestScripts runs testdata/*.txtar, each from an empty state folder. In them,
// `whogoes CODE ARGS…` runs the command and checks its exit code, `mailbox`
// writes a sample chat.db, and `keep NAME PATTERN` saves a match from stdout.
func TestScripts(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, gatetest.Environment(env.WorkDir, filepath.Join(env.WorkDir, "state"))...)
			return os.WriteFile(filepath.Join(env.WorkDir, "password"), []byte(gatetest.Password+"\r\n"), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"whogoes": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "exit status 0"
				if err := ts.Exec(self, args[1:]...); err != nil {
					got = err.Error()
				}
				if got != "exit status "+args[0] {
					ts.Fatalf("%s, want %s", got, args[0])
				}
			},
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("no match for %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			"mailbox": func(ts *testscript.TestScript, _ bool, _ []string) {
				db, err := sim.Create(ts.MkAbs("chat.db"))
				ts.Check(err)
				db.Add(sim.Message{From: "+447700900123", Text: "Lunch? " + strings.Repeat("long ", 15_000), Files: []sim.File{{Name: "menü.txt", Data: []byte("soup")}}})
				db.Add(sim.Message{To: "+447700900123", Text: "Yes"})
				db.Add(sim.Message{From: "O2UK", Service: "SMS", Text: "Your bill is ready"})
				ts.Check(db.Close())
				osascript, err := sim.Install(ts.MkAbs("chat.db"))
				ts.Check(err)
				ts.Setenv("OSASCRIPT", osascript)
			},
		},
	})
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	u := newUser(t)
	listed := regexp.MustCompile(`(?m)^  ([a-z][a-z-]+) +[A-Z]`)
	seen := 0
	var walk func(path ...string)
	walk = func(path ...string) {
		help := u.run(0, append(path, "--help")...).has(fmt.Sprintf("Examples:\n  whogoes %s", strings.Join(path, " "))).raw
		_, help, _ = strings.Cut(help, "Examples:")
		for _, match := range listed.FindAllStringSubmatch(help, -1) {
			if seen++; match[1] != "help" && match[1] != "completion" {
				walk(append(path[:len(path):len(path)], match[1])...)
			}
		}
	}
	if walk(); seen < 40 {
		t.Errorf("only %d commands were found", seen)
	}
}
