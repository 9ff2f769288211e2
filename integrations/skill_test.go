package integrations_test

import (
	"io"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/integrations"
	"github.com/whogoes/whogoes/internal/cli"
)

func TestTheSkillsCommandsAndFlagsExist(t *testing.T) {
	tried := 0
	for line := range strings.Lines(integrations.Skill) {
		line, _, _ = strings.Cut(line, "#")
		args := strings.Fields(line)
		if !strings.HasPrefix(line, "whogoes ") {
			continue
		}
		tried++
		// With --help the line is parsed, and nothing is run.
		var out strings.Builder
		if code := cli.Main(append(args[1:], "--help"), nil, &out, io.Discard); code != 0 || !strings.Contains(out.String(), "Usage:\n  whogoes "+args[1]) {
			t.Errorf("%s: exit %d: %s", line, code, &out)
		}
	}
	if tried < 20 {
		t.Errorf("found only %d commands", tried)
	}
}
