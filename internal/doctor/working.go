package doctor

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/version"
)

func settings(_ context.Context, s *Scene) []Finding {
	if s.ConfigErr != nil {
		return only(Problem.because("%v", s.ConfigErr))
	} else if s.Config == nil {
		return nil
	}
	return only(OK.because("The settings in %s are valid.", s.Home.ConfigPath()))
}

func gateAnswers(_ context.Context, s *Scene) []Finding {
	switch {
	case fault.KindOf(s.GateErr) == fault.Unauthorized:
		return only(Problem.because("The gate at %s does not know this machine's token.", s.Remote.URL).
			fix("Make one there with `whogoes agents add NAME`, and give it to `whogoes init-agent`."))
	case s.GateErr != nil:
		return only(Problem.because("%v", s.GateErr))
	case s.Self.Agent != "":
		return only(OK.because("The gate at %s, version %s, knows this machine as %s, with the scopes %v.", s.Remote.URL, s.RemoteHealth.Version, s.Self.Agent, s.Self.Scopes))
	case s.Gate != nil && s.Gate.Paused:
		return only(Warning.because("Every agent is paused.").fix("To let them go on, run `whogoes resume`."))
	}
	return nil
}

// modes looks no deeper than the folder's own entries: a private folder shields what is in it.
func modes(_ context.Context, s *Scene) []Finding {
	folder, err := os.Stat(s.Home.Dir)
	if err != nil || runtime.GOOS == "windows" {
		return nil
	}
	const others = 0o077
	var loose []string
	if folder.Mode()&others != 0 {
		loose = append(loose, "the folder itself")
	}
	entries, _ := os.ReadDir(s.Home.Dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode()&fs.ModeSymlink == 0 && info.Mode()&others != 0 {
			loose = append(loose, entry.Name())
		}
	}
	if len(loose) > 0 {
		return only(Warning.because("In %s, these are not private to you: %s.", s.Home.Dir, strings.Join(loose, ", ")).fix("Run `chmod -R go= %s`.", quoted(s.Home.Dir)))
	}
	return only(OK.because("%s is private to your account.", s.Home.Dir))
}

// quoted makes a path one word in a shell.
func quoted(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }

func serviceRuns(ctx context.Context, s *Scene) (found []Finding) {
	if s.Gate == nil {
		return nil
	}
	installed := s.Service != nil && s.Service.Installed()
	switch {
	case s.Gate.Serving == nil && installed:
		return only(Warning.because("The service is installed, but does not run.").fix("Run `whogoes start`; if it fails, see `whogoes logs`."))
	case s.Gate.Serving == nil && s.Gate.Hub != nil:
		return only(Warning.because("No service runs, so what you approve on the hub waits until an agent next looks at its request.").fix("Run `whogoes start`."))
	case s.Gate.Serving == nil:
		return only(Warning.because("No service runs, so the owner's pages are down and other machines cannot use the gate.").fix("Run `whogoes start`."))
	case s.Gate.Version != version.String() || installed && !s.Service.Current():
		found = only(Warning.because("The service runs another build (%s) than this command (%s).", s.Gate.Version, version.String()).fix("Run `whogoes start`, with the password."))
	default:
		found = only(OK.because("The service, version %s, listens at %s.", s.Gate.Version, s.Gate.Serving.Direct))
	}
	if installed && !service.OnMac() {
		for _, advice := range s.Service.Advice(ctx) {
			found = append(found, Warning.because("%s", advice))
		}
	}
	return found
}

func channels(ctx context.Context, s *Scene) []Finding {
	if s.Gate != nil && len(s.Gate.Channels) == 0 {
		return only(Warning.because("There is no channel.").fix("Add one with `whogoes channels add imessage`."))
	}
	found := probed("Channel", s.Probes.Channels)
	for i, f := range found {
		if strings.Contains(f.Detail, "Full Disk Access") && service.OnMac() && s.Service != nil && s.Service.Installed() {
			found[i].Fix = strings.Join(s.Service.Advice(ctx), "\n")
		}
	}
	return found
}

func capabilities(_ context.Context, s *Scene) []Finding {
	return probed("Capability", s.Probes.Capabilities)
}

func tags(_ context.Context, s *Scene) []Finding { return probed("Tag", s.Tags) }

func probed(kind string, probes []owner.Probe) (found []Finding) {
	for _, p := range probes {
		switch {
		case p.Failure != "":
			found = append(found, Warning.because("%s %s does not work: %s", kind, p.Name, p.Failure))
		case p.Warning != "":
			found = append(found, Warning.because("%s %s: %s", kind, p.Name, p.Warning))
		default:
			found = append(found, OK.because("%s %s works.", kind, p.Name))
		}
	}
	return found
}

func phoneReaches(ctx context.Context, s *Scene) []Finding {
	if s.Gate == nil || s.Gate.Serving == nil || s.Gate.Hub != nil {
		return nil
	}
	at := s.Gate.Serving
	if !gate.PhoneCanOpen(at.URL) {
		which := "requests"
		if s.Gate.ByText {
			which = "requests that get no code by text, such as money,"
		}
		return only(Warning.because("Your phone cannot open %s, so you can decide %s only on this machine.", at.URL, which).
			fix("Run `tailscale serve --bg %d`, then `whogoes restart --url` with the address that it prints.", at.Port))
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if _, err := api.Health.Call(ctx, api.Remote(at.URL), struct{}{}); err != nil {
		return only(Warning.because("Your links lead to %s, which does not answer from here.", at.URL).
			fix("Check the proxy and its certificate, or set the right address with `whogoes restart --url`."))
	}
	return only(OK.because("The pages answer at %s, for a phone on the same network.", at.URL))
}

func notices(_ context.Context, s *Scene) []Finding {
	switch {
	case s.Gate == nil:
		return nil
	case len(s.Gate.Notices) > 0:
		return only(OK.because("You hear of a request by %s. %s", strings.Join(s.Gate.Notices, " and "), s.Gate.Answering()))
	case s.Gate.NoticesOff:
		return only(Warning.because("Notices are off, so you hear of a request only from the agent.").fix("Choose a way with `whogoes notify`."))
	}
	return only(Warning.because("Nothing tells you when a request waits.").fix("Give your own number with `whogoes init --me`, or a push URL with `whogoes notify --ntfy`."))
}
