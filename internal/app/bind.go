package app

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Bind returns the address to listen on: the one typed, or else Tailscale's, or
// else loopback. Only a literal address is taken, since a name or a short form
// such as "0" can turn out to mean every interface.
func Bind(typed string) (netip.Addr, error) {
	switch typed = strings.Trim(strings.TrimSpace(typed), "[]"); strings.ToLower(typed) {
	case "":
		return cmp.Or(tailscaleAddress(systemInterfaces()), loopback), nil
	case "localhost":
		return loopback, nil
	}
	ip, err := netip.ParseAddr(typed)
	if err != nil || ip.Unmap().WithZone("").IsUnspecified() {
		return ip, fault.Invalid.Errorf("refusing to bind %.64q: the gate never listens on all interfaces; give one IP address of this machine, such as 127.0.0.1 or its Tailscale address", typed)
	}
	return ip.Unmap(), nil
}

type netInterface struct {
	name  string
	addrs []netip.Addr
}

// systemInterfaces leaves out what it cannot read, which at worst means loopback.
func systemInterfaces() (all []netInterface) {
	interfaces, _ := net.Interfaces()
	for _, iface := range interfaces {
		addrs, err := iface.Addrs()
		if err != nil || iface.Flags&net.FlagUp == 0 {
			continue
		}
		one := netInterface{name: iface.Name}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				one.addrs = append(one.addrs, prefix.Addr())
			}
		}
		all = append(all, one)
	}
	return all
}

// tailscaleAddress needs more than Tailscale's IPv4 range, which mobile carriers
// and other VPNs share: the interface has its name, or as on macOS, where it is
// just some utun, an address from its own IPv6 range.
func tailscaleAddress(interfaces []netInterface) netip.Addr {
	shared, own := netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("fd7a:115c:a1e0::/48")
	for _, iface := range interfaces {
		var v4 netip.Addr
		isTailscale := strings.HasPrefix(strings.ToLower(iface.name), "tailscale")
		for _, addr := range iface.addrs {
			if isTailscale = isTailscale || own.Contains(addr); shared.Contains(addr) {
				v4 = addr
			}
		}
		if isTailscale && v4.IsValid() {
			return v4
		}
	}
	return netip.Addr{}
}

// Listening is where the gate serves.
type Listening struct {
	Bind netip.Addr
	Port int
	TLS  bool
	// Public is the URL that was given for the pages, if any.
	Public string
}

// Direct returns the URL of the listener itself.
func (l Listening) Direct() string {
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(l.Bind.String(), strconv.Itoa(l.Port))}
	if l.TLS {
		u.Scheme = "https"
	}
	if l.Bind == loopback {
		// Passkeys work on a name, and never on an IP address.
		u.Host = net.JoinHostPort("localhost", strconv.Itoa(l.Port))
	}
	return u.String()
}

// Listening returns where this process serves, or else where the settings say
// that the service would.
func (a *App) Listening() Listening {
	var serve config.Serve
	if cfg, err := a.Home.Load(); err == nil {
		serve = cfg.Serve
	}
	if live := a.listening.Load(); live != nil {
		l := *live
		l.Public = cmp.Or(l.Public, serve.URL)
		return l
	}
	bind, err := Bind(serve.Bind)
	if err != nil {
		bind = loopback
	}
	return Listening{bind, cmp.Or(serve.Port, config.DefaultPort), serve.TLSCert != "", serve.URL}
}

// URL returns where the owner's pages are. It never comes from a request's Host.
func (a *App) URL() string {
	l := a.Listening()
	return strings.TrimRight(cmp.Or(a.Gate.Joined.URL, l.Public, l.Direct()), "/")
}
