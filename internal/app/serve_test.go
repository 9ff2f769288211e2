package app_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

var check = testenv.Check

// serveWhile serves for as long as use runs.
func serveWhile(a *app.App, where config.Serve, use func(app.Listening)) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	return a.Serve(ctx, where, func(l app.Listening) {
		defer stop()
		use(l)
	})
}

var onLoopback = config.Serve{Bind: "127.0.0.1"}

func TestAllInterfacesIsRefusedBeforeAnythingListens(t *testing.T) {
	g := gatetest.New(t)
	// A missing certificate would stop it next, so even a broken check opens no port.
	err := serveWhile(g.App, config.Serve{Bind: "0.0.0.0", TLSCert: "none", TLSKey: "none"}, func(app.Listening) { t.Error("it listens") })
	if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), "all interfaces") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Lstat(g.Home.Socket()); err == nil {
		t.Error("there is a socket")
	}
}

func TestASecondServeIsRefusedAndCommandsUseTheFirst(t *testing.T) {
	g := gatetest.New(t)
	if out, _ := g.Run("status"); !strings.Contains(out, `"healthy": false`) {
		t.Errorf("with no server: %s", out)
	}
	url := g.Serve()
	if out, code := g.Run("serve", "--bind", "127.0.0.1", "--port", "0"); code != 1 || !strings.Contains(out, "already") {
		t.Errorf("the second: exit %d, %s", code, out)
	}
	// Only the serving process knows the port that it was given.
	if out, _ := g.Run("status"); !strings.Contains(out, url) {
		t.Errorf("status did not come from %s: %s", url, out)
	}
}

func TestAStaleSocketIsPassedOverAndReplaced(t *testing.T) {
	g := gatetest.New(t)
	path, err := g.Home.PlaceSocket()
	check(t, err)
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	check(t, err)
	stale.SetUnlinkOnClose(false)
	check(t, stale.Close())
	if out, code := g.Run("list-new"); code != 0 {
		t.Errorf("exit %d, %s", code, out)
	}
	g.Serve()
	_, err = api.Self.Call(t.Context(), api.Socket(g.Home.Socket()), struct{}{})
	check(t, err)
}

func TestAStatePathTooLongForASocket(t *testing.T) {
	home := &config.Home{Dir: filepath.Join(t.TempDir(), strings.Repeat("long", 40))}
	_, err := app.Init(t.Context(), home, gatetest.Password, owner.Settings{})
	check(t, err)
	a, err := app.Open(t.Context(), home, slog.New(slog.DiscardHandler))
	check(t, err)
	defer func() { check(t, a.Close()) }()
	var dir string
	check(t, serveWhile(a, onLoopback, func(app.Listening) {
		_, err := api.Self.Call(t.Context(), api.Socket(home.Socket()), struct{}{})
		dir = filepath.Dir(home.Socket())
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%v; its folder: %v, %v", err, info, statErr)
		}
	}))
	if _, err := os.Stat(dir); err == nil {
		t.Errorf("%s was left behind", dir)
	}
}

// certify writes a new certificate for localhost, and returns a client that trusts only it.
func certify(t *testing.T, where config.Serve) *http.Client {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	check(t, errors.Join(err, os.WriteFile(where.TLSCert, cert, 0o600), os.WriteFile(where.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func TestTLSWithACertificateThatIsRenewed(t *testing.T) {
	g := gatetest.New(t)
	where := config.Serve{Bind: "127.0.0.1", TLSCert: filepath.Join(g.Dir, "cert.pem"), TLSKey: filepath.Join(g.Dir, "key.pem")}
	if err := serveWhile(g.App, where, func(app.Listening) {}); fault.KindOf(err) != fault.Invalid {
		t.Errorf("with no certificate: %v", err)
	}
	first := certify(t, where)
	check(t, serveWhile(g.App, where, func(l app.Listening) {
		healthy := func(client *http.Client, url string) bool {
			response, err := client.Get(url + "/health")
			if err != nil {
				return false
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return strings.Contains(string(body), `"ok":true`)
		}
		if !healthy(first, l.Direct()) || healthy(first, strings.Replace(l.Direct(), "https", "http", 1)) {
			t.Error("it does not answer over TLS alone")
		}
		if renewed := certify(t, where); !healthy(renewed, l.Direct()) || healthy(first, l.Direct()) {
			t.Error("it kept the old certificate")
		}
	}))
}
