package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

type environment map[string]string

// newEnvironment leaves out what is the gate's, and what tells a runtime that it
// is inside another's session.
func newEnvironment(base []string) environment {
	env := environment{}
	for _, entry := range base {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		if runtime.GOOS == "windows" {
			name = upper
		}
		if name != "" && !strings.HasPrefix(upper, "WHOGOES_") && !slices.Contains([]string{"PWD", "OLDPWD", "CLAUDECODE"}, upper) {
			env[name] = value
		}
	}
	return env
}

func (e environment) list() []string {
	list := make([]string, 0, len(e))
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	return list
}

func (e environment) home() string {
	if runtime.GOOS == "windows" {
		return e["USERPROFILE"]
	}
	return e["HOME"]
}

// configDir is where a runtime keeps its login and settings.
func (e environment) configDir(r Runtime) string {
	switch r {
	case Claude:
		return cmp.Or(e["CLAUDE_CONFIG_DIR"], filepath.Join(e.home(), ".claude"))
	case Codex:
		return cmp.Or(e["CODEX_HOME"], filepath.Join(e.home(), ".codex"))
	default:
		return cmp.Or(e["PI_CODING_AGENT_DIR"], filepath.Join(e.home(), ".pi", "agent"))
	}
}

// readSettings reads one of the runtime's own files, if it is there.
func (l *launch) readSettings(path string, unmarshal func([]byte, any) error, into any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// A parser's error can quote the file, which can hold keys.
	if err != nil || unmarshal(data, into) != nil {
		return failure(ErrSettings, "cannot read %s; run `%s` in a terminal to see what is wrong with it", path, l.Runtime)
	}
	return nil
}

// granted picks the granted servers from those that the user has configured.
func (l *launch) granted(configured map[string]map[string]any) (map[string]map[string]any, error) {
	servers := map[string]map[string]any{}
	if !l.confined() {
		return servers, nil // the runtime loads them all by itself
	}
	for _, name := range l.Grants.Servers {
		if configured[name] == nil {
			return nil, failure(ErrSettings, "%s has no MCP server %q in the user's own settings; add it with `%s mcp add`, or take it off the tag", l.Runtime.Title(), name, l.Runtime)
		}
		servers[name] = configured[name]
	}
	return servers, nil
}

// entry is the server as Claude Code's and Pi's settings spell it.
func (s *Server) entry() map[string]any {
	entry := map[string]any{"command": s.Command, "args": append([]string{}, s.Args...)}
	if len(s.Env) > 0 {
		entry["env"] = s.Env
	}
	return entry
}
