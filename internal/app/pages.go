package app

import (
	"net/http"
	"net/netip"

	"github.com/whogoes/whogoes/internal/web"
)

// pages serves the owner's pages, and hands a program's unknown path to notAPage.
func (a *App) pages(notAPage http.Handler) http.Handler {
	return &web.Pages{Hub: a.Hub, Account: a.Account, Local: web.Local{Console: a.API.Console}, URLs: a.pageURLs, Extra: a.ExtraPages, NotAPage: notAPage, Log: a.Gate.Log}
}

// pageURLs lists every address by which a browser may come, the usual one first.
func (a *App) pageURLs() []string {
	l := a.Listening()
	scheme, port := "http://", uint16(l.Port)
	if l.TLS {
		scheme = "https://"
	}
	return []string{
		a.URL(), l.Direct(), Listening{Bind: loopback, Port: l.Port, TLS: l.TLS}.Direct(),
		scheme + netip.AddrPortFrom(loopback, port).String(),
	}
}
