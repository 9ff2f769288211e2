package runner

import (
	_ "embed" // for the extension
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/whogoes/whogoes/internal/policy"
)

//go:embed pi.ts
var piExtension []byte

// piTurn is Turn in pi.ts.
type piTurn struct {
	Confined bool                      `json:"confined"`
	Folder   string                    `json:"folder"`
	Tools    []string                  `json:"tools"`
	ReadOnly []string                  `json:"readOnly"`
	Servers  map[string]map[string]any `json:"servers"`
}

func (l *launch) pi() error {
	// Only our extension knows --whogoes-turn, so Pi does not start without it.
	l.add("-p", "--mode", "json", "--no-session", "--whogoes-turn")
	var user struct{ MCPServers map[string]map[string]any }
	if len(l.Grants.Servers) > 0 {
		if err := l.readSettings(filepath.Join(l.env.configDir(Pi), "mcp.json"), json.Unmarshal, &user); err != nil {
			return err
		}
	}
	servers, err := l.granted(user.MCPServers)
	if err != nil {
		return err
	}
	if l.Tools != nil {
		servers[ServerName] = l.Tools.entry()
	}
	for _, server := range servers {
		server["exposure"] = "direct"
	}
	turn := piTurn{Confined: l.confined(), Folder: l.Folder, Tools: []string{}, ReadOnly: toolSettings, Servers: servers}
	if l.confined() {
		if l.Level != policy.Chat {
			turn.Tools = append(turn.Tools, "read", "grep", "find", "ls")
		}
		if l.Level == policy.Edit {
			turn.Tools = append(turn.Tools, "edit", "write")
		}
		l.add("--no-extensions", "--no-skills", "--no-prompt-templates", "--no-themes", "--no-context-files", "--no-approve",
			"--tools", strings.Join(append([]string{"mcp__*"}, turn.Tools...), ","))
	}
	l.read = readPi
	settings, err := json.Marshal(turn)
	if err != nil {
		return err
	}
	if err := l.write("turn.json", settings); err != nil {
		return err
	}
	if err := l.addFile("--extension", "whogoes.ts", piExtension); err != nil {
		return err
	}
	return l.addFile("--append-system-prompt", "instructions.txt", []byte(l.Instructions))
}

func readPi(p *progress, line []byte) error {
	switch eventType(line) {
	case "":
		return errNotEvent
	case "agent_start": // again after each retry
		p.started, p.ended = true, false
	case "agent_end":
		p.ended = true
	case "tool_execution_start":
		p.toolUsed = true
	case "message_end":
		return readPiMessage(p, line)
	}
	return nil
}

func readPiMessage(p *progress, line []byte) error {
	var event struct {
		Message struct {
			Role, StopReason, ErrorMessage string
			Content                        json.RawMessage // a string in some roles
		}
	}
	if json.Unmarshal(line, &event) != nil {
		return errNotEvent
	}
	if event.Message.Role != "assistant" {
		return nil
	}
	// Pi exits 0 whatever became of the request.
	reason := event.Message.StopReason
	p.answer, p.failed, p.complaint = "", reason == "error" || reason == "aborted", event.Message.ErrorMessage
	var blocks []struct{ Type, Text string }
	if json.Unmarshal(event.Message.Content, &blocks) != nil {
		return errNotEvent
	}
	var answer strings.Builder
	for _, block := range blocks {
		p.toolUsed = p.toolUsed || block.Type == "toolCall"
		if block.Type == "text" && reason == "stop" {
			answer.WriteString(block.Text)
		}
	}
	p.answer = answer.String()
	return nil
}
