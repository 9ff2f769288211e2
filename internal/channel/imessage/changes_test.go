package imessage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func TestAPositionCatchesUpOnSevenDaysAndTellsOfTheRest(t *testing.T) {
	m := newMac(t, "")
	ago := func(days int) time.Time { return time.Now().Add(time.Duration(-days) * 24 * time.Hour) }
	var last sim.Row
	for _, days := range []int{9, 8, 6} {
		last = m.Add(sim.Message{From: "+12025550100", Text: "hello", At: ago(days)})
	}
	c := imessage.New(imessage.Options{DB: m.Path(), Region: "US"})
	defer func() { check(t, c.Close()) }()
	// What was saved ten days ago, when there were no rows.
	saved := channel.Position(fmt.Sprintf(`{"n":%d}`, sim.Date(ago(10))))
	batch, err := c.Changes(t.Context(), channel.Reader{Position: saved, CatchingUp: true})
	check(t, err)
	got := batch.Changes
	if len(got) != 2 || got[0].Kind != channel.Missed || got[0].Gap.Since.After(ago(9)) || got[0].Gap.Until.Before(ago(8)) || got[1].Message.ID != last.GUID {
		t.Errorf("got %+v, want a gap and the last message", got)
	}
}

func TestTheCopyThatGaveANoteItsWordsIsNoEdit(t *testing.T) {
	m := newMac(t, "")
	after := func(p channel.Position) channel.Batch {
		batch, err := m.ch.Changes(t.Context(), channel.Reader{Position: p, Released: notStranger})
		check(t, err)
		return batch
	}
	before := after("").Position
	m.NoteToSelf(sim.EmptySentAndCopy, sim.Message{Text: "hi", At: time.Now()})
	told := after(before).Changes
	if len(told) != 1 || told[0].Kind != channel.Arrived {
		t.Fatalf("got %+v, want the note", told)
	}
	// This position lies between the two rows, as it also does when the copy comes during a sweep.
	if again := after(told[0].Position).Changes; len(again) != 0 {
		t.Errorf("going on from the note gave %+v", again)
	}
}
