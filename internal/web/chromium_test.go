package web_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/whogoes/whogoes/internal/web/browsertest"
)

// browser is a headless Chromium with a virtual passkey.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	ctx := browsertest.Start(t)
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(390, 844))
	must(chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{}))
	must(chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}}))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) text() string {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`)))
}

// until waits for a script's condition.
func (b *browser) until(condition string) {
	b.t.Helper()
	browsertest.Until(b.ctx, b.t, condition)
}

// see waits for words, and for the page to be at rest.
func (b *browser) see(words string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.body.innerText.includes(%q) && !document.querySelector(".opening, [inert]")`, words))
}

func (b *browser) open(link, words string) {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	b.see(words)
}

// tap clicks the first control with a label, with the mouse, once it can be seen.
func (b *browser) tap(label string) {
	b.t.Helper()
	control := fmt.Sprintf(`[...document.querySelectorAll("button, a, summary, label")].find(e => e.checkVisibility() && !e.closest("[inert]") && e.innerText.trim().split("\n")[0] === %q)`, label)
	b.until(control)
	at := must(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](
		`(e => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect(); return [r.x + r.width/2, r.y + r.height/2] })(`+control+`)`)))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *browser) fill(selector, keys string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => e?.checkVisibility() && (e.focus(), e.select(), true))(document.querySelector(%q))`, selector))
	b.do(chromedp.KeyEvent(keys))
}
