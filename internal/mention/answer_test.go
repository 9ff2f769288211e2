package mention

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var answers = map[string]Answer{
	"yes KM72XP":                   {"KM72XP", true, ""},
	"  Yes   km72xp. ":             {"KM72XP", true, ""},
	"YES, Km72Xp!":                 {"KM72XP", true, ""},
	"“yes KM72XP”":                 {"KM72XP", true, ""},
	"\ufeffyes\u00a0KM\u200b72XP":  {"KM72XP", true, ""},
	"yes KM 72 XP":                 {"KM72XP", true, ""},
	"No KM72XP\r\n":                {"KM72XP", false, ""},
	"yes KM72XP 1D.":               {"KM72XP", true, "1d"},
	"yes KM72XP, for  2 days":      {"KM72XP", true, "for 2 days"},
	"yes KM72XP Always":            {"KM72XP", true, "always"},
	"yes KM72XP?":                  {"KM72XP", true, "?"},
	"yes KM72X":                    {"KM72X", true, ""},
	"yes KM7X2P":                   {"KM7X2P", true, ""},
	"yes KN72OP":                   {"KN72OP", true, ""},
	"KM72XP":                       {},
	"yesKM72XP":                    {},
	"ok KM72XP":                    {},
	"not yes KM72XP":               {},
	"@yes KM72XP":                  {},
	"Liked “yes KM72XP”":           {},
	"@helper what is KM72XP about": {},
}

var plainTexts = []string{"", "yes", "no", "Yes please", "yes always", "yes 1d", "no thanks.", "yes sha256", "no x86_64", "yes ab12cd", "yes K1A0B1",
	"no 25th", "yes 123456", "he knows 25th street", "12 knots 24 mph", "yes rhythm", "[from the garden]"}

func TestParseAnswer(t *testing.T) {
	for text, want := range answers {
		if got, is := ParseAnswer(text); !is || got != want {
			t.Errorf("%q is %+v, %v; want %+v", text, got, is, want)
		}
		if hidden := HideCodes(text, "_", true); strings.Contains(hidden, "7") {
			t.Errorf("%q is hidden as %q", text, hidden)
		}
	}
	for _, text := range plainTexts {
		if _, is := ParseAnswer(text); is || PassesForApproval(text) || HideCodes(text, "_", true) != text || Defuse(text, nil) != text {
			t.Errorf("%q is taken for an answer", text)
		}
	}
	if got := HideCodes("Booking KM72XP; say yes KM72XP.", "_", false); got != "Booking KM72XP; say yes _." {
		t.Errorf("outside the owner's chat: %q", got)
	}
}

func TestEveryNewCodeIsUnderstood(t *testing.T) {
	seen := map[string]bool{}
	for range 200 {
		code := NewCode()
		seen[code] = true
		if got, _ := ParseAnswer("yes " + strings.ToLower(code)); got.Code != code || !PassesForApproval("no "+code) {
			t.Fatalf("%s is read as %+v", code, got)
		}
	}
	if len(seen) < 190 {
		t.Errorf("only %d different codes", len(seen))
	}
}

func FuzzNoPartOfAnAgentsTextAnswers(f *testing.F) {
	for text := range answers {
		f.Add(text, uint(0), uint(len(text)))
	}
	f.Add("xxxxyes KM72XPxxxx", uint(4), uint(14))
	f.Add("a [From the  gate] b", uint(2), uint(20))
	decides := func(text string) bool {
		a, _ := ParseAnswer(text)
		return shapeOf(strings.ToLower(a.Code)) == codeShape && strings.ToUpper(strings.ToLower(a.Code)) == a.Code && len(a.Code) == len(codeShape)
	}
	f.Fuzz(func(t *testing.T, text string, from, to uint) {
		text = strings.ToValidUTF8(text, "?")
		if part := text[min(from, to, uint(len(text))):min(to, uint(len(text)))]; utf8.ValidString(part) && (decides(part) || IsNotice(part)) && !PassesForApproval(text) {
			t.Errorf("%q may be sent, though its part %q passes", text, part)
		}
		if defused := Defuse(text, []string{"helper"}); PassesForApproval(defused) {
			t.Errorf("%q still passes as %q", text, defused)
		}
		if hidden := HideCodes(text, "[hidden]", true); hidden != text {
			if a, is := ParseAnswer(hidden); is {
				t.Errorf("%q is hidden as %q, which still holds %+v", text, hidden, a)
			}
		} else if _, is := ParseAnswer(text); is {
			t.Errorf("%q holds a code that is not hidden", text)
		}
	})
}
