package main

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/gatetest"
)

// Only on Linux does SSL_CERT_FILE choose whom a gate trusts.
func TestAHubServesHTTPSItself(t *testing.T) {
	t.Parallel()
	operator, u := emptied(t), emptied(t)
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	secret, err := x509.MarshalPKCS8PrivateKey(sample.TLS.Certificates[0].PrivateKey)
	cert, key := filepath.Join(operator.Dir, "cert.pem"), filepath.Join(operator.Dir, "key.pem")
	if err := errors.Join(err, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600),
		os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}), 0o600)); err != nil {
		t.Fatal(err)
	}
	operator.run(2, "hub", "serve", "--port", "0", "--tls-cert", cert).has("certificate and key")
	var made struct{ Token string }
	out, _ := operator.Run("hub", "add-account", "ann@example.com", "--password-stdin")
	server := operator.Command("hub", "serve", "--port", "0", "--tls-cert", cert, "--tls-key", key)
	log, err := server.StderrPipe()
	if err := errors.Join(err, json.Unmarshal([]byte(out), &made), server.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the test's end kills it
	var serving struct{ URL string }
	if line, err := bufio.NewReader(log).ReadBytes('\n'); err != nil || json.Unmarshal(line, &serving) != nil || !strings.HasPrefix(serving.URL, "https://") {
		t.Fatalf("it began with %s, %v", line, err)
	}

	join := []string{"init", "--api-url", strings.Replace(serving.URL, "localhost", "127.0.0.1", 1), "--token", made.Token, "--password-stdin"}
	u.run(1, join...).has("certificate")
	for _, args := range [][]string{join, {"pair", "--password-stdin"}} {
		cmd := u.Command(args...)
		cmd.Env, cmd.Stdin = append(cmd.Env, "SSL_CERT_FILE="+cert), strings.NewReader(gatetest.Password+"\n")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "https://") {
			t.Errorf("%s: %s, %v", args[0], out, err)
		}
	}
}
