package runner

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestReadAnswer(t *testing.T) {
	const object = `{"summary": " note ", "reply": "hi {there}", "folders": ["relative", 7, "/a\nb"]}`
	for text, want := range map[string]string{
		object:                                     "hi {there}",
		"```json\n" + object + "\n```\n":           "hi {there}",
		"Let me {think}. Here it is:\n" + object:   "hi {there}",
		"<think>private</think>\n" + object:        "hi {there}",
		`{"reply":"hi","summary":3,"folders":"x"}`: "hi",
		`Just press "reply" and type {name}.`:      `Just press "reply" and type {name}.`,
		"<think>private</think> hi":                "hi",
		"<think>private, and cut":                  "",
		object[:40]:                                "",
		object + " was what they wrote":            "",
		`{"summary":"private"}`:                    "",
		`{"reply":" "}`:                            "",
		`{"reply":["hi"]}`:                         "",
		" \n":                                      "",
	} {
		got, ok := readAnswer(text)
		if ok != (want != "") || ok && got.Reply != want || got.Folders != nil || (got.Summary == "note") != (want == "hi {there}") {
			t.Errorf("%q: got %+v, %v; want %q", text, got, ok, want)
		}
	}
}

// Whole or cut anywhere, an answer yields its reply or nothing, never its summary.
func FuzzReadAnswer(f *testing.F) {
	f.Add("hi", `{"reply":"no"}`, uint(30))
	f.Add(`"summary": {`, "```", uint(12))
	f.Fuzz(func(t *testing.T, reply, summary string, cut uint) {
		if !utf8.ValidString(reply) || strings.Contains(reply, "PRIVATE") {
			t.Skip()
		}
		text, err := json.Marshal(struct {
			Summary string `json:"summary"`
			Reply   string `json:"reply"`
		}{"PRIVATE" + summary, reply})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := readAnswer(string(text)); got.Reply != strings.TrimSpace(reply) {
			t.Errorf("%s gave %q", text, got.Reply)
		}
		if got, ok := readAnswer(string(text[:cut%uint(len(text))])); ok {
			t.Errorf("a cut of %s gave %q", text, got.Reply)
		}
	})
}

func TestEndlessOutputIsStopped(t *testing.T) {
	const event = `{"type":"message_update"}` + "\n"
	for _, w := range []io.Writer{&stream{limits: limits{line: 100, total: 100 * len(event)}, read: readPi}, &tail{room: 100 * len(event)}} {
		for i := range 101 {
			if _, err := io.WriteString(w, event); errors.Is(err, ErrOutput) != (i == 100) {
				t.Errorf("%T, write %d: %v", w, i, err)
			}
		}
	}
}
