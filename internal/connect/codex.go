package connect

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Codex denies paths through a permission profile, which extends another. The
// profile's name records whether that other was the owner's own default.
const (
	profileAlone = name
	profileOver  = name + "-over-default"
	defaultKey   = "default_permissions"
)

func (p *plan) codex() error {
	folder := p.folder("CODEX_HOME", ".codex")
	err := p.editTOML(filepath.Join(folder, "config.toml"), func(doc *tomlFile) {
		if p.Remove {
			doc.removeTable("mcp_servers", name)
			removeProfile(doc)
			return
		}
		if doc.get("mcp_servers", name, "url") != nil {
			doc.fail("its %s server has a url; remove that entry to use this machine's program", name)
		}
		doc.set(p.Program, "mcp_servers", name, "command")
		p.Terminal = p.Terminal || isCodexTerminal(doc)
		doc.set(p.serverArgs("codex"), "mcp_servers", name, "args")
		if doc.get("mcp_servers", name, "env_vars") == nil {
			// Codex passes a server only the variables that it is told to.
			doc.set([]string{"WHOGOES_URL", "WHOGOES_TOKEN"}, "mcp_servers", name, "env_vars")
		}
		doc.set(p.State, "mcp_servers", name, "env", "WHOGOES_HOME")
		p.codexTerminal(doc, folder)
		p.addProfile(doc)
	})
	if err != nil {
		return err
	}
	return p.skill(folder)
}

func (p *plan) addProfile(doc *tomlFile) {
	profile, _ := doc.get(defaultKey).(string)
	switch {
	case doc.get("sandbox_mode") != nil || doc.get("sandbox_workspace_write") != nil:
		p.note("No deny rules were added: Codex has none under sandbox_mode or sandbox_workspace_write, and there it reads all that your account can. Replace those in config.toml with default_permissions = \":workspace\", and run this again.")
		return
	case profile == ":danger-full-access":
		p.note("No deny rules were added: Codex has none under :danger-full-access. Choose default_permissions = \":workspace\" in config.toml, and run this again.")
		return
	case profile == "":
		// With no default, Codex may write only in trusted folders. No profile says that, and this one never allows more.
		profile = profileAlone
		doc.set(":read-only", "permissions", profile, "extends")
	case profile != profileAlone && profile != profileOver:
		doc.set(profile, "permissions", profileOver, "extends")
		profile = profileOver
	}
	doc.set(profile, defaultKey)
	for _, path := range slices.Concat(p.Folders, p.Files) {
		// On Linux, Codex's sandbox fails to start when two denied paths lie in one missing folder.
		if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if strings.ContainsAny(path, "*?[]") {
			p.note("%s is not denied, because Codex would read its name as a pattern.", path)
			continue
		}
		doc.set("deny", "permissions", profile, "filesystem", path)
		p.Denied = append(p.Denied, path)
	}
	if profile == profileAlone && doc.get("permissions", profile, "extends") == ":read-only" {
		p.note("Deny rules need a permission profile, and you had chosen none, so Codex now starts read-only and asks before it writes. To let it write in its workspace, set extends = \":workspace\" under [permissions.%s] in config.toml.", profile)
	}
	p.note("Codex drops the deny rules when it is started with --sandbox or without its sandbox, or when another settings file sets sandbox_mode.")
}

func removeProfile(doc *tomlFile) {
	switch doc.get(defaultKey) {
	case profileAlone:
		doc.removeKey(defaultKey)
	case profileOver:
		if earlier, ok := doc.get("permissions", profileOver, "extends").(string); ok {
			doc.set(earlier, defaultKey)
		} else {
			doc.removeKey(defaultKey)
		}
	}
	doc.removeTable("permissions", profileAlone)
	doc.removeTable("permissions", profileOver)
}
