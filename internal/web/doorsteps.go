package web

import (
	"slices"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// doorstepView is one list that a joined gate has reported.
type doorstepView struct {
	Gate      hub.Gate
	Channel   hub.Channel
	Knocks    knocksView
	Checklist checklistView
}

// doorsteps puts the confirmed gates first, so that no other can push theirs down the page.
func (v *visit) doorsteps(gates []gateView) ([]doorstepView, error) {
	reported, err := v.account().Doorsteps(v.ctx, v.owner())
	var confirmed, others []doorstepView
	for _, g := range gates {
		for _, r := range reported {
			i := slices.IndexFunc(g.Channels, func(c hub.Channel) bool { return c.ID == r.Channel })
			if r.GateID != g.ID || i < 0 {
				continue
			}
			if view := v.doorstep(g.Gate, g.Channels[i], r.Doorstep); g.Confirmed {
				confirmed = append(confirmed, view)
			} else {
				// Its own name for the channel could hide whose rules a tap would change.
				view.Channel.Name = ""
				others = append(others, view)
			}
		}
	}
	return append(confirmed, others...), err
}

func (v *visit) doorstep(g hub.Gate, c hub.Channel, d hub.Doorstep) doorstepView {
	view := doorstepView{Gate: g, Channel: c}
	var knocks []gate.Knock
	var known []gate.Acquaintance
	for _, k := range d.People {
		if d.WrittenTo {
			known = append(known, gate.Acquaintance{Party: k.Party, WrittenTo: true})
		} else {
			knocks = append(knocks, gate.Knock{Knock: k})
		}
	}
	view.Knocks, view.Checklist = v.knocksOn(c.ID, knocks), checklistOn(c.ID, known)
	return view
}
