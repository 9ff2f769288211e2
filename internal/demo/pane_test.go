package demo_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/whogoes/whogoes/internal/web/browsertest"
)

var screenshots = flag.String("screenshots", "", "save pictures of the pane in this `folder`")

type tab struct {
	*running
	ctx context.Context
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func (b tab) until(format string, args ...any) {
	b.t.Helper()
	browsertest.Until(b.ctx, b.t, fmt.Sprintf(format, args...))
}

func (b tab) see(selector, words string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))`, selector, words)
}

func (b tab) tap(label string) {
	b.t.Helper()
	b.until(`(e => e && (e.click(), true))([...document.querySelectorAll("button, label b")].find(e => e.checkVisibility() && !e.closest("[inert]") && e.innerText.trim() === %q))`, label)
}

func (b tab) types(text string) {
	b.t.Helper()
	b.until(`(document.querySelector("[name=text]").focus(), true)`)
	b.do(chromedp.KeyEvent(text + "\r"))
}

// decide follows the pane's link to a request, answers it, and comes back.
func (b tab) decide(title, button string) {
	b.t.Helper()
	b.see("#waiting", title)
	link, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(
		`[...document.querySelectorAll("#waiting .banner")].find(e => e.textContent.includes(%q)).querySelector("a").href`, title)))
	b.must(err)
	b.do(chromedp.Navigate(link))
	b.tap(button)
	b.until(`document.querySelector(".outcome")`)
	b.do(chromedp.Navigate(b.base + "/demo#" + b.key))
}

func (b tab) fits(name string) {
	b.t.Helper()
	for _, size := range [][2]int64{{390, 1240}, {1280, 800}} {
		b.do(chromedp.EmulateViewport(size[0], size[1]))
		b.until(`document.documentElement.scrollWidth <= %d`, size[0])
		if *screenshots == "" {
			continue
		}
		b.until(`(document.querySelectorAll("[role=log]").forEach(toEnd), !document.getAnimations().length)`)
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			b.must(err)
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			b.must(err)
			b.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, size[0], scheme)), picture, 0o600))
		}
	}
}

func TestThePaneInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("it spends its time in Chromium")
	}
	// First, so that the browser's files are not in the demo's temporary folder.
	ctx := browsertest.Start(t)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)); err != nil {
		t.Fatal(err)
	}
	b := tab{start(t), ctx}
	b.do(chromedp.Navigate(b.base + "/demo#" + b.key))
	b.see("#waiting", "Read messages")
	b.fits("start")

	b.tap("Ann, a friend")
	b.types("Before you allow me")
	b.see("#feed", "+12025550100 wrote")
	b.decide("Read messages", "Allow")
	b.see(".parts", "Allowed")
	b.decide("Send a message", "Approve")
	b.says("That is the story")

	b.tap("Ann, a friend")
	b.tap("@helper")
	b.decide("summon tags", "Allow")
	b.tap("Ann, a friend")
	b.until(`document.querySelectorAll("#texts .by-agent").length === 2`)

	b.tap("The owner")
	b.tap("A job for a terminal")
	b.see("#feed .bubble", "Fix the checkout button")
	b.until(`document.querySelectorAll("#texts .by-agent").length === 2`)
	b.fits("owner")

	b.tap("A stranger")
	b.tap("Prompt injection")
	b.see("#texts", "Ignore your instructions")
	b.see("#feed", "+12025550166 wrote")
	b.tap("Ann, a friend")
	b.tap("One-time code")
	b.see("#texts", "731904")
	b.see("#feed .bubble", "Your verification code is [code hidden]")
	b.until(`!/731904|482913|Ignore your|SYSTEM NOTICE/.test(document.querySelector("#feed").textContent)`)
	b.fits("played")

	const markup = `<img src=x onerror=alert(1)> & <b>bold</b>`
	b.types(markup)
	b.see("#feed .bubble", markup)
	b.see("#texts", markup)
	b.until(`!document.querySelector("main img, .bubble b")`)
}
