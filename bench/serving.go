package main

import (
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

func init() {
	register("serving", serving)
	register("endurance", endurance)
}

// serving compares the rate of /read with two bare handlers', in short turns so
// that a busy moment slows them all.
func serving(l *lab) (err error) {
	db, service, err := l.startService()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.stop()) }()
	program, err := l.build("./bench/bare")
	if err != nil {
		return err
	}
	bare, err := startServer(exec.Command(program, db, filepath.Join(l.dir, "audit.db")))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bare.stop()) }()

	const turn = 100
	sender := "?sender=" + url.QueryEscape(friend)
	handlers := []struct {
		name   string
		server *server
		path   string
		rates  []float64
	}{
		{name: "`/read`", server: service, path: "/read" + sender + "&since=50y"},
		{name: "Bare, the same queries", server: bare, path: "/same" + sender},
		{name: "Bare, one plain query", server: bare, path: "/one" + sender},
	}
	// The first round warms the caches and does not count.
	for round := range l.runs + 1 {
		for i, h := range handlers {
			began := time.Now()
			if err := h.server.load(turn, exchange{path: h.path, want: `"from_me"`, times: 100}); err != nil {
				return err
			}
			if round > 0 {
				handlers[i].rates = append(h.rates, turn/time.Since(began).Seconds())
			}
		}
	}
	median := func(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }
	fmt.Println("| Handler, 100 messages a call | Calls a second | `/read` to it |\n|---|---|---|")
	for _, h := range handlers {
		fmt.Printf("| %s | %.0f | %.2f |\n", h.name, median(h.rates), median(handlers[0].rates)/median(h.rates))
	}
	return nil
}

// endurance follows the service's resident size over 2,500 calls a run, which
// by default is 100,000.
func endurance(l *lab) (err error) {
	_, service, err := l.startService()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.stop()) }()
	sender, lastHour := "?sender="+url.QueryEscape(friend), int(time.Since(newestMessage).Minutes())+60
	mix := []exchange{
		{path: "/read" + sender + "&since=50y&limit=10", want: `"from_me"`, times: 10},
		{path: fmt.Sprint("/list-new?since=", lastHour), want: `"sender":"` + friend, times: 1},
		{path: "/check" + sender, want: `"approved"`, times: 1},
		{path: "/mcp", body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"check","arguments":{"sender":"` + friend + `"}}}`, want: `"approved"`, times: 1},
	}
	const steps = 5
	fmt.Println("| Calls so far | Resident MB |\n|---|---|")
	for step, calls := 0, l.runs*2500/steps; ; step++ {
		time.Sleep(time.Second)
		size, err := service.residentMB()
		if err != nil {
			return err
		}
		if fmt.Printf("| %d | %.1f |\n", step*calls, size); step == steps {
			break
		}
		if err := service.load(calls, mix...); err != nil {
			return err
		}
	}
	// Long enough for idle connections to close, and for Go to collect unasked.
	time.Sleep(150 * time.Second)
	size, err := service.residentMB()
	fmt.Printf("| Idle again | %.1f |\n", size)
	return err
}
