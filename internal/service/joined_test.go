//go:build unix

package service_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
)

func hubAccount(t *testing.T) (url string, _ *hub.Account, token string) {
	h := gatetest.NewHub(t)
	account, token, _, err := h.AddAccount(t.Context(), "ann@example.com", password)
	must(t, err)
	return h.Base, account, token
}

func TestInitGuidesAGateThatJoinsAHub(t *testing.T) {
	m := newMachine(t, "linux", os.Getuid())
	url, account, token := hubAccount(t)
	db, err := sim.Create(filepath.Join(m.home, "chat.db"))
	must(t, err)
	osascript, err := sim.Install(db.Path())
	must(t, errors.Join(err, db.Close(), os.Mkdir(m.state, 0o700)))
	must(t, os.WriteFile(filepath.Join(m.state, "config.json"), fmt.Appendf(nil,
		`{"me": [%q], "serve": {"bind": "127.0.0.1", "port": %s}, "channels": [{"id": "imessage", "type": "imessage", "db": %q, "osascript": %q}]}`,
		sim.OwnerPhone, m.port, db.Path(), osascript), 0o600))

	cmd := m.command(m.uid, "init", "--api-url", url, "--token", token)
	cmd.Stdin = nil
	s := onScreen(t, cmd)

	s.answer("hub account's password", password)
	s.expect("not told who writes")
	s.answer("Run whogoes in the background", "")
	s.expect("cannot reach this hub")
	s.expect(url + "/pair#")
	s.answer("request that does nothing", "")
	s.expect("Waiting for your answer")
	open, err := account.OpenRequests(t.Context(), gatetest.Owner)
	must(t, err)
	_, err = account.Decide(t.Context(), gatetest.Owner, open[0].ID, hub.Decision{Approve: true, Hash: open[0].Hash})
	must(t, err)
	shown := s.expect("(?s)came through.*`whogoes doctor`")
	if must(t, cmd.Wait()); strings.Contains(shown, "did not work") {
		t.Error(shown)
	}
}

func TestAJoinedGateMovesToAUserOfItsOwn(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("changing user takes root")
	}
	m := newMachine(t, "linux", userUID)
	url, _, token := hubAccount(t)
	m.setUp()
	m.want(0, "init --password-stdin --gate-name box --api-url "+url+" --token "+token)
	m.want(0, "start --system --password-stdin", `"running":true`)
	m.want(0, "status", url, `"gate":"box"`)
	m.want(0, "pair --password-stdin", url+"/pair#")
	if exists(m.state, "secrets") {
		t.Error("the gate's key stayed in the user's folder")
	}
}
