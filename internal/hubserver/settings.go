package hubserver

import (
	"cmp"
	"crypto/tls"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/web"
)

// The defaults of `whogoes hub serve`.
const (
	DefaultPort = 8788
	DefaultRate = 200
)

// Settings say where and how a hub is served. The zero value takes any free port on loopback.
type Settings struct {
	Bind netip.Addr
	Port uint16
	TLS  *tls.Config
	// URL is where phones and gates reach the hub. On loopback it may be left out.
	URL    string
	SignUp web.SignUp
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Rate is how many requests a second this server takes from one address, or 0 for any number.
	Rate int
}

// Check fills in the defaults, and refuses settings that cannot work.
func (s *Settings) Check() (err error) {
	s.Bind = cmp.Or(s.Bind, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	s.SignUp = cmp.Or(web.SignUp(strings.ToLower(strings.TrimSpace(string(s.SignUp)))), web.Closed)
	switch {
	case !slices.Contains([]web.SignUp{web.Closed, web.Invitation, web.Open}, s.SignUp):
		return fault.Invalid.Errorf("--sign-up is closed, invitation or open, not %.32q", s.SignUp)
	case s.Rate < 0:
		return fault.Invalid.Errorf("--rate is a number of requests a second, or 0 for no limit")
	case s.URL == "" && !s.Bind.IsLoopback():
		return fault.Invalid.Errorf("a hub that listens on %s needs --url, the address at which phones and gates reach it, such as https://hub.example.com", s.Bind)
	case s.URL != "":
		s.URL, err = ParseURL(s.URL)
	}
	return err
}

// ParseURL reads a hub's public address, which is an origin and nothing more.
func ParseURL(typed string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimRight(strings.TrimSpace(typed), "/")))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return "", fault.Invalid.Errorf("--url is a scheme and a host with no path, such as https://hub.example.com")
	}
	return u.String(), nil
}

// ParseBind reads the address to listen on.
func ParseBind(typed string) (netip.Addr, error) {
	if typed = strings.Trim(strings.TrimSpace(typed), "[]"); strings.EqualFold(typed, "localhost") {
		typed = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(typed)
	if err != nil {
		return ip, fault.Invalid.Errorf("--bind %.64q is not an IP address; give 127.0.0.1, another of this machine's, or 0.0.0.0 for all", typed)
	}
	return ip.Unmap(), nil
}

// ParseProxies reads addresses and ranges of addresses.
func ParseProxies(typed []string) (proxies []netip.Prefix, _ error) {
	for _, one := range typed {
		one = strings.TrimSpace(one)
		prefix, err := netip.ParsePrefix(one)
		if ip, notIP := netip.ParseAddr(one); notIP == nil {
			prefix, err = ip.Unmap().Prefix(ip.Unmap().BitLen())
		}
		if err != nil {
			return nil, fault.Invalid.Errorf("--trusted-proxy %.64q is not an IP address or a range such as 10.0.0.0/8", one)
		}
		if prefix.Bits() == 0 {
			return nil, fault.Invalid.Errorf("--trusted-proxy %s would let every client choose its own address; give only your proxies' range", one)
		}
		proxies = append(proxies, prefix)
	}
	return proxies, nil
}
