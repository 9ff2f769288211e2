package channeltest

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/oauth"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/testenv"
)

// Browser plays the owner at a provider's consent page, and follows its redirect.
type Browser func(page string) (*http.Response, error)

// LogIn takes a whole login through a browser, which for the fakes is http.Get.
func LogIn(tb testing.TB, p oauth.Provider, browser Browser) *oauth.Source {
	tb.Helper()
	check := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	login, err := oauth.Begin(p, fakemail.ClientID)
	check(err)
	defer func() { check(login.Close()) }()
	page, err := browser(login.URL)
	check(err)
	text, err := io.ReadAll(page.Body)
	check(err)
	if check(page.Body.Close()); page.StatusCode != http.StatusOK {
		tb.Fatalf("the browser ended on %s: %.2000s", page.Status, text)
	}
	grant, err := login.Wait(tb.Context(), nil)
	check(err)
	source := &oauth.Source{Provider: p, Secrets: secret.OpenPlain(tb.TempDir()), Name: "channel/test"}
	check(source.Exchange(tb.Context(), oauth.App{ClientID: fakemail.ClientID, ClientSecret: fakemail.ClientSecret}, grant))
	return source
}

const emulatorScript = `
import { createEmulator } from "emulate";
const [service, port, email] = process.argv.slice(1);
await createEmulator({ service, port: Number(port), seed: { [service]: { users: [{ email }] } } });
console.log("ready");
process.stdin.on("end", () => process.exit()).resume();
`

// Emulator starts Vercel's emulate for "google" or "microsoft", with the user
// fakemail.Owner, and returns its address.
func Emulator(tb testing.TB, service string) (string, Browser) {
	tb.Helper()
	modules := filepath.Dir(testenv.Tool(tb, "emulate/node_modules/emulate"))
	port := strconv.Itoa(testenv.FreePort(tb))
	cmd := exec.CommandContext(tb.Context(), testenv.Program(tb, "node"), "--input-type=module", "--eval", emulatorScript, service, port, fakemail.Owner)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = filepath.Dir(modules), &complaints
	// It ends with its input, should the test die without cleaning up.
	_, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if errIn != nil || errOut != nil || cmd.Start() != nil {
		tb.Fatal("node did not start")
	}
	if !bufio.NewScanner(out).Scan() {
		tb.Fatalf("emulate did not start: %v: %s", cmd.Wait(), &complaints)
	}
	tb.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return "http://127.0.0.1:" + port, func(page string) (*http.Response, error) {
		path, query, _ := strings.Cut(page, "?")
		form, err := url.ParseQuery(query)
		if err != nil {
			return nil, err
		}
		form.Set("email", fakemail.Owner)
		return http.PostForm(path+"/callback", form)
	}
}
