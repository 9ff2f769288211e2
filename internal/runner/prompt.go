package runner

import "strings"

// preamble comes first, because a prompt that starts with "/" is run as a command.
const preamble = "The conversation and the request follow.\n\n"

// escapePrompt tells the model of any change, so that it can still quote the text.
func (l *launch) escapePrompt(escape func(string) string, where string) {
	if escaped := escape(l.Prompt); escaped != l.Prompt {
		l.Prompt = "A backslash was added " + where + "; read the text without it. " + escaped
	}
}

// escapeMentions keeps Claude Code from replacing @path with the file.
// Addresses stay as they are.
func escapeMentions(text string) string {
	var b strings.Builder
	for i := range len(text) {
		if text[i] == '@' && (i == 0 || !plainName(text[i-1:i])) {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// escapeSkills keeps Codex from adding a skill's file for $name or [$name](path),
// which no setting stops. Prices stay as they are.
func escapeSkills(text string) string {
	var b strings.Builder
	for i := range len(text) {
		b.WriteByte(text[i])
		if text[i] != '$' {
			continue
		}
		rest := text[i+1:]
		if i == 0 || text[i-1] != '[' {
			rest = strings.TrimLeft(rest, "0123456789")
		}
		if rest != "" && (plainName(rest[:1]) || rest[0] == ':' && len(rest) > 1 && plainName(rest[1:2])) {
			b.WriteByte('\\')
		}
	}
	return b.String()
}
