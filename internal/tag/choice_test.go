package tag

import (
	"slices"
	"strings"
	"testing"
)

func TestChosenFolder(t *testing.T) {
	offers := []string{"/one", "/two"}
	for request, want := range map[string]string{
		"use /srv/site":                  "/srv/site",
		"USE\u00a0 ~/site.":              "~/site",
		"Switch  to /srv/my site please": "/srv/my site",
		`work in /srv/my\ site`:          "/srv/my site",
		"use “/srv/a b” and go on":       "/srv/a b",
		"use /srv/site\r\nand go on":     "/srv/site",
		"use ~/Ann’s a—b":                "~/Ann's a--b",
		`use C:\site`:                    `C:\site`,
		" 2. ":                           "/two",
		"use #1":                         "/one",
		"3":                              "",
		"yes":                            "",
		"2 eggs":                         "",
		"use your head":                  "",
		"do not use /srv/site":           "",
		"user /srv/site":                 "",
		"/srv/site":                      "",
	} {
		if got := chosenFolder(request, offers); want == "" && got != nil || want != "" && !slices.Contains(got, want) {
			t.Errorf("%q chooses %q, want %q", request, got, want)
		}
	}
}

func FuzzOnlyAPathOrAnOfferIsChosen(f *testing.F) {
	f.Add("use ‘/srv/a b’ now")
	f.Add("set folder to ~/a\\ b, c.")
	f.Fuzz(func(t *testing.T, request string) {
		for _, path := range chosenFolder(request, []string{"/offer"}) {
			if !isPath(path) || len(path) > maxPath || strings.Contains(path, "\n") {
				t.Errorf("%q chooses %q", request, path)
			}
		}
	})
}
