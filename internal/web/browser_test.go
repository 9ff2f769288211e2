package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

func TestBrowserFromAskToRead(t *testing.T) {
	s, b := newSite(t), newBrowser(t)
	request := s.ask("To plan the week", ann)
	b.open(request.URL, "Who goes there?")
	s.Lacks(b.text(), "2025550100", "plan the week")
	s.wantStatus(request, hub.Pending)
	s.Lacks(s.read(ann), "Lunch")

	b.fill("main [type=password]", "a wrong guess\r")
	b.see("Wrong password.")
	b.fill("main [type=password]", gatetest.Password+"\r")
	b.see("To plan the week")
	s.wantStatus(request, hub.Pending)
	b.tap("Allow")
	b.see("Back to the door")
	s.Has(s.read(ann), "Lunch on Friday?")

	// A server on another port is sent the cookie, and can do nothing with it.
	cookies := make(chan []*http.Cookie, 8)
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookies <- r.Cookies()
		fmt.Fprint(w, "<html><body><script>document.write('stored: ' + localStorage.length)</script>")
	}))
	defer neighbour.Close()
	b.open(strings.Replace(neighbour.URL, "127.0.0.1", "localhost", 1), "stored: 0")
	withCookie := &visitor.Visitor{Base: s.url, Cookie: (<-cookies)[0]}
	s.Has(must(withCookie.Open(t.Context(), request.URL)), signInPage)

	b.open(s.url, "All quiet")
	send := s.send("Come at nine")
	b.tap("Show 1 new request")
	b.see("Come at nine")
	b.tap("Edit the text")
	b.fill("[name=text]", "Come at ten,\rplease")
	b.see("Come at ten")
	b.tap("Approve")
	b.until(`document.querySelector("[data-status=done]")`)
	s.wantStatus(send, hub.Done)
	if sends := s.Sends(); len(sends) != 1 || sends[0].Text != "Come at ten,\nplease" {
		t.Errorf("sent %+v", sends)
	}
}

func TestBrowserApprovesMoneyWithAPasskey(t *testing.T) {
	s, b := newSite(t), newBrowser(t)
	b.open(must(s.Account.PairingLink(t.Context(), gatetest.Owner)), "Pair this device")
	b.tap("Pair this browser")
	b.see("1 message withheld")
	b.until(`location.hash === ""`)
	b.tap("Peek")
	b.see("Lunch on Friday?")

	b.tap("Settings")
	b.tap("Add a passkey")
	b.fill("dialog input", gatetest.Password+"\r")
	b.see("Passkey added.")
	b.tap("Sign out")
	b.see("Who goes there?")

	order, other := s.held(s.buy("VTI")), s.held(s.buy("BND"))
	b.open(order.URL, "Who goes there?")
	b.tap("Sign in with a passkey")
	b.see("Buy 1 share of VTI")
	b.tap("Approve")
	b.until(`document.querySelector("[data-status=done]")`)
	s.Has(s.wantStatus(order, hub.Done).DecidedBy, "with a passkey")
	s.wantStatus(other, hub.Pending)
	if s.broker.placed() != "VTI" {
		t.Errorf("placed %q", s.broker.placed())
	}
}
