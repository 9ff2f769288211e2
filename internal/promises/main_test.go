package promises

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const (
	friend   = "+12025550100"
	stranger = "+12025550111"
	imessage = "imessage"
)

// answer is the parts of a command's output that tests look at.
type answer struct {
	Status  string
	Error   string
	Request struct{ ID, URL string }
}

// run runs a command, and checks its exit code.
func run(t *testing.T, g *gatetest.Gate, wantCode int, args ...string) (answer, string) {
	t.Helper()
	out, code := g.Run(args...)
	if code != wantCode {
		t.Fatalf("whogoes %s: exit %d, want %d\n%s", strings.Join(args, " "), code, wantCode, out)
	}
	var a answer
	if strings.HasPrefix(out, "{") {
		must(t, json.Unmarshal([]byte(out), &a))
	}
	return a, out
}

var must = testenv.Check

// stored names a file in the state folder that holds a text, if one does. No
// database there may be open in this process, whose locks reading would drop.
func stored(t *testing.T, dir, text string) (found string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(path, "-shm") {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(text)) {
			found = path
		}
		return err
	}))
	return found
}
