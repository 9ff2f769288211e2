package policy

import (
	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// MayAsk reports whether a message is one that could summon an agent, if its
// author had the right: it is somebody else's, verified, and not blocked.
func (s Set) MayAsk(e channel.Envelope) bool {
	return !e.FromMe && e.Author != "" && e.Trust == channel.Verified && s.Match(e.Author).Status != Denied && s.Match(e.Chat).Status != Denied
}

// Commanding returns the level up to which a guest's message may summon an agent.
// In a group, the group must be allowed and its author must count as allowed there.
func (s Set) Commanding(e channel.Envelope) Level {
	rights := s.rightsOver(e)
	if !s.MayAsk(e) || e.Chat.Kind() == address.Group && !rights.Read {
		return ""
	}
	return rights.Command
}
