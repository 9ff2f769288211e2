package gmailtest

import (
	"slices"
	"strconv"
	"strings"
)

type test func(*message) bool

// parseSearch reads terms that must all match, and {groups} of which one must.
// It refuses operators that it does not know, so that an injected one shows.
func parseSearch(q string) (test, bool) {
	var all [][]test
	inGroup := false
	for token := range strings.FieldsSeq(strings.NewReplacer("{", " { ", "}", " } ").Replace(q)) {
		if token == "{" || token == "}" {
			if inGroup = token == "{"; inGroup {
				all = append(all, nil)
			}
			continue
		}
		t := parseTerm(token)
		if t == nil {
			return nil, false
		}
		if !inGroup {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], t)
	}
	return func(m *message) bool {
		return !slices.ContainsFunc(all, func(group []test) bool {
			return !slices.ContainsFunc(group, func(t test) bool { return t(m) })
		})
	}, !inGroup
}

func parseTerm(term string) test {
	if word, err := strconv.Unquote(term); err == nil {
		return func(m *message) bool { return m.opened().HasWord(word) }
	}
	operator, value, _ := strings.Cut(term, ":")
	seconds, err := strconv.ParseInt(value, 10, 64)
	switch {
	case operator == "after" && err == nil:
		return func(m *message) bool { return m.at.Unix() > seconds }
	case operator == "before" && err == nil:
		return func(m *message) bool { return m.at.Unix() < seconds }
	case slices.Contains([]string{"from", "to", "cc", "bcc"}, operator):
		// Loose, as at Gmail: parts of addresses and display names match too.
		value = strings.ToLower(strings.Trim(value, `"`))
		return func(m *message) bool { return strings.Contains(strings.ToLower(m.header.Get(operator)), value) }
	}
	return nil
}
