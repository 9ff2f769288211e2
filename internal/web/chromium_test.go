package web_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/whogoes/whogoes/internal/testenv"
	"github.com/whogoes/whogoes/internal/web/browsertest"
)

// browser is a headless Chromium with a virtual passkey.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// watchful runs in every page. It keeps the last toast, which soon fades, and judges tap's clicks.
const watchful = `
	new MutationObserver(() => window.toasted = document.querySelector("#toast")?.textContent || window.toasted).observe(document, {subtree: true, childList: true});
	addEventListener("click", event => {
		if (window.aim?.control.contains(event.target)) window.aim = null;
		if (window.aim) event.preventDefault(), event.stopImmediatePropagation();
	}, true);`

func newBrowser(t *testing.T) *browser {
	t.Helper()
	ctx := browsertest.Start(t)
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(390, 844))
	must(chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: watchful}))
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
	b.until(fmt.Sprintf(`(document.body.innerText + window.toasted).includes(%q) && !document.querySelector(".opening, [inert]")`, words))
}

func (b *browser) open(link, words string) {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	b.see(words)
}

// tap clicks the first control with a label, with the mouse, once it can be seen.
// A part that loads meanwhile can move it, so a click that misses is swallowed and made again.
func (b *browser) tap(label string) {
	b.t.Helper()
	aim := fmt.Sprintf(`(control => {
		if (!control) return false;
		control.scrollIntoView({block: "center"});
		const r = control.getBoundingClientRect();
		window.aim = {at: [r.x + r.width/2, r.y + r.height/2], control};
		return true;
	})([...document.querySelectorAll("button, a, summary, label")].find(e => e.checkVisibility() && !e.closest("[inert]") && e.innerText.trim().split("\n")[0] === %q))`, label)
	testenv.Eventually(b.t, "a click on "+label, func() bool {
		b.until(aim)
		at := must(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](`aim.at`)))
		b.do(chromedp.MouseClickXY(at[0], at[1]))
		return must(chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.aim`)))
	})
}

func (b *browser) fill(selector, keys string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => e?.checkVisibility() && (e.focus(), e.select(), true))(document.querySelector(%q))`, selector))
	b.do(chromedp.KeyEvent(keys))
}
