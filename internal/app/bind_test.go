package app

import (
	"net/netip"
	"strings"
	"testing"
)

func TestTailscaleIsFoundByItsInterface(t *testing.T) {
	for name, c := range map[string]struct {
		interfaces []string
		want       string
	}{
		"Linux":                  {[]string{"eth0 192.168.1.5", "tailscale0 100.101.102.103"}, "100.101.102.103"},
		"Windows":                {[]string{"Tailscale 100.64.0.10"}, "100.64.0.10"},
		"macOS":                  {[]string{"utun4 100.64.0.10 fd7a:115c:a1e0::1"}, "100.64.0.10"},
		"a carrier's range":      {[]string{"en0 100.72.1.2"}, "invalid IP"},
		"another VPN":            {[]string{"utun3 100.96.0.2 fd00::2"}, "invalid IP"},
		"a carrier's, then ours": {[]string{"wwan0 100.72.1.2", "utun4 fd7a:115c:a1e0::1 100.64.0.10"}, "100.64.0.10"},
		"logged out":             {[]string{"tailscale0 fe80::1"}, "invalid IP"},
		"just outside the range": {[]string{"tailscale0 100.128.0.1"}, "invalid IP"},
	} {
		var interfaces []netInterface
		for _, line := range c.interfaces {
			words := strings.Fields(line)
			iface := netInterface{name: words[0]}
			for _, word := range words[1:] {
				iface.addrs = append(iface.addrs, netip.MustParseAddr(word))
			}
			interfaces = append(interfaces, iface)
		}
		if got := tailscaleAddress(interfaces).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestBindTakesOneAddressAndNeverAll(t *testing.T) {
	for typed, want := range map[string]string{" 127.0.0.1 ": "127.0.0.1", "LocalHost": "127.0.0.1", "[::1]": "::1", "::ffff:127.0.0.1": "127.0.0.1"} {
		if got, err := Bind(typed); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v", typed, got, err)
		}
	}
	for _, typed := range []string{"0.0.0.0", " 0.0.0.0 ", "::", "[::]", "*", "0", "0.0", "0x0", "000.000.000.000", "::0", "0:0:0:0:0:0:0:0",
		"::ffff:0.0.0.0", "::ffff:0:0", "::%lo", "::ffff:0.0.0.0%lo", "::0.0.0.0", "0.0.0.0:8787", "0.0.0.0/0", ":8787", "all", "example.com"} {
		if got, err := Bind(typed); err == nil {
			t.Errorf("%q was taken as %s", typed, got)
		}
	}
}
