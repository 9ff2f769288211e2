package tag

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxPath bounds the text in which a path is looked for.
const maxPath = 1024

// chosenFolder reads a switch of folder at the start of the owner's request:
// "use PATH …", or the number of an offer. It returns what the path may be, the
// likeliest first, since one without quotes can hold spaces and end a sentence.
func chosenFolder(request string, offers []string) []string {
	request = strings.TrimSpace(request)
	for _, opening := range []string{"use", "switch to", "work in", "work from", "change to", "set folder to"} {
		if rest, ok := cutWords(request, opening); ok {
			request = rest
			if paths := leadingPaths(rest); paths != nil {
				return withPlainSpellings(paths)
			}
			break
		}
	}
	pick := strings.ToLower(strings.Trim(request, "#.!) "))
	if pick == "yes" && len(offers) == 1 {
		return offers
	}
	if n, err := strconv.Atoi(pick); err == nil && n >= 1 && n <= len(offers) {
		return offers[n-1 : n]
	}
	return nil
}

// withPlainSpellings follows each path with what was typed, if a phone has curled its apostrophes or joined its hyphens.
func withPlainSpellings(paths []string) (all []string) {
	plain := strings.NewReplacer("’", "'", "‘", "'", "—", "--")
	for _, path := range paths {
		all = append(all, path, plain.Replace(path))
	}
	return slices.Compact(all)
}

// cutWords removes leading words, whatever their case and the spaces between them.
func cutWords(text, words string) (rest string, ok bool) {
	for word := range strings.FieldsSeq(words) {
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 || !strings.EqualFold(text[:end], word) {
			return "", false
		}
		text = strings.TrimLeftFunc(text[end:], unicode.IsSpace)
	}
	return text, true
}

func leadingPaths(text string) (paths []string) {
	text, _, _ = strings.Cut(text, "\n")
	text = text[:min(len(text), maxPath)]
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		if rest, ok := strings.CutPrefix(text, quotes[0]); ok {
			if path, _, closed := strings.Cut(rest, quotes[1]); closed && isPath(path) {
				return []string{path}
			}
		}
	}
	if !isPath(text) {
		return nil
	}
	// A path that was dragged from a terminal has its spaces escaped.
	text = strings.ReplaceAll(text, `\ `, " ") + " "
	for i, r := range text {
		if unicode.IsSpace(r) {
			paths = append(paths, strings.TrimRight(text[:i], ".,;:!?"), text[:i])
		}
	}
	slices.Reverse(paths)
	return slices.Compact(paths)
}

func isPath(text string) bool {
	drive := len(text) > 2 && text[1] == ':' && text[2] == '\\'
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/") || drive
}
