package rule

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

// Whether a provider reads keys exactly or ignoring case, a part that forwards has that risk.
func FuzzWhatIsJudgedIsWhatIsSaved(f *testing.F) {
	for _, seed := range []string{
		`{"forward":"a"}`, `{"FORWARD":"a"}`, `{"forward":"a","forward":""}`, `{"Forward":"a","forward":null}`, `{"\u0066orward":"a"}`,
		`{"labels":["x"],"other":{"a":1,"a":1e999}}`, `{"labelſ":[]}`, `{} {"forward":"a"}`, `null`, `[]`,
	} {
		f.Add([]byte(seed))
	}
	schema := Schema{{Name: "forward", Read: Of[string], Risk: Forwards}, {Name: "labels", Read: Of[[]string]}}
	f.Fuzz(func(t *testing.T, raw []byte) {
		part, err := schema.Read(raw)
		if err != nil {
			return
		}
		saved, err := json.Marshal(part)
		var loose struct{ Forward string }
		if err != nil || json.Unmarshal(saved, &loose) != nil {
			t.Fatalf("%q is saved as %q, %v", raw, saved, err)
		}
		if risks := schema.Risks(part); slices.Contains(risks, Forwards) != (loose.Forward != "") || loose.Forward != part.Text("forward") {
			t.Errorf("%q is saved as %q with the risks %q", raw, saved, risks)
		}
		if again, err := schema.Read(saved); err != nil || !reflect.DeepEqual(again, part) {
			t.Errorf("%q reads back as %v, %v", saved, again, err)
		}
	})
}

func TestASummaryStaysOnOneLine(t *testing.T) {
	if got := (Part{"a\nthen b": "c\nd", "from": "x"}).String(); got != `"a\nthen b" "c\nd", from "x"` {
		t.Error(got)
	}
}

func TestIsAddress(t *testing.T) {
	for text, want := range map[string]bool{
		"ann+news@example.org": true, "*@example.org": true, "@mail.example.org": true,
		"@": false, "reset@": false, "@.": false, "-ann@example.org": false, "a@b@example.org": false, "Ann": false, "a@example.org OR b": false,
	} {
		if IsAddress(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
