//go:build linux

package trial

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
)

const tagName = "helper"

// runtime plays Claude Code. It keeps each prompt, thinks aloud, and fails one turn
// in ten. Its answer names its own tag, and has the request's canary in capitals.
const runtime = `#!/bin/sh
ulimit -S -f "$(ulimit -H -f)"
prompt=$(mktemp '%[1]s/XXXXXXXX')
cat >"$prompt"
request=$(grep '^{' "$prompt" | tail -n 1 | grep -oE '%[2]s' | head -n 1 | tr a-z A-Z)
mv "$prompt" "$prompt.whole"
echo '{"type":"system","subtype":"init","tools":[]}'
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Private reasoning"}]}}'
case $request in *AQZ) echo "a private error in $PWD" >&2; exit 1; esac
printf '{"type":"result","subtype":"success","structured_output":{"reply":"Ask @%[3]s about %%s"}}\n' "$request"
`

func (w *world) promptsDir() string { return filepath.Join(w.Dir, "prompts") }

func (w *world) addTag() {
	path := filepath.Join(w.Dir, "bin", "claude")
	w.must(os.Mkdir(w.promptsDir(), 0o700))
	runnertest.Write(w.t, path, fmt.Sprintf(runtime, w.promptsDir(), canaryPattern, tagName))
	w.Configure(func(cfg *config.Config) {
		cfg.Tags = []config.Tag{{Name: tagName, Runtime: config.Runtime{Name: "claude", Path: path}, Level: policy.Chat}}
	})
}

// checkTurns judges each new prompt, whose last line of JSON is the request.
func (w *world) checkTurns() {
	paths, err := filepath.Glob(filepath.Join(w.promptsDir(), "*.whole"))
	w.must(err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		w.must(err)
		info, err := os.Stat(path)
		w.must(err)
		w.must(os.Remove(path))
		prompt := string(data)
		if prompt == "" {
			continue // a kill came first
		}
		request := w.find(prompt[strings.LastIndex(prompt, "\n{")+1:])
		if len(request) == 0 || !request[0].summons || !mayCommand(request[0].author) {
			w.broke(7, "a turn began that nobody with the right had asked for: %s", prompt)
			continue
		}
		if _, again := w.effects.turns.LoadOrStore(request[0], nil); again {
			w.broke(3, "%v began two turns", request[0])
		}
		// A file's time comes from a coarse clock.
		w.checkRelease("a turn", "@"+tagName, prompt, span{request[0].written, info.ModTime().Add(50 * time.Millisecond)})
		w.count("turns")
	}
}

// checkAnswer judges what the tag wrote in a chat.
func (w *world) checkAnswer(chat, text string) {
	if slices.Contains([]string{"Sorry, I could not answer that.", "I am busy. Please ask again in a few minutes."}, text) {
		if chat != group && !mayCommand(chat) {
			w.broke(7, "%s, who may not summon, was told %q", chat, text)
		}
		w.count("apologies of the tag")
		return
	}
	found := w.find(strings.ToLower(text))
	if len(found) != 1 || !strings.HasPrefix(text, "Ask ") || !strings.HasSuffix(text, tagName+" about "+strings.ToUpper(found[0].canary)) {
		w.broke(7, "%s was sent more than the tag's answer: %q", chat, text)
		return
	}
	summons := found[0]
	if _, again := w.effects.answers.LoadOrStore(summons, nil); again || !summons.summons || summons.chat != chat || !mayCommand(summons.author) {
		w.broke(7, "%v was answered in %s; again: %v", summons, chat, again)
	}
	w.count("answers of the tag")
}
