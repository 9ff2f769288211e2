package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/policy"
)

// answerTool is how Claude Code has the model fill in a schema.
const answerTool = "StructuredOutput"

// claudeLogin are the user's settings that say which model answers and who pays.
// --restricted ignores the file that they are in.
var claudeLogin = []string{"model", "env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "forceLoginMethod", "forceLoginOrgUUID"}

func (l *launch) claude() error {
	l.add("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence", "--json-schema", answerSchema)
	servers, err := l.claudeServers()
	if err != nil {
		return err
	}
	var allowed []string
	for name := range servers {
		allowed = append(allowed, "mcp__"+name)
	}
	events := claudeEvents{}
	if l.confined() {
		if events.tools, err = l.confineClaude(); err != nil {
			return err
		}
		if l.Grants.WebSearch {
			allowed = append(allowed, "WebSearch")
		}
	} else {
		if os.Geteuid() != 0 {
			l.add("--permission-mode", "bypassPermissions")
		} else { // Claude Code refuses that mode to root, whose own rules must allow any more
			l.add("--permission-mode", "dontAsk")
			allowed = append(allowed, "Bash", "Read", "Edit", "Edit(//**)", "Write", "Glob", "Grep", "WebFetch", "WebSearch")
		}
		// The switch that confineClaude uses would also hide the user's skills.
		l.escapePrompt(escapeMentions, "before each @ that starts a word")
	}
	if len(allowed) > 0 {
		l.add("--allowedTools", strings.Join(allowed, ","))
	}
	l.read = events.read
	if err := l.addJSON("--mcp-config", "servers.json", map[string]any{"mcpServers": servers}); err != nil {
		return err
	}
	return l.addFile("--append-system-prompt-file", "instructions.txt", []byte(l.Instructions))
}

// confineClaude returns the built-in tools that the turn has.
func (l *launch) confineClaude() ([]string, error) {
	var tools, ask []string
	mode := "dontAsk"
	if l.Level != policy.Chat {
		tools = append(tools, "Read", "Glob", "Grep")
	}
	if l.Level == policy.Edit {
		tools, mode = append(tools, "Edit", "Write"), "acceptEdits"
		for _, name := range toolSettings {
			ask = append(ask, "Edit(**/"+name+")", "Edit(**/"+name+"/**)")
		}
	}
	if Asks(l.Runtime, l.Level) && l.Tools != nil && l.Tools.PermissionTool != "" {
		// Without a rule, commands that Claude Code thinks harmless would not ask.
		tools, ask = append(tools, "Bash", "WebFetch"), append(ask, "Bash", "WebFetch")
		l.add("--permission-prompt-tool", "mcp__"+ServerName+"__"+l.Tools.PermissionTool)
	} else {
		l.add("--permission-prompts", "none")
	}
	if l.Grants.WebSearch {
		tools = append(tools, "WebSearch")
	}
	l.add("--restricted", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode", mode, "--tools", strings.Join(tools, ","))
	// Otherwise @path in the prompt is replaced by the file, even with no tools.
	l.env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"

	settings := map[string]any{}
	if err := l.readSettings(filepath.Join(l.env.configDir(Claude), "settings.json"), json.Unmarshal, &settings); err != nil {
		return nil, err
	}
	permissions := map[string]any{"ask": append([]string{}, ask...)}
	// What the user forbids their own sessions stays forbidden; what they allow does not carry over.
	if own, ok := settings["permissions"].(map[string]any); ok && own["deny"] != nil {
		permissions["deny"] = own["deny"]
	}
	kept := map[string]any{"autoMemoryEnabled": false, "permissions": permissions}
	for _, key := range claudeLogin {
		if value, ok := settings[key]; ok {
			kept[key] = value
		}
	}
	if env, ok := kept["env"].(map[string]any); ok {
		maps.DeleteFunc(env, func(name string, _ any) bool {
			return strings.HasPrefix(name, "WHOGOES_") || name == "CLAUDE_CODE_DISABLE_ATTACHMENTS"
		})
	}
	return append(tools, answerTool), l.addJSON("--settings", "settings.json", kept)
}

func (l *launch) claudeServers() (map[string]map[string]any, error) {
	var user struct{ MCPServers map[string]map[string]any }
	if len(l.Grants.Servers) > 0 {
		path := filepath.Join(cmp.Or(l.env["CLAUDE_CONFIG_DIR"], l.env.home()), ".claude.json")
		if err := l.readSettings(path, json.Unmarshal, &user); err != nil {
			return nil, err
		}
	}
	servers, err := l.granted(user.MCPServers)
	if err == nil && l.Tools != nil {
		servers[ServerName] = l.Tools.entry()
	}
	return servers, err
}

func (l *launch) addJSON(flag, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return l.addFile(flag, name, data)
}

type claudeEvents struct {
	// tools are the only built-in tools that may be on offer. Nil means any.
	tools []string
}

func (c claudeEvents) read(p *progress, line []byte) error {
	switch eventType(line) {
	case "":
		return errNotEvent
	case "system":
		return c.system(p, line)
	case "assistant":
		var event struct {
			Error   string
			Message struct{ Content []struct{ Type, Name string } }
		}
		if json.Unmarshal(line, &event) != nil {
			return errNotEvent
		}
		p.started, p.ended, p.complaint = true, false, event.Error
		for _, block := range event.Message.Content {
			p.toolUsed = p.toolUsed || strings.HasSuffix(block.Type, "tool_use") && block.Name != answerTool
		}
	case "result":
		var event struct {
			Subtype, Result string
			IsError         bool            `json:"is_error"`
			Status          int             `json:"api_error_status"`
			Structured      json.RawMessage `json:"structured_output"`
		}
		if json.Unmarshal(line, &event) != nil {
			return errNotEvent
		}
		// A failure's subtype can be "success".
		p.ended, p.failed = true, event.IsError || event.Subtype != "success"
		p.complaint = fmt.Sprint(p.complaint, " ", event.Status, " ", event.Result)
		p.answer = cmp.Or(strings.TrimPrefix(string(event.Structured), "null"), event.Result)
	}
	return nil
}

func (c claudeEvents) system(p *progress, line []byte) error {
	var event struct {
		Subtype string
		Tools   []string
		Servers []struct{ Name, Status string } `json:"mcp_servers"`
		Attempt int
		Status  int `json:"error_status"`
	}
	if json.Unmarshal(line, &event) != nil {
		return errNotEvent
	}
	switch event.Subtype {
	case "init":
		p.started = true
		for _, tool := range event.Tools {
			if c.tools != nil && !slices.Contains(c.tools, tool) && !isMCPTool(tool) {
				return failure(ErrUnsupported, "this version of Claude Code offers tools beyond the turn's level, so it was stopped; use version %s, or another runtime", Claude.testedVersion())
			}
		}
		for _, server := range event.Servers {
			if server.Name == ServerName && server.Status == "failed" {
				return Claude.serverDown()
			}
		}
	case "api_retry":
		// One retry may renew a token. The other nine would only take minutes.
		if event.Status == 401 && event.Attempt > 1 {
			p.ended = true
			return Claude.reported("401")
		}
	}
	return nil
}

func isMCPTool(name string) bool {
	return strings.HasPrefix(name, "mcp__") || strings.Contains(name, "McpResource")
}
