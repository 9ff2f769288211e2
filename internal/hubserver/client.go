package hubserver

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	forwardedFor = "X-Forwarded-For"
	// burstSeconds is how many seconds' worth of requests may come at once.
	burstSeconds = 2
)

// parseHop reads an address that may have a port.
func parseHop(s string) netip.Addr {
	s = strings.TrimSpace(s)
	hop, err := netip.ParseAddrPort(s)
	ip := hop.Addr()
	if err != nil {
		ip, _ = netip.ParseAddr(s)
	}
	return ip.Unmap().WithZone("")
}

// clientOf returns the nearest hop that is not a trusted proxy. Whatever stands
// before it in the header, that client could have written.
func clientOf(r *http.Request, trusted []netip.Prefix) netip.Addr {
	client := parseHop(r.RemoteAddr)
	for _, text := range slices.Backward(strings.Split(strings.Join(r.Header.Values(forwardedFor), ","), ",")) {
		hop := parseHop(text)
		if !hop.IsValid() || !within(trusted, client) {
			break
		}
		client = hop
	}
	return client
}

func within(ranges []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// household names a client for the limits. One IPv6 subscriber has a whole /64.
func household(client netip.Addr) string {
	if client.Is6() {
		return netip.PrefixFrom(client, 64).Masked().String()
	}
	return client.String()
}

// limiter shields this process and its database from a flood, so it does not ask the database.
type limiter struct {
	perSecond int

	mu sync.Mutex
	// A bucket that nobody has used for a whole turn is full again, and is forgotten.
	recent, older map[string]*rate.Limiter
	turned        time.Time
}

func (l *limiter) allow(client string, now time.Time) bool {
	if l.perSecond == 0 {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.turned) > burstSeconds*time.Second {
		l.recent, l.older, l.turned = map[string]*rate.Limiter{}, l.recent, now
	}
	bucket := l.recent[client]
	if bucket == nil {
		if bucket = l.older[client]; bucket == nil {
			bucket = rate.NewLimiter(rate.Limit(l.perSecond), burstSeconds*l.perSecond)
		}
		l.recent[client] = bucket
	}
	return bucket.AllowN(now, 1)
}
