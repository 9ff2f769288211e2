package hubserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/web"
)

const (
	// maxBody is past what any route takes. Each has a lower limit of its own.
	maxBody = 16 << 20
	// usualCall ends a call to a database that has gone silent, while a gate or a proxy still waits for the answer.
	usualCall = 14 * time.Second
	// longestCall is for a gate's wait and an export.
	longestCall = time.Minute
	readyWithin = 2 * time.Second

	metricsRoute = "GET /metrics"
	otherRoute   = "other"
)

// front is what every request meets first.
type front struct {
	Settings
	hub   *hub.Hub
	log   *slog.Logger
	api   *hubapi.Handler
	pages *web.Pages
	// checks are for the operator's machines, which no rate holds back.
	checks map[string]http.HandlerFunc

	limiter      limiter
	metrics      *metrics
	patterns     []string
	untrustedHop sync.Once
}

func newFront(h *hub.Hub, s Settings, urls []string, log *slog.Logger) *front {
	f := &front{Settings: s, hub: h, log: log, api: hubapi.New(h), limiter: limiter{perSecond: s.Rate}}
	f.pages = &web.Pages{Hub: h, SignUp: s.SignUp, URLs: func() []string { return urls }, NotAPage: f.api, Log: log}
	f.checks = map[string]http.HandlerFunc{"GET /healthz": alive, "GET /readyz": f.ready, metricsRoute: f.scrape}
	routes := append(f.pages.Routes(), otherRoute)
	for name := range f.checks {
		routes = append(routes, name)
	}
	for _, route := range hubapi.Routes() {
		name := route.Method + " " + route.Path
		if routes = append(routes, name); strings.Contains(name, "*") {
			f.patterns = append(f.patterns, name)
		}
	}
	f.metrics = newMetrics(routes)
	return f
}

// routeOf names a request by one of our own routes, so that no caller writes to the log or adds a metric.
func (f *front) routeOf(r *http.Request) string {
	name := r.Method + " " + r.URL.Path
	if r.Method == http.MethodHead {
		name = http.MethodGet + " " + r.URL.Path
	}
	if f.metrics.routes[name] != nil {
		return name
	}
	for _, pattern := range f.patterns {
		if matches, _ := path.Match(pattern, name); matches {
			return pattern
		}
	}
	return otherRoute
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, route, client := time.Now(), f.routeOf(r), clientOf(r, f.TrustedProxies)
	if r.Header.Get(forwardedFor) != "" && !within(f.TrustedProxies, parseHop(r.RemoteAddr)) {
		f.untrustedHop.Do(func() {
			f.log.Warn("a request came through a proxy that is not trusted, so all its clients share one address's limits; if it is yours, give --trusted-proxy", "proxy", client.String())
		})
	}
	patience := usualCall
	if route == "POST /api/gate/wait" || route == "POST /settings/export" {
		patience = longestCall
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	r = r.WithContext(ctx)
	r.RemoteAddr = household(client)
	if strings.HasPrefix(f.URL, "https:") {
		w.Header().Set("Strict-Transport-Security", "max-age=31536000")
	}

	answer := &recorder{ResponseWriter: w}
	f.metrics.inFlight.Add(1)
	defer f.metrics.inFlight.Add(-1)
	switch check := f.checks[route]; {
	case check != nil && isInside(r, client):
		check(answer, r)
	case !f.limiter.allow(r.RemoteAddr, began):
		w.Header().Set("Retry-After", "1")
		refuse(answer, r, fault.Throttled.Errorf("too many requests from this address; slow down, and try again in a second"))
	case r.ContentLength > maxBody:
		refuse(answer, r, fault.TooLarge.Errorf("this request is over %d MiB, so nothing was done", maxBody>>20))
	case check != nil && route != metricsRoute:
		check(answer, r)
	case hubapi.Claims(r):
		f.api.ServeHTTP(answer, r)
	default:
		f.pages.ServeHTTP(answer, r)
	}

	status, took := cmp.Or(answer.status, http.StatusOK), time.Since(began)
	f.metrics.count(route, status, took)
	attrs := []slog.Attr{slog.String("route", route), slog.Int("status", status), slog.Int64("ms", took.Milliseconds()), slog.Any("client", client)}
	level := slog.LevelDebug
	if status >= http.StatusInternalServerError && !errors.Is(ctx.Err(), context.Canceled) {
		level, attrs = slog.LevelError, append(attrs, slog.String("error", answer.failure.Message))
	} else if status >= http.StatusBadRequest && status != http.StatusTooManyRequests {
		// A flood is counted, but must not fill the disk.
		level = slog.LevelInfo
	}
	f.log.LogAttrs(ctx, level, "request", attrs...)
}

// refuse answers without waiting for the request's body.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close")
	}
	api.WriteProblem(w, err)
}

func alive(w http.ResponseWriter, _ *http.Request) {
	api.WriteJSON(w, http.StatusOK, map[string]bool{"ok": true})
}

func (f *front) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyWithin)
	defer cancel()
	return f.hub.Ping(ctx)
}

func (f *front) ready(w http.ResponseWriter, r *http.Request) {
	if f.ping(r.Context()) != nil {
		api.WriteProblem(w, fault.Unavailable.Errorf("the hub cannot reach its database"))
		return
	}
	alive(w, r)
}

// recorder notes a response's status and, if the fault was ours, its cause.
type recorder struct {
	http.ResponseWriter
	status  int
	failure api.Problem
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(body []byte) (int, error) {
	if r.status >= http.StatusInternalServerError {
		// A whole page is not JSON, and leaves the cause empty.
		_ = json.Unmarshal(body, &r.failure)
	}
	return r.ResponseWriter.Write(body)
}

// Unwrap lets handlers set deadlines.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
