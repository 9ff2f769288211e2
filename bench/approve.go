package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability/schwab/schwabtest"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	whogoes "github.com/whogoes/whogoes/internal/gate"
)

func init() {
	register("approve", func(l *lab) error { return withFixture(l.approve) })
}

// mostOrders keeps a run inside Schwab's quota of 120 calls a minute.
const mostOrders = 15

// action is something to approve, and the news of its start.
type action struct {
	title, name, payload string
	started              <-chan time.Time
	trial
}

// approve times a tap with a passkey, from sending the signed form to the start of the action.
func (l *lab) approve(tb testing.TB) (err error) {
	messages, err := sim.Create(filepath.Join(l.dir, "chat.db"))
	if err != nil {
		return err
	}
	g, err := l.newGate(messages.Path())
	err = errors.Join(err, messages.Close())
	if err != nil {
		return err
	}
	order, errOrder := addSchwab(tb, g)
	payment, errPayment := addProgram(tb, g)
	if err := errors.Join(errOrder, errPayment); err != nil {
		return err
	}
	service, err := g.serve()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.stop()) }()
	owner, err := pairPhone(tb.Context(), g)
	if err != nil {
		return err
	}

	agent := api.Remote(service.URL).As(service.token)
	var floor trial
	// The first round warms the caches and does not count.
	for round := range min(l.runs, mostOrders) + 1 {
		for _, a := range []*action{order, payment} {
			least, errFloor := checkAndWrite(service, g.home)
			took, err := a.approve(tb.Context(), agent, owner)
			if err = errors.Join(errFloor, err); err != nil {
				return err
			}
			if round > 0 {
				floor.times, a.times = append(floor.times, least), append(a.times, took)
			}
		}
	}
	fmt.Printf("| Median | ms | To the floor |\n|---|---|---|\n| Floor: `/check` and one durable write | %.2f | 1.0 |\n", floor.ms())
	for _, a := range []*action{order, payment} {
		fmt.Printf("| %s | %.2f | %.1f |\n", a.title, a.ms(), a.ms()/floor.ms())
	}
	return nil
}

func (a *action) approve(ctx context.Context, agent *api.Client, owner *phone) (time.Duration, error) {
	_, err := api.Do.Call(ctx, agent, whogoes.Doing{Name: a.name, Payload: json.RawMessage(a.payload)})
	held, ok := errors.AsType[*api.Problem](err)
	if !ok || !held.Held() {
		return 0, errors.Join(fmt.Errorf("%s was not held", a.name), err)
	}
	form, err := owner.sign(ctx, held.Request.URL)
	if err != nil {
		return 0, err
	}
	for len(a.started) > 0 {
		<-a.started // the preview's calls, and the last order's
	}
	tapped := time.Now()
	if _, err := owner.Submit(ctx, form); err != nil {
		return 0, err
	}
	// Asking for the outcome any sooner would compete with the action.
	var started time.Time
	select {
	case started = <-a.started:
	case <-time.After(time.Minute):
		return 0, fmt.Errorf("%s never started", a.name)
	}
	r, err := api.Request.Call(ctx, agent, whogoes.RequestQuery{ID: held.Request.ID, Wait: 50})
	if err == nil && r.Status != "done" {
		err = fmt.Errorf("%s is %s: %s", a.name, r.Status, r.Error)
	}
	return started.Sub(tapped), err
}

func checkAndWrite(service *server, dir string) (time.Duration, error) {
	file, err := os.OpenFile(filepath.Join(dir, "durable"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	errCheck := service.call(exchange{path: "/check?sender=" + url.QueryEscape(friend), want: `"approved"`, times: 1})
	_, errWrite := file.Write(make([]byte, 4096))
	errSync := file.Sync()
	return time.Since(began), errors.Join(errCheck, errWrite, errSync, file.Close())
}

func addSchwab(tb testing.TB, g gate) (*action, error) {
	schwab, calls := schwabtest.New(tb, nil), make(chan time.Time, 100)
	target, err := url.Parse(schwab.URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls <- time.Now()
		proxy.ServeHTTP(w, r)
	}))
	tb.Cleanup(front.Close)
	_, err = g.asOwner("capabilities", "add", "schwab", "--api-url", front.URL,
		"--client-id", schwabtest.ClientID, "--client-secret", schwabtest.ClientSecret, "--refresh-token", schwab.RefreshToken())
	return &action{title: "Tap to an order's first call to Schwab", name: "schwab.order", started: calls,
		payload: `{"account":"1234","side":"buy","symbol":"VTI","quantity":1,"price":"100"}`}, err
}

func addProgram(tb testing.TB, g gate) (*action, error) {
	script, fifo := filepath.Join(g.home, "pay"), filepath.Join(g.home, "started")
	_, errFifo := output(exec.Command("mkfifo", fifo))
	if err := errors.Join(errFifo, os.WriteFile(script, []byte("#!/bin/sh\necho >started\n"), 0o700)); err != nil {
		return nil, err
	}
	// Open for writing too, so that it does not end with each run.
	pipe, err := os.OpenFile(fifo, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	tb.Cleanup(func() { _ = pipe.Close() })
	started := make(chan time.Time, 1)
	go func() {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			started <- time.Now()
		}
	}()
	_, err = g.asOwner("capabilities", "add", "pay", "--exec", script, "--money")
	return &action{title: "Tap to a shell script's first line", name: "pay", payload: "{}", started: started}, err
}
