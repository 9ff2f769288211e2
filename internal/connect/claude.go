package connect

import (
	"path/filepath"
	"slices"
	"strings"
)

func (p *plan) claude() error {
	const variable = "CLAUDE_CONFIG_DIR"
	folder := p.folder(variable, ".claude")
	if err := p.claudePlugin(); err != nil {
		return err
	}
	var rules []string
	for _, path := range slices.Concat(p.Folders, p.Files) {
		pattern := claudePattern(path)
		if slices.Contains(p.Folders, path) {
			pattern += "/**"
		}
		// Edit stands for every tool that writes.
		rules = append(rules, "Read("+pattern+")", "Edit("+pattern+")")
	}
	// The rules are written first, so that a failure cannot leave the tools without them.
	err := p.editJSON(filepath.Join(folder, "settings.json"), func(doc *jsonFile) {
		for _, rule := range rules {
			if p.Remove {
				doc.exclude(rule, "permissions", "deny")
			} else {
				doc.include(rule, "permissions", "deny")
			}
		}
	})
	if err != nil {
		return err
	}
	// Without the variable, this file is beside the folder and not in it.
	if err := p.editJSON(filepath.Join(p.folder(variable), ".claude.json"), func(doc *jsonFile) { p.server(doc, "type", "stdio") }); err != nil {
		return err
	}
	if !p.Remove {
		p.Denied = slices.Concat(p.Folders, p.Files)
	}
	p.note("Claude Code's deny rules bind its file tools, and shell commands that it recognises. They bind every program that it runs only in its sandbox (/sandbox).")
	return p.skill(folder)
}

// claudePattern writes a path as Claude Code's rules take it: a gitignore pattern
// that starts with two slashes, with C:\x as //c/x.
func claudePattern(path string) string {
	if drive := filepath.VolumeName(path); strings.HasSuffix(drive, ":") {
		path = "/" + strings.ToLower(drive[:1]) + path[len(drive):]
	}
	return "/" + strings.NewReplacer(`\`, `\\`, `*`, `\*`, `[`, `\[`, `]`, `\]`).Replace(filepath.ToSlash(path))
}

// server writes the entry that Claude Code and Pi share the form of, with one
// default of the agent's own. What else the owner has put in it stays.
func (p *plan) server(doc *jsonFile, key, byDefault string) {
	const servers = "mcpServers"
	if p.Remove {
		doc.remove(servers, name)
		return
	}
	if doc.has(servers, name, "url") {
		doc.fail("its %s server has a url; remove that entry to use this machine's program", name)
	}
	if !doc.has(servers, name, key) {
		doc.set(byDefault, servers, name, key)
	}
	doc.set(p.Program, servers, name, "command")
	// A terminal's tools come from the plugin or the package, and twins of them would answer under no name.
	doc.set(p.serverArgs("off"), servers, name, "args")
	doc.set(p.State, servers, name, "env", "WHOGOES_HOME")
}
