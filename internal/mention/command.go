package mention

import (
	"slices"
	"strings"
	"unicode"
)

// Verb is what a command does.
type Verb string

// The verbs. The first three name nobody.
const (
	StopAll Verb = "stop all"
	Resume  Verb = "resume"
	List    Verb = "list"
	Stop    Verb = "stop"
	On      Verb = "on"
	Off     Verb = "off"
	Main    Verb = "main"
	Rename  Verb = "rename"
)

// Command is something that the owner can say in their own chat, and that no model sees.
type Command struct {
	Verb Verb
	Name string
	// NewName is as it was typed, and may be no name at all.
	NewName string
}

// ParseCommand reads a text that is nothing but a command, in any case, and with
// or without a closing full stop or emoji. A question is none.
func ParseCommand(text string) (Command, bool) {
	name, rest := Leading(text)
	rest = strings.TrimRightFunc(visible(rest), func(r rune) bool {
		return r != '-' && isPause(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.So, unicode.Sk)
	})
	words := strings.Fields(strings.ToLower(rest))
	if len(words) == 3 && words[0] == string(Rename) && words[1] == "to" {
		words = slices.Delete(words, 1, 2)
	}
	phrase := Verb(strings.Join(words, " "))
	switch {
	case name == "" && (phrase == "terminals" || phrase == "list terminals"):
		return Command{Verb: List}, true
	case name == "" && (phrase == StopAll || phrase == Resume || phrase == List),
		name != "" && (phrase == Stop || phrase == On || phrase == Off || phrase == Main):
		return Command{Verb: phrase, Name: name}, true
	case name != "" && len(words) == 2 && words[0] == string(Rename) && strings.HasPrefix(words[1], "@"):
		return Command{Rename, name, words[1]}, true
	}
	return Command{}, false
}
