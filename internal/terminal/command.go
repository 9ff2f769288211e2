package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mention"
)

// Command carries out one of the owner's texted commands, and returns what to tell them.
func (b *Board) Command(c mention.Command) (string, error) {
	tags := b.tags()
	b.lock()
	defer b.mu.Unlock()
	if c.Verb == mention.List {
		list := describe(b.state.list())
		if len(tags) > 0 {
			list += "\nTags: @" + strings.Join(tags, ", @")
		}
		return list, nil
	}
	t := b.state.named(c.Name)
	if t == nil || !t.Live && c.Verb != mention.Rename {
		return "", fault.Conflict.Errorf("@%s is not running", c.Name)
	}
	return b.change(t, c, tags)
}

func (b *Board) change(t *record, c mention.Command, tags []string) (said string, _ error) {
	s := &b.state
	switch c.Verb {
	case mention.Rename:
		name, ok := mention.Name(c.NewName)
		holder := s.named(name)
		switch {
		case !ok:
			return "", fault.Invalid.Errorf("a name is 1 to %d letters, digits, _ or -", mention.MaxName)
		case slices.Contains(tags, name), holder != nil && holder != t && holder.Live:
			return "", fault.Conflict.Errorf("@%s is taken; choose another name", name)
		case holder != t:
			s.forget(holder)
		}
		said, t.Name = fmt.Sprintf("@%s is now @%s.", t.Name, name), name
	case mention.Stop:
		b.interrupt(t)
		return fmt.Sprintf("Told @%s to stop.", t.Name), nil
	case mention.Main:
		s.forget(t)
		s.Terminals, t.Off = slices.Insert(s.Terminals, 0, t), false
		said = fmt.Sprintf("@%s is now main.", t.Name)
	default:
		t.Off = c.Verb == mention.Off
		said = fmt.Sprintf("@%s is %s.", t.Name, c.Verb)
		if main := s.main(); main != nil && main != t {
			said += fmt.Sprintf(" @%s is main.", main.Name)
		}
	}
	return said, b.save()
}

// list returns the running terminals, in order of succession.
func (s *state) list() []Terminal {
	all := []Terminal{}
	for _, t := range s.Terminals {
		if t.Live {
			all = append(all, s.standing(t))
		}
	}
	return all
}

// List returns the running terminals, in order of succession.
func (b *Board) List() []Terminal {
	b.lock()
	defer b.mu.Unlock()
	if b.running == nil {
		return []Terminal{}
	}
	return b.state.list()
}

func describe(all []Terminal) string {
	lines := make([]string, len(all))
	for i, t := range all {
		if lines[i] = "@" + t.Name; t.Main {
			lines[i] += " (main)"
		} else if !t.On {
			lines[i] += " (off)"
		}
	}
	return "Terminals: " + cmp.Or(strings.Join(lines, ", "), "none is running")
}
