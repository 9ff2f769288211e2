//go:build unix

package tag_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
)

// The ways in which s4imsg went wrong, and the tests that keep us from them:
//
//	a tapback or a URL fires                  TestWhatFiresNothing
//	history is reversed, and the newest cut   TestContextIsTheLatestOldestFirstWithinItsBudget
//	attachments cannot be fetched             TestToolsReachThisChatAlone
//	newlines are flattened, or fake a speaker TestNoMessageFakesASpeaker
//	anyone can move the chat                  TestOnlyTheOwnerMovesAChat
//	parked and limited turns get no word      TestTheFallbackRunsOnceAndOnlyIfNoToolActed, TestChatsRunSideBySideEachInOrder
//	a late reply summons itself               TestASendThatMayHaveGoneIsParkedAndNeverAnswersItself
//	stale tags all run                        TestAStaleTagDoesNotRun
//	errors on stdout are missed               TestABrokenRuntimeGivesItsCauseAndStallsNoOtherChat
//	one slow turn stalls every chat           TestChatsRunSideBySideEachInOrder
//
// The rest are here.

func TestAMessageThatCannotBeJournalledIsNotLostSilently(t *testing.T) {
	w := newWorld(t)
	w.must(os.Mkdir(w.Home.Path("tags.db"), 0o700))
	w.Serve()
	w.Messages.Add(sim.Message{From: guest, Text: "@helper hi"})
	if w.told("did not reach @helper"); len(w.turns) > 0 {
		t.Error("a turn ran that no journal holds")
	}
}

func TestAWarningBlocksNoFallbackAndLongToolOutputIsNoFailure(t *testing.T) {
	w := newWorld(t)
	w.Tags.Respond = runner.Run
	codex := filepath.Join(w.Dir, "bin", "codex")
	runnertest.Write(t, codex, `#!/bin/sh
echo '{"type":"turn.started"}'
echo '{"type":"item.completed","item":{"type":"error","message":"only a warning"}}'
echo '{"type":"turn.failed","error":{"message":"503"}}'
exit 1`)
	w.change(func(tag *config.Tag) {
		output := `echo '{"type":"user","message":{"content":"` + strings.Repeat("x", 100_000) + `"}}'`
		runnertest.Write(t, tag.Runtime.Path, runnertest.Fake("for i in $(seq 30); do "+output+"; done", "From the fallback."))
		tag.Runtime, tag.Fallback = config.Runtime{Name: "codex", Path: codex}, tag.Runtime
	})
	w.Serve()
	w.Messages.Add(sim.Message{From: guest, Text: "@helper hi"})
	w.expectSent(guest, "helper\nFrom the fallback.")
}

func TestARuntimeThatNeedsTheTerminalsNodeRunsInTheService(t *testing.T) {
	w := newWorld(t)
	w.Tags.Respond = runner.Run
	programs, nodes := filepath.Join(w.Dir, "npm"), filepath.Join(w.Dir, "nvm")
	runnertest.Write(t, filepath.Join(programs, "claude"), "#!/usr/bin/env node\n")
	runnertest.Write(t, filepath.Join(nodes, "node"), runnertest.Fake("", "From that Node."))
	w.Serve()
	add := w.Command("tags", "add", "@node", "--runtime", "claude", "--password-stdin")
	add.Env, add.Stdin = append(add.Env, "PATH="+programs+":"+nodes), strings.NewReader(gatetest.Password)
	if out, err := add.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	w.Messages.Add(sim.Message{From: guest, Text: "@node hi"})
	w.expectSent(guest, "node\nFrom that Node.")
}
