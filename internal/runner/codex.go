package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/proc"
)

const codexProfile = "whogoes"

// codexBeyond are the features that reach past the sandbox, or keep something of a turn.
var codexBeyond = []string{"apps", "plugins", "hooks", "browser_use", "computer_use", "image_generation",
	"multi_agent", "goals", "memories", "tool_suggest", "skill_mcp_dependency_install", "shell_snapshot"}

func (l *launch) codex() error {
	l.add("exec", "--json", "--ephemeral", "--skip-git-repo-check")
	// With this on, a provider that is down uses up the whole deadline.
	l.add("--disable", "unbounded_connection_retries")
	l.escapePrompt(escapeSkills, "after each $ that starts a name")
	config, err := l.codexUserConfig()
	if err != nil {
		return err
	}
	config["approval_policy"] = "never"
	if l.confined() {
		if err := l.confineCodex(config); err != nil {
			return err
		}
	} else {
		l.add("--sandbox", "danger-full-access")
	}
	l.read = codexEvents{silentTools: l.Level != policy.Chat}.read
	if err := l.addCodexConfig(config); err != nil {
		return err
	}
	return l.addFile("--output-schema", "schema.json", []byte(answerSchema))
}

func (l *launch) confineCodex(config map[string]any) error {
	if runtime.GOOS == "windows" && l.Level != policy.Chat {
		return failure(ErrUnsupported, "Codex cannot be kept to one folder on Windows; use the level chat, or another runtime")
	}
	// --strict-config makes a version that does not know a setting refuse it.
	l.add("--strict-config", "--ignore-user-config", "--ignore-rules")
	off := codexBeyond
	if l.Level == policy.Chat {
		off = slices.Concat(off, []string{"shell_tool", "unified_exec", "view_image"})
	}
	for _, feature := range off {
		l.add("--disable", feature)
	}
	maps.Copy(config, map[string]any{
		"default_permissions":      codexProfile,
		"permissions":              l.codexPermissions(),
		"agents":                   map[string]any{"enabled": false},
		"skills":                   map[string]any{"include_instructions": false},
		"project_doc_max_bytes":    0,
		"allow_login_shell":        false,
		"shell_environment_policy": map[string]any{"inherit": "core"}, // the rest holds keys and our token
		"web_search":               "disabled",
	})
	if l.Grants.WebSearch {
		config["web_search"] = "live"
	}
	return nil
}

// codexPermissions is a profile, because Codex's sandbox modes let commands read everything.
func (l *launch) codexPermissions() map[string]any {
	files := map[string]string{":minimal": "read", l.Folder: "read"}
	for _, path := range codexInstall(l.Path) {
		files[path] = "read"
	}
	if l.Level == policy.Edit {
		files[l.Folder] = "write"
		for _, name := range toolSettings {
			files[filepath.Join(l.Folder, name)] = "read"
		}
	}
	// The system's own folders stay readable, and the gate's state may be in one.
	for _, path := range l.Protected {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			files[resolve(path)] = "deny"
		}
	}
	return map[string]any{codexProfile: map[string]any{"filesystem": files, "network": map[string]any{"enabled": false}}}
}

// codexInstall finds Codex's own files, which it runs inside its sandbox too.
// It never returns a folder merely because the program is in it.
func codexInstall(path string) []string {
	path = resolve(path)
	root := filepath.Dir(filepath.Dir(path))
	if _, err := os.Stat(filepath.Join(root, "codex-package.json")); err == nil {
		return []string{root}
	}
	found := []string{path}
	if filepath.Base(path) == "codex.js" {
		for _, scope := range []string{filepath.Dir(root), filepath.Join(root, "node_modules", "@openai")} {
			entries, _ := os.ReadDir(scope) // package managers use one or the other
			for _, entry := range entries {
				if strings.HasPrefix(entry.Name(), "codex-") {
					found = append(found, resolve(filepath.Join(scope, entry.Name())))
				}
			}
		}
	}
	return found
}

func (l *launch) addCodexConfig(config map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		var setting strings.Builder
		if err := toml.NewEncoder(&setting).SetTablesInline(true).Encode(map[string]any{key: config[key]}); err != nil {
			return failure(ErrSettings, "cannot pass the setting %s to Codex; check it in config.toml", key)
		}
		l.add("-c", strings.TrimSpace(setting.String()))
	}
	return nil
}

// probeCodexSandbox runs a command as a turn would. Where the sandbox cannot
// start, Codex still answers, but can read nothing.
func probeCodexSandbox(ctx context.Context, t Turn) error {
	l := &launch{Turn: t, env: newEnvironment(t.Env)}
	var err error
	if l.Program, err = l.env.locate(t.Program); err != nil {
		return err
	}
	if l.Folder, err = l.env.checkFolder(t.Folder, t.Protected); err != nil {
		return err
	}
	l.settlePath()
	l.add("sandbox")
	if err := l.addCodexConfig(map[string]any{"default_permissions": codexProfile, "permissions": l.codexPermissions()}); err != nil {
		return err
	}
	l.add("--", "/bin/sh", "-c", ":")
	limited, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	exit, err := proc.Run(limited, proc.Command{Path: l.Path, Args: l.args, Dir: l.Folder, Env: l.env.list()})
	if ctx.Err() != nil {
		return fmt.Errorf("the check was stopped: %w", context.Cause(ctx))
	}
	if err != nil || exit.Code != 0 {
		return failure(ErrUnsupported, "Codex's sandbox cannot run a command here; give --runtime-path the real program, not a version manager's shim, or use the level chat")
	}
	return nil
}

type codexEvents struct {
	// silentTools means that the turn has a shell. A command that the sandbox cuts
	// short leaves no event, although part of it ran.
	silentTools bool
}

func (c codexEvents) read(p *progress, line []byte) error {
	var event struct {
		Item  struct{ Type, Text string }
		Error struct{ Message string }
	}
	switch kind := eventType(line); kind {
	case "":
		return errNotEvent
	case "turn.started":
		p.started = true
	case "turn.completed":
		p.ended, p.gaps = true, p.gaps || c.silentTools
	case "turn.failed":
		if json.Unmarshal(line, &event) != nil {
			return errNotEvent
		}
		p.ended, p.failed, p.complaint = true, true, event.Error.Message
		// Any other failure can follow a command. With no credentials at all, the model never answered.
		p.gaps = p.gaps || c.silentTools && !mentions(p.complaint, "missing bearer", "missing environment variable")
	case "item.started", "item.updated", "item.completed":
		if json.Unmarshal(line, &event) != nil {
			return errNotEvent
		}
		switch event.Item.Type {
		case "agent_message":
			p.answer = event.Item.Text
		case "reasoning", "todo_list", "error": // an error item is only a warning
		default:
			p.toolUsed = true
			if kind == "item.started" {
				p.answer = "" // what came before was a remark
			}
		}
	}
	return nil
}
