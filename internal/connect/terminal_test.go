package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/fault"
)

func TestATerminalIsKeptUntilRemoved(t *testing.T) {
	for agent, settings := range map[string]string{"claude": ".claude/whogoes-plugin/.claude-plugin/plugin.json", "codex": ".codex/config.toml", "pi": ".pi/agent/extensions/whogoes/program.json"} {
		setup := scratch(t, nil)
		connect(t, agent, setup)
		if _, err := Launch(agent, setup, nil); fault.KindOf(err) != fault.Config {
			t.Errorf("%s starts as a terminal unasked: %v", agent, err)
		}
		setup.Terminal = true
		connect(t, agent, setup)
		setup.Terminal = false
		if changed := connect(t, agent, setup).Changed; len(changed) > 0 {
			t.Errorf("connecting %s again changed %q", agent, changed)
		}
		setup.Program = "/moved/whogoes"
		connect(t, agent, setup)
		if text := contents(t, setup.Home)[settings]; !strings.Contains(text, setup.Program) {
			t.Errorf("%s does not follow the program: %s", settings, text)
		}
		connect(t, agent, setup.removing())
		for path, text := range contents(t, setup.Home) {
			if strings.Contains(path+text, "whogoes") {
				t.Errorf("%s is left: %s", path, text)
			}
		}
		if _, err := os.Stat(filepath.Join(setup.Home, ".claude", pluginFolder)); err == nil {
			t.Error("the plugin's folder is left")
		}
	}
}
