package runner

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const maxFolders = 5

// answerSchema requires every field, as OpenAI's strict mode does.
const answerSchema = `{"type":"object","additionalProperties":false,"required":["reply","summary","folders"],"properties":{` +
	`"reply":{"type":"string"},"summary":{"type":["string","null"]},"folders":{"type":["array","null"],"items":{"type":"string"}}}}`

const answerInstructions = `Your final answer is one JSON object and nothing else. Its fields:
"reply": the plain text to send to the chat.
"summary": a short note of what to remember about this chat, which replaces the last one; or null to keep that.
"folders": up to five absolute paths to choose from, if the request belongs in another folder; otherwise null.`

// readAnswer reads a model's last words. Not every model is held to the schema,
// so the object may be fenced or follow some prose, and plain text is a reply.
// A broken object is refused: sending it would show the summary and the paths.
func readAnswer(text string) (Result, bool) {
	text = withoutThinking(text)
	first := -1
	for _, key := range []string{"reply", "summary", "folders"} {
		if i := keyIndex(text, key); i >= 0 && (first < 0 || i < first) {
			first = i
		}
	}
	if first < 0 {
		return Result{Reply: text}, text != "" && !startsObject(text)
	}
	start := strings.LastIndexByte(text[:first], '{')
	if start < 0 {
		return Result{}, false
	}
	var fields struct {
		Reply            string
		Summary, Folders any
	}
	// Anything after the object could be the real answer, and this one a quotation.
	object := strings.TrimSuffix(text[start:], "```")
	if json.Unmarshal([]byte(object), &fields) != nil {
		return Result{}, false
	}
	summary, _ := fields.Summary.(string)
	result := Result{Reply: strings.TrimSpace(fields.Reply), Summary: strings.TrimSpace(summary)}
	folders, _ := fields.Folders.([]any)
	for _, f := range folders {
		path, _ := f.(string)
		if filepath.IsAbs(path) && !strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsGraphic(r) }) &&
			len(result.Folders) < maxFolders && !slices.Contains(result.Folders, filepath.Clean(path)) {
			result.Folders = append(result.Folders, filepath.Clean(path))
		}
	}
	return result, result.Reply != ""
}

// startsObject spots an object that was cut short, or that has other fields.
func startsObject(text string) bool {
	rest, ok := strings.CutPrefix(text, "{")
	rest = strings.TrimSpace(rest)
	return ok && (rest == "" || rest[0] == '"' || rest[0] == '}')
}

// keyIndex finds a quoted word that is followed by a colon.
func keyIndex(text, key string) int {
	for rest := text; ; {
		_, after, found := strings.Cut(rest, `"`+key+`"`)
		if !found {
			return -1
		}
		if strings.HasPrefix(strings.TrimSpace(after), ":") {
			return len(text) - len(after) - len(key) - 2
		}
		rest = after
	}
}

// withoutThinking drops the reasoning that some local models put before their answer.
func withoutThinking(text string) string {
	for {
		text = strings.TrimSpace(text)
		switch {
		case strings.HasPrefix(text, "<think>"):
			_, text, _ = strings.Cut(text, "</think>")
		case strings.HasPrefix(text, "<thinking>"):
			_, text, _ = strings.Cut(text, "</thinking>")
		default:
			return text
		}
	}
}
