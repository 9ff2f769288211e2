package runner

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// codexLogin are the user's settings that say which model answers and who pays.
// Dropping them with the rest would send the chat to a provider not of their choice.
var codexLogin = []string{"model", "model_provider", "model_reasoning_effort", "model_context_window", "service_tier",
	"openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store", "mcp_oauth_credentials_store",
	"forced_login_method", "forced_chatgpt_workspace_id", "analytics"}

// codexUserConfig returns the turn's instructions and servers, and below full
// what it keeps of the user's settings. These go on the command line, so each
// secret among them moves to the environment.
func (l *launch) codexUserConfig() (map[string]any, error) {
	var user map[string]any
	if err := l.readSettings(filepath.Join(l.env.configDir(Codex), "config.toml"), toml.Unmarshal, &user); err != nil {
		return nil, err
	}
	servers, err := l.granted(tables(user["mcp_servers"]))
	if err != nil {
		return nil, err
	}
	if l.Tools != nil {
		env := map[string]any{}
		for name, value := range l.Tools.Env {
			env[name] = value
		}
		servers[ServerName] = map[string]any{"command": l.Tools.Command, "args": l.Tools.Args, "env": env, "required": true}
	}
	for name, server := range servers {
		server["default_tools_approval_mode"] = "approve" // otherwise only tools marked read-only run
		l.moveHeaders(server)
		if err := l.moveEnv(name, server); err != nil {
			return nil, err
		}
	}
	config := map[string]any{"mcp_servers": servers, "developer_instructions": l.Instructions}
	if !l.confined() {
		if own, ok := user["developer_instructions"].(string); ok {
			config["developer_instructions"] = own + "\n\n" + l.Instructions
		}
		return config, nil
	}
	for _, key := range codexLogin {
		if value, ok := user[key]; ok {
			config[key] = value
		}
	}
	name, _ := user["model_provider"].(string)
	if provider := tables(user["model_providers"])[name]; provider != nil {
		l.moveHeaders(provider)
		if token, ok := provider["experimental_bearer_token"]; ok {
			provider["env_key"] = l.secret(token)
			delete(provider, "experimental_bearer_token")
		}
		config["model_providers"] = map[string]any{name: provider}
	}
	return config, nil
}

// secret puts a value in the environment and returns its name.
func (l *launch) secret(value any) string {
	name := fmt.Sprint("WHOGOES_VALUE_", len(l.env))
	l.env[name] = fmt.Sprint(value)
	return name
}

func (l *launch) moveHeaders(entry map[string]any) {
	headers, _ := entry["http_headers"].(map[string]any)
	if len(headers) == 0 {
		return
	}
	for header, value := range headers {
		headers[header] = l.secret(value)
	}
	named, _ := entry["env_http_headers"].(map[string]any)
	maps.Copy(headers, named)
	entry["env_http_headers"] = headers
	delete(entry, "http_headers")
}

// moveEnv has Codex forward a server's variables, which it can do only by name.
func (l *launch) moveEnv(server string, entry map[string]any) error {
	env, _ := entry["env"].(map[string]any)
	forwarded, _ := entry["env_vars"].([]any)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "PATH" || name == "HOME" || name == "CODEX_HOME" {
			continue // no secret, and Codex needs its own
		}
		value := fmt.Sprint(env[name])
		if held, ok := l.env[name]; ok && held != value {
			return failure(ErrSettings, "the MCP server %q sets %s, which already has another value in this turn; unset one of them, or take the server off the tag", server, name)
		}
		l.env[name], forwarded = value, append(forwarded, name)
		entry["env_vars"] = forwarded
		delete(env, name)
	}
	return nil
}

func tables(value any) map[string]map[string]any {
	all, _ := value.(map[string]any)
	found := map[string]map[string]any{}
	for name, entry := range all {
		found[name], _ = entry.(map[string]any)
	}
	return found
}
