package mention

import (
	"slices"
	"strings"
	"testing"
)

var texts = map[string]string{
	"@helper hi":                          "helper",
	"hey @Helper, what's up? @HELPER":     "helper",
	"(@helper) and “@b_2-x”.":             "helper b_2-x",
	"ask @helper.":                        "helper",
	"@helper's turn":                      "helper",
	"\ufeff\u200e@hel\u200dper\u00a0hi":   "helper",
	"\ufffc@helper what is this":          "helper",
	"请@helper看看":                          "helper",
	"👍@helper":                            "helper",
	"really?@helper":                      "helper",
	"https://example.com/a @helper":       "helper",
	"@" + strings.Repeat("a", 32):         strings.Repeat("a", 32),
	"@" + strings.Repeat("a", 33):         "",
	"ann@helper.com ann@helper é@helper":  "",
	"@helper.com @helper@example.social":  "",
	"https://example.com/@helper":         "",
	"example.com/?q=(@helper)":            "",
	"example.com?@helper example.com#@me": "",
	"@types/node @helperé @ @@helper":     "",
	"Liked “@helper hi”":                  "",
	`Loved "@helper hi"`:                  "",
	"@helper- hi @helper--":               "helper- helper--",
	"Reacted 🎉 to “@helper hi”":           "",
}

func TestNames(t *testing.T) {
	for text, want := range texts {
		if got := strings.Join(Names(text), " "); got != want {
			t.Errorf("%q names %q, want %q", text, got, want)
		}
	}
}

func TestCommands(t *testing.T) {
	for text, want := range map[string]Command{
		" Stop  ALL. ":             {Verb: StopAll},
		"Resume\r\n":               {Verb: Resume},
		"Terminals":                {Verb: List},
		"@Web-1, OFF!":             {Verb: Off, Name: "web-1"},
		"@web-1 rename @Front":     {Rename, "web-1", "@front"},
		"@web-1. Stop 🛑":           {Verb: Stop, Name: "web-1"},
		"@web-1 — stop…":           {Verb: Stop, Name: "web-1"},
		"Stop all。":                {Verb: StopAll},
		"@web-1 rename to @Front":  {Rename, "web-1", "@front"},
		"@web-1 on?":               {},
		"@web-1 rename everything": {},
		"@web-1 stop the server":   {},
		"please stop all":          {},
		"stop":                     {},
	} {
		if got, ok := ParseCommand(text); got != want || ok != (want != Command{}) {
			t.Errorf("%q is %+v, want %+v", text, got, want)
		}
	}
}

func TestAHyphenAfterANameIsADashUnlessANameHasIt(t *testing.T) {
	if got := Among("@Helper- hi @helper @x- @x", []string{"helper", "x-"}); !slices.Equal(got, []string{"helper", "x-"}) {
		t.Errorf("got %q", got)
	}
}

func TestDefuseChangesOnlyWhatWouldFire(t *testing.T) {
	got := Defuse("Ask @Helper or @bob, at ann@helper.com", []string{"helper"})
	if want := "Ask ＠Helper or @bob, at ann@helper.com"; got != want {
		t.Errorf("got %q", got)
	}
}

func FuzzDefusedTextNeverFires(f *testing.F) {
	for text := range texts {
		f.Add(text)
	}
	f.Add("stop all")
	f.Add("@x rename @helper")
	f.Add("@helper@helper @helper")
	known := []string{"helper", "a"}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		for _, name := range Names(text) {
			if same, ok := Name("@" + name); !ok || same != name {
				t.Errorf("%q is not a name", name)
			}
		}
		if name, _ := Leading(text); name != "" && !slices.Contains(Names(text), name) {
			t.Errorf("it starts with %q, which it does not name", name)
		}
		defused := Defuse(text, known)
		for _, stored := range []string{defused, visible(defused), strings.TrimSpace(defused)} {
			if _, is := ParseCommand(stored); is || len(Among(stored, known)) > 0 {
				t.Errorf("%q still fires as %q", text, stored)
			}
		}
	})
}
