package cli

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/owner"
)

// callAgent runs an agent's operation.
func callAgent[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In) (out Out, _ error) {
	s.reading = op.Path == api.Read.Path || op.Path == api.ListNew.Path
	client, err := s.agentClient(ctx)
	if err != nil {
		return out, err
	}
	if isTerminal(s.stderr) && listsMailboxes(op.Route) {
		defer showProgress(ctx, client, s.stderr)()
	}
	return op.Call(ctx, client, in)
}

// relay runs an agent's operation and prints its answer.
func relay[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In) error {
	answer, err := callAgent(ctx, s, api.Op[In, json.RawMessage](op), in)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := json.Indent(&out, answer, "", "  "); err != nil {
		return fault.Uncertain.Errorf("the answer is not a gate's: %w", err)
	}
	_, err = out.WriteTo(s.stdout)
	return err
}

// callOwner runs an owner's operation, and asks for the password only if the gate wants it.
func callOwner[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In) (out Out, _ error) {
	client, err := s.localClient(ctx)
	if err != nil {
		return out, err
	}
	if s.passwordStdin && s.password == "" {
		if s.password, err = s.readPassword(""); err != nil {
			return out, err
		}
	}
	client.Password = s.password
	out, err = op.Call(ctx, client, in)
	if fault.KindOf(err) != fault.NeedPassword || s.password != "" {
		return out, err
	}
	if !s.interactive() {
		return out, fault.NeedPassword.Errorf("%w; the owner runs it in a terminal, or with --password-stdin", err)
	}
	question := "Owner's password: "
	if s.hasJoined() {
		question = "Your hub account's password: "
	}
	if s.password, err = s.readPassword(question); err != nil {
		return out, err
	}
	return callOwner(ctx, s, op, in)
}

// permit takes the owner's password for something that this process then does itself.
func (s *session) permit(ctx context.Context, what string) error {
	_, err := callOwner(ctx, s, api.Permit, owner.Act{What: what})
	return err
}

// hasGate reports whether the folder is a gate's, or leads to one on this machine.
func (s *session) hasGate(ctx context.Context) (bool, error) {
	cfg, err := s.settings()
	if err != nil && !notSetUp(err) {
		return false, err
	}
	if cfg != nil && cfg.Remote.Socket != "" {
		return true, nil
	}
	return app.HasOwner(ctx, s.home)
}

// tell runs an owner's operation and prints its answer.
func tell[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In, forPerson func(*page, Out)) error {
	out, err := callOwner(ctx, s, op, in)
	if err != nil {
		return err
	}
	return s.show(out, func(p *page) { forPerson(p, out) })
}
