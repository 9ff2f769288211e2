package typedstream

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/whogoes/whogoes/internal/testenv"
)

func sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, "data/imessage/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRealBodies(t *testing.T) {
	var texts map[string]string
	var layouts map[string]struct {
		Runs []struct {
			Units int `json:"utf16_len"`
			Attrs struct {
				Part       int                   `json:"__kIMMessagePartAttributeName"`
				File       string                `json:"__kIMFileTransferGUIDAttributeName"`
				Mention    string                `json:"__kIMMentionConfirmedMention"`
				Code       struct{ Code string } `json:"__kIMOneTimeCodeAttributeName"`
				Transcript string                `json:"IMAudioTranscription"`
			}
		}
	}
	for name, into := range map[string]any{"expected.json": &texts, "expected-runs.json": &layouts} {
		if err := json.Unmarshal(sample(t, "attributedbody/"+name), into); err != nil {
			t.Fatal(err)
		}
	}
	if len(texts) < 51 {
		t.Fatalf("only %d samples", len(texts))
	}
	for name, text := range texts {
		data := sample(t, "attributedbody/"+name)
		body, err := Decode(data)
		if err != nil || body.Text != text || string(Text(data)) != text || len(body.Runs) != len(layouts[name].Runs) {
			t.Fatalf("%s: got %+v, %v", name, body, err)
		}
		for i, want := range layouts[name].Runs {
			a, got := want.Attrs, body.Runs[i]
			if got.Attributes != (Attributes{a.Part, a.File, a.Mention, a.Code.Code, a.Transcript}) || len(utf16.Encode([]rune(got.Text))) != want.Units {
				t.Errorf("%s: run %d is %+v, want %+v", name, i, got, want)
			}
		}
	}
	if _, err := Decode(sample(t, "attributedbody-damaged/ie-ExtraData.bin")); err == nil {
		t.Error("a length past the end was accepted")
	}
}

func TestEncodeWritesWhatMessagesWrote(t *testing.T) {
	want := sample(t, "attributedbody/bp-regular-text.bin")
	if got := Encode(Run{Text: "Haha yeah 😃"}); !bytes.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
	if _, ok := plain(want); !ok {
		t.Error("the shortcut misses an ordinary body")
	}
}

func TestEveryWidthOfLength(t *testing.T) {
	for size, prefix := range map[int]string{127: "\x7f", 150: "\x81\x96\x00", 292: "\x81\x24\x01", 300: "\x81\x2c\x01", 70_000: "\x82\x70\x11\x01\x00"} {
		text := strings.Repeat("a", size-3) + "憄" // which ends in the bytes that also end an object
		body, err := Decode(Encode(Run{Text: text}))
		if err != nil || body.Text != text || len(body.Runs) != 1 || !bytes.HasPrefix(Encode(Run{Text: text}), []byte(opening+prefix+text)) {
			t.Errorf("%d bytes came back as %d, %v", size, len(body.Text), err)
		}
	}
	text := strings.Repeat("a", 200)
	if body, err := Decode([]byte(opening + "\xc8" + text + "\x86\x86")); err != nil || body.Text != text {
		t.Errorf("an unsigned one-byte length gave %d bytes, %v", len(body.Text), err)
	}
}

func TestDamageAfterTheTextCostsOnlyTheRuns(t *testing.T) {
	whole := Encode(Run{Text: "hello"})
	for end := range whole {
		body, err := Decode(whole[:end])
		if hasText := end >= len(opening)+1+len("hello"); hasText != (err == nil) || hasText && body.Text != "hello" || body.Runs != nil {
			t.Errorf("cut at %d: %+v, %v", end, body, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(Run{"\uFFFC", Attributes{File: "guid", Transcript: "hi"}}, Run{"Ann 😃", Attributes{Part: 1, Mention: "ann@example.com", Code: "123"}}))
	f.Add([]byte(opening + "\x01a" + strings.Repeat("\x92\x84\x93", 1000)))
	f.Add([]byte(mutableOpening + "\x87\xff\xff\xff\xff\xff\xff\xff\xff"))
	samples, _ := filepath.Glob(filepath.Join(testenv.Root(f), "../shared/data/imessage/attributedbody*/*.bin"))
	for _, path := range samples {
		if data, err := os.ReadFile(path); err == nil {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		body, err := Decode(data)
		if string(Text(data)) != body.Text || !bytes.Contains(data, []byte(body.Text)) {
			t.Fatalf("Text gives %q, and Decode %q, %v", Text(data), body.Text, err)
		}
		if slow, _ := parse(data); !reflect.DeepEqual(slow, body) {
			t.Fatalf("the shortcut gives %+v, and the parser %+v", body, slow)
		}
		if body.Runs == nil || strings.ToValidUTF8(body.Text, "") != body.Text {
			return
		}
		var runs []Run
		for _, run := range body.Runs {
			if run.Part = int(int32(run.Part)); run.Text != "" {
				runs = append(runs, run)
			}
		}
		if again, err := Decode(Encode(runs...)); err != nil || !reflect.DeepEqual(again, Body{body.Text, runs}) {
			t.Fatalf("%+v came back as %+v, %v", body, again, err)
		}
	})
}
