package outlooktest

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

type test func(*message) bool

// parseFilter reads clauses joined by "and", each perhaps "(a or b)".
func parseFilter(filter string) (test, bool) {
	if filter == "" {
		return all(nil), true
	}
	var tests []test
	for clause := range strings.SplitSeq(filter, " and ") {
		var options []test
		for option := range strings.SplitSeq(strings.Trim(clause, "()"), " or ") {
			options = append(options, parseComparison(strings.Fields(option)))
		}
		if slices.ContainsFunc(options, func(t test) bool { return t == nil }) {
			return nil, false
		}
		tests = append(tests, func(m *message) bool { return slices.ContainsFunc(options, func(t test) bool { return t(m) }) })
	}
	return all(tests), true
}

func parseComparison(words []string) test {
	if len(words) != 3 {
		return nil
	}
	text := strings.Trim(words[2], "'")
	switch property := words[0] + " " + words[1]; {
	case words[0] == "receivedDateTime":
		return compareTime(words[1] == "ge", words[1] == "lt", words[2])
	case words[2] != "'"+text+"'" || strings.Contains(text, "'"):
	case property == "parentFolderId eq":
		return func(m *message) bool { return m.folder == text }
	case property == "from/emailAddress/address eq":
		return func(m *message) bool {
			from := m.header.Addresses("From")
			return len(from) > 0 && strings.EqualFold(from[0], text)
		}
	}
	return nil
}

func compareTime(since, until bool, text string) test {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil || since == until {
		return nil
	}
	return func(m *message) bool { return m.at.Before(t) == until }
}

// parseSearch reads quoted KQL: quoted words and bounds on received, joined by AND.
func parseSearch(search string) (test, bool) {
	kql, err := strconv.Unquote(search)
	if err != nil {
		return nil, false
	}
	var tests []test
	for term := range strings.SplitSeq(kql, " AND ") {
		var t test
		if word, err := strconv.Unquote(term); err == nil {
			t = func(m *message) bool { return m.opened().HasWord(word) }
		} else if bound, ok := strings.CutPrefix(term, "received>="); ok {
			t = compareTime(true, false, bound)
		} else if bound, ok := strings.CutPrefix(term, "received<"); ok {
			t = compareTime(false, true, bound)
		}
		if t == nil {
			return nil, false
		}
		tests = append(tests, t)
	}
	return all(tests), true
}

func all(tests []test) test {
	return func(m *message) bool { return !slices.ContainsFunc(tests, func(t test) bool { return !t(m) }) }
}
