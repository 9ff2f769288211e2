package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/service"
)

// A gate that runs as a user of its own is managed in two processes. The user's
// does everything in the user's folder, and has sudo run one step as root.
const (
	rootAdopt     = "adopt"
	rootStart     = "start"
	rootStop      = "stop"
	rootLog       = "log"
	rootUninstall = "uninstall"
	rootPurge     = "purge"
)

func (s *session) startSystem(ctx context.Context, how starting, done *started) (*service.Service, error) {
	svc, err := service.System(os.Getuid())
	if err != nil {
		return nil, err
	}
	if os.Getuid() == 0 && os.Getenv("SUDO_UID") != "" {
		return nil, fault.Invalid.Errorf("run this as the user who is to use the gate, without sudo; it calls sudo itself")
	}
	cfg, err := s.settings()
	if err != nil {
		return nil, err
	}
	hasOwner, err := app.HasOwner(ctx, s.home)
	if err != nil {
		return nil, err
	}
	switch {
	case hasOwner && cfg.Remote.Socket == "":
		return svc, s.moveToSystem(ctx, how, cfg.Hub.Joined(), done)
	case cfg.Remote.Socket != service.SystemSocket():
		return nil, fault.Config.Errorf("there is no gate in %s to move; run `whogoes init` first", s.home.Dir)
	case how.move != nil:
		// Only the gate can change its settings, so it has to run.
		if err = s.sudo(ctx, nil, rootStart); err == nil {
			err = s.moveGate(ctx, how.move)
		}
	}
	if err == nil && (done.StoppedFirst || how.move != nil) {
		err = s.sudo(ctx, nil, rootStop)
	}
	if err != nil {
		return nil, err
	}
	return svc, s.sudo(ctx, nil, rootStart)
}

// moveToSystem hands this user's gate over. Its state leaves the user's folder
// only once the system's service has run on its copy.
func (s *session) moveToSystem(ctx context.Context, how starting, joined bool, done *started) error {
	own, err := service.For(s.home)
	if err != nil {
		return err
	}
	if answers(s.home.Socket()) && !own.Running() {
		return errServing
	}
	if err := s.permit(ctx, "moving the gate to a user of its own"); err != nil {
		return err
	}
	if err := s.moveGate(ctx, how.move); err != nil {
		return err
	}
	if err := errors.Join(s.close(), own.Stop(ctx)); err != nil {
		return err
	}
	if err := s.sudo(ctx, nil, rootAdopt, s.home.Dir); err != nil {
		return err
	}
	secretsLeft, err := service.HandOver(s.home)
	if secretsLeft && joined {
		done.Notes = append(done.Notes, "The gate refuses everything until you give it the hub's token again: whogoes init --token READ_TOKEN. It joins as a new gate, so remove the old one in the hub's settings.")
	}
	if secretsLeft {
		done.Notes = append(done.Notes, "Your logins are sealed by your own keyring and could not move. Log in to each account again, then delete "+s.home.Path(config.SecretsDir)+".")
	}
	done.Notes = append(done.Notes, "The gate's state is out of your own account's reach. Its user, whogoes, must be able to read any file that a channel names; `whogoes doctor` checks.")
	return errors.Join(err, own.Uninstall(ctx))
}

func (s *session) systemLog(ctx context.Context, lines int) (log service.Log, err error) {
	err = s.sudo(ctx, &log, rootLog, strconv.Itoa(lines))
	return log, err
}

// sudo runs a step as root, and decodes its answer unless into is nil.
func (s *session) sudo(ctx context.Context, into any, step ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := append([]string{self, "as-root", strconv.Itoa(os.Getuid())}, step...)
	if os.Getuid() != 0 {
		command = append([]string{"sudo"}, command...)
	}
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &out, s.stderr
	if err := cmd.Run(); err != nil {
		if problem := new(api.Problem); json.Unmarshal(out.Bytes(), problem) == nil && problem.Message != "" {
			return problem
		}
		return fault.Refused.Errorf("a gate that runs as a user of its own is managed through sudo, which failed: %w", err)
	}
	if into == nil {
		return nil
	}
	return json.Unmarshal(out.Bytes(), into)
}

func (s *session) asRoot() *cobra.Command {
	cmd := s.command("as-root UID STEP [ARGUMENT]", "The part of `start --system` that sudo runs", cobra.RangeArgs(2, 3), func(ctx context.Context, args []string) error {
		client, err := strconv.Atoi(args[0])
		if err != nil || os.Getuid() != 0 {
			return fault.Invalid.Errorf("this is a step of `whogoes start --system`; run that")
		}
		svc, err := service.System(client)
		if err != nil {
			return err
		}
		argument := args[len(args)-1]
		switch args[1] {
		case rootAdopt:
			return svc.Adopt(ctx, &config.Home{Dir: argument})
		case rootStart:
			if err := svc.StartSystem(ctx); err != nil {
				return fmt.Errorf("%w (while it cannot run, change its settings as root, in %s)", err, svc.Home.ConfigPath())
			}
			return nil
		case rootStop:
			return svc.Stop(ctx)
		case rootUninstall:
			return svc.Uninstall(ctx)
		case rootPurge:
			if err := svc.Uninstall(ctx); err != nil {
				return err
			}
			return os.RemoveAll(svc.Home.Dir)
		case rootLog:
			lines, _ := strconv.ParseUint(argument, 10, 16)
			log, err := svc.Log(int(lines))
			if err != nil {
				return err
			}
			return s.printJSON(log)
		}
		return fault.Invalid.Errorf("there is no step %q", args[1])
	}, "start --system")
	cmd.Hidden = true
	return cmd
}
