package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"rsc.io/qr"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

func (s *session) pageCommands() []*cobra.Command { return []*cobra.Command{s.pair(), s.demo()} }

// pairing is a pairing link, and what still stands between it and the phone.
type pairing struct {
	owner.Pairing
	Serving bool `json:"serving"`
	// Fix is the commands that would let the phone reach the pages.
	Fix []string `json:"fix,omitempty"`
}

func (s *session) pair() *cobra.Command {
	return s.command("pair", "Sign your phone in, with a QR code that works once", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		p, err := s.newPairing(ctx)
		if err != nil {
			return err
		}
		return s.showPairing(p)
	}, "pair")
}

func (s *session) newPairing(ctx context.Context) (p pairing, err error) {
	if p.Pairing, err = callOwner(ctx, s, api.Pair, struct{}{}); err != nil {
		return p, err
	}
	cfg, err := s.settings()
	if err != nil {
		return p, err
	}
	p.Serving = answers(cmp.Or(cfg.Remote.Socket, s.home.Socket()))
	p.Fix, err = p.fix(ctx)
	return p, err
}

func (s *session) showPairing(p pairing) error {
	if s.forPerson() && p.PhoneCanOpen && len(p.Fix) == 0 {
		code, err := terminalQR(p.URL)
		if err != nil {
			return err
		}
		fmt.Fprint(s.stdout, code)
	}
	return s.show(p, p.explain)
}

func (p pairing) fix(ctx context.Context) ([]string, error) {
	if p.OnHub || p.PhoneCanOpen && p.Serving {
		return nil, nil
	}
	if p.PhoneCanOpen {
		return []string{"whogoes start"}, nil
	}
	link, err := url.Parse(p.URL)
	if err != nil {
		return nil, err
	}
	target := cmp.Or(link.Port(), "80")
	if link.Scheme == "https" {
		target = "https+insecure://" + link.Host
	}
	start := "start"
	if p.Serving {
		start = "restart"
	}
	return []string{"tailscale serve --bg " + target, "whogoes " + start + " --url https://" + tailnetName(ctx), "whogoes pair"}, nil
}

// tailnetName returns this machine's name in its tailnet, or else the form of one.
func tailnetName(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var status struct{ Self struct{ DNSName string } }
	out, err := exec.CommandContext(ctx, "tailscale", "status", "--json").Output()
	if err != nil || json.Unmarshal(out, &status) != nil || status.Self.DNSName == "" {
		return "MACHINE.TAILNET.ts.net"
	}
	return strings.TrimSuffix(status.Self.DNSName, ".")
}

func (p pairing) explain(out *page) {
	lasts := fmt.Sprintf("It signs one browser in, within %.0f minutes, so show it to nobody", hub.TicketLasts.Minutes())
	switch {
	case p.OnHub && !p.PhoneCanOpen:
		out.line("Your phone cannot reach this hub until it is served with --url. This link works in this machine's own browser.\n%s:\n\n  %s", lasts, p.URL)
		return
	case len(p.Fix) == 0:
		out.line("Scan this with your phone, or open the link. %s:\n\n  %s", lasts, p.URL)
		return
	case p.PhoneCanOpen:
		out.line("whogoes is not running, so your phone cannot reach its pages. Start it:\n")
	default:
		out.line("Your phone cannot reach the pages: they are served only on this machine.\nWith Tailscale on both, run these, with the name that the first one prints:\n")
	}
	for _, command := range p.Fix {
		out.line("  %s", command)
	}
	out.line("\nWhile whogoes runs, this link works in this machine's own browser.\n%s:\n\n  %s", lasts, p.URL)
}

// terminalQR draws two rows of modules to a line, black on white whatever the
// terminal's own colours are.
func terminalQR(text string) (string, error) {
	const quietZone = 4
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for y := -quietZone; y < code.Size+quietZone; y += 2 {
		b.WriteString("\x1b[38;5;16;48;5;231m")
		for x := -quietZone; x < code.Size+quietZone; x++ {
			switch top, bottom := code.Black(x, y), code.Black(x, y+1); {
			case top && bottom:
				b.WriteRune('█')
			case top:
				b.WriteRune('▀')
			case bottom:
				b.WriteRune('▄')
			default:
				b.WriteRune(' ')
			}
		}
		b.WriteString("\x1b[0m\n")
	}
	return b.String(), nil
}
