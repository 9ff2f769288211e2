package runner_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestPiExtensionTypeChecks(t *testing.T) {
	t.Parallel()
	modules := testenv.Tool(t, "pi/node_modules")
	config, err := json.Marshal(map[string]any{
		"files": []string{filepath.Join(testenv.Root(t), "internal/runner/pi.ts")},
		"compilerOptions": map[string]any{
			"strict": true, "noEmit": true, "skipLibCheck": true, "noUnusedLocals": true, "target": "es2023", "module": "preserve",
			"types": []string{"node"}, "typeRoots": []string{filepath.Join(modules, "@types")},
			"paths": map[string][]string{"@earendil-works/pi-coding-agent": {filepath.Join(modules, "@earendil-works/pi-coding-agent/dist/index.d.ts")}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	project := filepath.Join(t.TempDir(), "tsconfig.json")
	runnertest.Write(t, project, string(config))
	tsc := exec.CommandContext(t.Context(), testenv.Tool(t, "node/bin/node"), testenv.Tool(t, "typescript/node_modules/typescript/bin/tsc"), "--project", project)
	if out, err := tsc.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
