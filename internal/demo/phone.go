package demo

import (
	"cmp"
	"strings"
	"sync"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

// fromAgent is the author of whatever the gate has Messages send.
const fromAgent = "agent"

// phone is the people's side of the simulated Messages. It never goes through the gate.
type phone struct {
	messages string
	log      *log

	mu sync.Mutex
	// collected counts the gate's sends that are in the log.
	collected int
}

// write puts somebody's text in Messages, and returns its place in the log.
func (p *phone) write(m sim.Message) (seq int, _ error) {
	if err := p.collect(); err != nil {
		return 0, err
	}
	db, err := sim.Open(p.messages)
	if err != nil {
		return 0, err
	}
	// Held until the text is shown, so that its answer cannot come before it.
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.To == sim.OwnerPhone {
		db.NoteToSelf(sim.SentOnly, m)
	} else {
		db.Add(m)
	}
	if err := db.Close(); err != nil {
		return 0, err
	}
	return p.show(m), nil
}

func (p *phone) show(m sim.Message) (seq int) {
	return p.log.add(entry{Kind: "text", Chat: cmp.Or(m.From, m.To), From: cmp.Or(m.From, sim.OwnerPhone), Text: m.Text})
}

// collect shows what Messages has been given to send since the last look.
func (p *phone) collect() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls, err := sim.Calls(p.messages)
	for ; p.collected < len(calls); p.collected++ {
		call := calls[p.collected]
		// A chat's GUID ends with its address.
		p.log.add(entry{Kind: "text", Chat: call.Target[strings.LastIndexByte(call.Target, ';')+1:], From: fromAgent, Text: call.Text})
	}
	return err
}
