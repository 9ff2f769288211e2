package app

import "net/http"

// pages serves the owner's pages, and hands a program's unknown path to notAPage.
func (a *App) pages(notAPage http.Handler) http.Handler { return notAPage }
