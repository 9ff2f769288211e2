// Package browsertest runs a headless Chromium that can reach only localhost.
package browsertest

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/whogoes/whogoes/internal/testenv"
)

// Start returns the first tab of a browser that ends with the test.
func Start(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP localhost 127.0.0.1, MAP * ~NOTFOUND"))
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// Until waits for a script's condition.
func Until(tab context.Context, t *testing.T, condition string) {
	t.Helper()
	var err error
	if testenv.Soon(func() (met bool) {
		// It fails while a page is being replaced.
		met, err = chromedp.Run(tab, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		return met && err == nil
	}) {
		return
	}
	text, _ := chromedp.Run(tab, chromedp.Evaluate[string](`document.body.innerText`))
	t.Fatalf("never true: %s (%v)\nThe page says:\n%s", condition, err, text)
}
