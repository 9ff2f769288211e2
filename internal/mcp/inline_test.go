//go:build unix

package mcp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/gate"
)

func TestAHEICPictureBecomesAnImageAndLeavesNoFile(t *testing.T) {
	sips, temp := filepath.Join(t.TempDir(), "sips"), t.TempDir()
	t.Setenv("TMPDIR", temp)
	script := "#!/bin/sh\n[ \"$1 $2 $3 $4 $5 $7\" = '-Z 2048 -s format jpeg --out' ] && grep -q heic \"$6\" && printf '\\377\\330\\377' >\"$8\"\n"
	if err := os.WriteFile(sips, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	large := "heic" + strings.Repeat("\n", MaxInline)
	for name, c := range map[string]struct {
		sips, data  string
		fits, image bool
	}{
		"a photo":               {sips, "heic", true, true},
		"a large photo":         {sips, large, true, true},
		"a broken one":          {sips, "?", true, false},
		"with no sips":          {"", "heic", true, false},
		"too large and no sips": {"", large, false, false},
	} {
		got, fits, err := inline(t.Context(), c.sips, gate.Attachment{Name: "IMG_1.HEIC"}, strings.NewReader(c.data))
		if _, image := got.content().(*sdk.ImageContent); err != nil || fits != c.fits || image != c.image || fits && !image && string(got.data) != c.data {
			t.Errorf("%s: %d bytes, fits %v, image %v, %v", name, got.Size, fits, image, err)
		}
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
