package promises

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/testenv"
)

const internal = "github.com/whogoes/whogoes/internal/"

func TestImportsPointOneWay(t *testing.T) {
	doors := []string{"cli", "api", "mcp", "web", "owner"}
	root := filepath.Join(testenv.Root(t), "internal")
	checked := 0
	must(t, filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		pkg, _ := build.ImportDir(dir, 0)
		name := filepath.ToSlash(strings.TrimPrefix(dir, root+string(filepath.Separator)))
		top, _, _ := strings.Cut(name, "/")
		if strings.HasSuffix(name, "test") || top == "demo" {
			return nil
		}
		for _, path := range pkg.Imports {
			ours, isOurs := strings.CutPrefix(path, internal)
			concrete := isOurs && (strings.HasPrefix(ours, "channel/") || strings.HasPrefix(ours, "capability/"))
			checked++
			switch {
			case concrete && top != "app" && !strings.HasPrefix(ours, top+"/"):
				t.Errorf("%s imports %s, but only app may name a concrete channel or capability", name, ours)
			case isOurs && slices.Contains(doors, top) && (ours == "channel" || ours == "capability"):
				t.Errorf("%s imports %s, but a door must go through the gate", name, ours)
			case isOurs && slices.Contains([]string{"channel", "capability", "mail", "hub"}, top) && (ours == "gate" || slices.Contains(doors, ours)):
				t.Errorf("%s imports %s, which is above it", name, ours)
			case top == "policy" && !slices.Contains([]string{"address", "channel", "fault", "iter", "maps", "slices", "time", "cmp", "strings"}, ours):
				t.Errorf("policy imports %s, but it must do no I/O", ours)
			}
		}
		return nil
	}))
	if checked == 0 {
		t.Error("no imports were found")
	}
}
