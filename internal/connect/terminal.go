package connect

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/whogoes/whogoes/integrations"
	"github.com/whogoes/whogoes/internal/fault"
)

// pluginFolder is not one that Claude Code looks in, so that only a session started as a terminal is one.
const pluginFolder = name + "-plugin"

// serverArgs are the MCP server's, with how a terminal gets its texts.
func (p *plan) serverArgs(delivery string) []string {
	if p.Terminal {
		return []string{"mcp", "--terminal", delivery}
	}
	return []string{"mcp"}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// piPackage puts the package where Pi finds it with no entry in its settings.
func (p *plan) piPackage(folder string) error {
	dir := filepath.Join(folder, "extensions", name)
	if p.Terminal = p.Terminal || exists(filepath.Join(dir, "package.json")); !p.Terminal {
		return nil
	}
	files, err := fs.ReadDir(integrations.Pi, "pi")
	if err != nil {
		return err
	}
	for _, file := range files {
		text, err := fs.ReadFile(integrations.Pi, "pi/"+file.Name())
		if err == nil {
			err = p.own(filepath.Join(dir, file.Name()), string(text))
		}
		if err != nil {
			return err
		}
	}
	where, err := json.Marshal(map[string]any{"command": p.Program, "env": map[string]string{"WHOGOES_HOME": p.State}})
	if err != nil {
		return err
	}
	p.note("Every Pi that you start is now a terminal: text yourself, and see /imessage:status.")
	return p.own(filepath.Join(dir, "program.json"), string(where)+"\n")
}

func (p *plan) pluginPaths() (dir, manifest string) {
	dir = filepath.Join(p.folder("CLAUDE_CONFIG_DIR", ".claude"), pluginFolder)
	return dir, filepath.Join(dir, ".claude-plugin", "plugin.json")
}

func (p *plan) claudePlugin() error {
	_, manifest := p.pluginPaths()
	if p.Terminal = p.Terminal || exists(manifest); !p.Terminal {
		return nil
	}
	doc := &jsonFile{text: integrations.ClaudePlugin}
	doc.splice(0, 0, "")
	doc.set(p.Program, "mcpServers", "imessage", "command")
	doc.set(p.State, "mcpServers", "imessage", "env", "WHOGOES_HOME")
	if doc.err != nil {
		return doc.err
	}
	p.note("For a session that your texts reach, start Claude Code with `whogoes terminal claude`.")
	return p.own(manifest, doc.text)
}

func isCodexTerminal(doc *tomlFile) bool {
	args, _ := doc.get("mcp_servers", name, "args").([]any)
	return slices.Contains(args, "codex")
}

func (p *plan) codexTerminal(doc *tomlFile, folder string) {
	if !p.Terminal {
		return
	}
	// The server runs `codex queue`, which must find the same sessions.
	doc.set(folder, "mcp_servers", name, "env", "CODEX_HOME")
	// Nobody is at the keyboard to allow an answer.
	if path := []string{"mcp_servers", name, "tools", "imessage_reply", "approval_mode"}; doc.get(path...) == nil {
		doc.set("approve", path...)
	}
	p.note("For a session that your texts reach, start Codex with `whogoes terminal codex`, or tell a running one to listen for your texts.")
}

// Launch returns the arguments that start Claude Code or Codex as a terminal, around the user's own.
func Launch(agent string, setup Setup, args []string) ([]string, error) {
	p := &plan{Setup: setup}
	if dir, manifest := p.pluginPaths(); agent == "claude" && exists(manifest) {
		// The first two take lists, which the third ends.
		return append([]string{"--dangerously-load-development-channels", "plugin:" + name + "@inline",
			"--allowedTools", "mcp__plugin_" + name + "_imessage__imessage_reply", "--plugin-dir", dir}, args...), nil
	}
	if agent == "codex" {
		settings := filepath.Join(p.folder("CODEX_HOME", ".codex"), "config.toml")
		if err := p.editTOML(settings, func(doc *tomlFile) { p.Terminal = isCodexTerminal(doc) }); err != nil {
			return nil, err
		}
		if p.Terminal {
			return slices.Concat(args, []string{"--", "Listen for my texts: call the whogoes tool imessage_listen."}), nil
		}
	}
	return nil, fault.Config.Errorf("%s is not set up as a terminal; run `whogoes connect %[1]s --terminal`", agent)
}
