package imessage

import (
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	maxPartLength = 4000 // code points, with the marker
	maxTextLength = 100_000
)

// split cuts a text into messages that each start with marker. It cuts after a
// space if one is near, and never inside what a reader sees as one character.
func split(text, marker string) ([]string, error) {
	if utf8.RuneCountInString(text) > maxTextLength {
		return nil, fault.TooLarge.Errorf("the text is longer than %d characters; send it as a file", maxTextLength)
	}
	room := maxPartLength - utf8.RuneCountInString(marker)
	var parts []string
	for text = strings.TrimPrefix(text, marker); text != ""; {
		end := cut(text, room)
		if end == 0 {
			return nil, fault.Invalid.Errorf("one character of the text has too many marks to fit in a message; remove it")
		}
		if strings.TrimSpace(text[:end]) != "" { // Messages sends no blank message
			parts = append(parts, marker+text[:end])
		}
		text = text[end:]
	}
	return parts, nil
}

// cut returns the length in bytes of the first part.
func cut(text string, room int) int {
	end, afterSpace, used, state := 0, 0, 0, -1
	for rest := text; rest != ""; {
		var cluster string
		cluster, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if used += utf8.RuneCountInString(cluster); used > room {
			if afterSpace > 0 {
				return afterSpace
			}
			break
		}
		end += len(cluster)
		if used > room/2 && strings.TrimSpace(cluster) == "" {
			afterSpace = end
		}
	}
	return end
}
