package gate

import (
	"context"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// address fills in who will really get a draft, after Reply-To and reply-all,
// since those are the people whom the gate must judge.
func (v *view) address(ctx context.Context, d *channel.Draft, s Sending, original *opened) (err error) {
	if s.Recipient != "" || s.ReplyTo == "" {
		if d.To, err = v.addressees(ctx, []string{s.Recipient}); err != nil {
			return err
		}
	}
	if d.Cc, err = v.addressees(ctx, s.Cc); err != nil {
		return err
	}
	if d.Bcc, err = v.addressees(ctx, s.Bcc); err != nil {
		return err
	}
	if s.From != "" {
		if d.From, err = address.Parse(s.From, v.cfg.Region); err != nil {
			return err
		}
	}
	if s.ReplyTo != "" {
		if err := v.addressReply(ctx, d, *original, s.ReplyAll); err != nil {
			return err
		}
	}

	var seen []address.Address
	for _, list := range []*[]address.Address{&d.To, &d.Cc, &d.Bcc} {
		*list = slices.DeleteFunc(*list, func(a address.Address) bool {
			twice := slices.Contains(seen, a)
			seen = append(seen, a)
			return twice
		})
	}
	switch everyone := recipients(*d); {
	case len(d.To) == 0:
		return fault.Invalid.Errorf("that message names nobody to answer; give a recipient")
	case len(everyone) > maxRecipients:
		return fault.TooLarge.Errorf("this would reach %d people, and the limit is %d", len(everyone), maxRecipients)
	default:
		return v.checkReachable(everyone)
	}
}

func (v *view) addressees(ctx context.Context, typed []string) ([]address.Address, error) {
	people := make([]address.Address, len(typed))
	for i := range typed {
		var err error
		if people[i], err = v.subject(ctx, typed[i]); err != nil {
			return nil, err
		}
	}
	return people, nil
}

func (v *view) checkReachable(people []address.Address) error {
	for _, a := range people {
		switch kind := a.Kind(); {
		case !v.reaches(a):
			return fault.Invalid.Errorf("%s is not an email address, so channel %s cannot write to it", a.Public(), v.spec.ID)
		case kind == address.Domain, kind == address.Name, kind == address.Alias, kind == address.Odd:
			return fault.Invalid.Errorf("%s cannot be written to; give a phone number, an email address or group:ID, which `whogoes resolve NAME` can find", a.Public())
		}
	}
	return nil
}

func (v *view) addressReply(ctx context.Context, d *channel.Draft, original opened, all bool) error {
	var header channel.MailHeader
	if original.header != nil {
		header = *original.header
	}
	author := original.envelope.Author
	// Naming the author, or nobody, means "wherever replies go".
	if len(d.To) == 0 || d.To[0] == author {
		switch {
		case original.FromMe:
			d.To = slices.Clone(header.To)
		case len(header.ReplyTo) > 0:
			d.To = slices.Clone(header.ReplyTo)
		default:
			d.To = []address.Address{author}
		}
	}
	if !all {
		return nil
	}
	own := slices.Clone(v.cfg.Me)
	if owned, ok := v.ch.(channel.Owned); ok {
		account, err := owned.OwnAddresses(ctx)
		if err != nil {
			return err
		}
		own = append(own, account...)
	}
	for _, other := range slices.Concat(header.To, header.Cc) {
		if !slices.Contains(own, other) {
			d.Cc = append(d.Cc, other)
		}
	}
	return nil
}
