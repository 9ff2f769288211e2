package hubserver

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"runtime"
	runtimemetrics "runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whogoes/whogoes/internal/version"
)

// bounds are the tops of the histogram's buckets, in seconds.
var bounds = [...]float64{.001, .005, .025, .1, .5, 2.5, 10, 30}

// metrics are written by hand, since Prometheus's library would slow the start of every command.
type metrics struct {
	routes   map[string]*tally
	inFlight atomic.Int64
}

// tally is what has been seen on one route.
type tally struct {
	mu       sync.Mutex
	statuses map[int]int64
	buckets  [len(bounds)]int64
	count    int64
	seconds  float64
}

func newMetrics(routes []string) *metrics {
	m := &metrics{routes: map[string]*tally{}}
	for _, route := range routes {
		m.routes[route] = &tally{statuses: map[int]int64{}}
	}
	return m
}

func (m *metrics) count(route string, status int, took time.Duration) {
	t := m.routes[route]
	t.mu.Lock()
	defer t.mu.Unlock()
	t.statuses[status]++
	t.count++
	t.seconds += took.Seconds()
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			t.buckets[i]++
		}
	}
}

func (t *tally) write(requests, durations *bytes.Buffer, route string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count == 0 {
		return
	}
	for _, status := range slices.Sorted(maps.Keys(t.statuses)) {
		fmt.Fprintf(requests, "whogoes_hub_requests_total{route=%q,status=\"%d\"} %d\n", route, status, t.statuses[status])
	}
	const name = "whogoes_hub_request_duration_seconds"
	for i, bound := range bounds {
		fmt.Fprintf(durations, "%s_bucket{route=%q,le=\"%g\"} %d\n", name, route, bound, t.buckets[i])
	}
	fmt.Fprintf(durations, "%[1]s_bucket{route=%[2]q,le=\"+Inf\"} %[3]d\n%[1]s_sum{route=%[2]q} %[4]g\n%[1]s_count{route=%[2]q} %[3]d\n", name, route, t.count, t.seconds)
}

// isInside reports whether a request came straight from this machine or its private network.
func isInside(r *http.Request, client netip.Addr) bool {
	return (client.IsLoopback() || client.IsPrivate()) && r.Header.Get(forwardedFor) == "" && r.Header.Get("Forwarded") == ""
}

// scrape answers in Prometheus's text format. Nothing in it is about one account.
func (f *front) scrape(w http.ResponseWriter, r *http.Request) {
	var requests, durations, all bytes.Buffer
	for _, route := range slices.Sorted(maps.Keys(f.metrics.routes)) {
		f.metrics.routes[route].write(&requests, &durations, route)
	}
	family := func(name, kind, help, samples string) {
		fmt.Fprintf(&all, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n%[4]s", name, help, kind, samples)
	}
	single := func(name, kind, help string, value any) { family(name, kind, help, fmt.Sprintln(name, value)) }
	family("whogoes_hub_requests_total", "counter", "Requests answered.", requests.String())
	family("whogoes_hub_request_duration_seconds", "histogram", "Time to answer.", durations.String())
	single("whogoes_hub_requests_in_flight", "gauge", "Requests under way, the gates' long waits among them.", f.metrics.inFlight.Load())

	up := 0
	if f.ping(r.Context()) == nil {
		up = 1
	}
	pool := f.hub.Stats()
	single("whogoes_hub_database_up", "gauge", "Whether the database answers.", up)
	single("whogoes_hub_database_connections", "gauge", "Connections in the pool.", pool.OpenConnections)
	single("whogoes_hub_database_connections_in_use", "gauge", "Connections at work.", pool.InUse)
	single("whogoes_hub_database_wait_seconds_total", "counter", "Time spent waiting for a free connection.", pool.WaitDuration.Seconds())

	memory := []runtimemetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	runtimemetrics.Read(memory)
	single("whogoes_hub_memory_bytes", "gauge", "Memory that Go holds.", memory[0].Value.Uint64()-memory[1].Value.Uint64())
	single("go_goroutines", "gauge", "Goroutines that exist.", runtime.NumGoroutine())
	family("whogoes_build_info", "gauge", "The version that runs.", fmt.Sprintf("whogoes_build_info{version=%q} 1\n", version.String()))

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	// It fails only when the caller has gone.
	_, _ = w.Write(all.Bytes())
}
