package capability

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/fault"
)

func TestFieldsAreExact(t *testing.T) {
	object, err := Parse([]byte(`{"n":12345678901234567890.10,"s":"5","t":"<b>é","a.b":null,"a":{"b":[true,{},[]]},"rtl":"\u202ex","pad":" x"}`))
	want := `[{a.b[0] true} {a.b[1] {}} {a.b[2] []} {"a.b" null} {n 12345678901234567890.10} {pad " x"} {rtl "\u202ex"} {s "5"} {t <b>é}]`
	if got := fmt.Sprint(Fields(object)); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestParseRefusesWhatHasTwoReadings(t *testing.T) {
	for _, payload := range []string{
		``, `null`, `[]`, `{`, `{}{}`, `{"a":1,"a":2}`, `{"x":[{"a":1,"\u0061":2}]}`, `{"cost":1,"COſT":2}`, `{"a":"\ud800"}`, "{\"a\":\"\xff\"}",
		`{"a":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`,
	} {
		if _, err := Parse([]byte(payload)); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s gave %v", payload, err)
		}
	}
}

func TestParseAmountTakesOnlyPlainAmounts(t *testing.T) {
	for _, text := range []string{"", ".", "-1", "1e999999999", "1,000", "1.2.3", "NaN", "1 2"} {
		if amount, err := ParseAmount(text); err == nil {
			t.Errorf("%q gave %s", text, amount)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a":{"b":[1.50,"x",null]},"a.b":{},"":{"":1}}`)
	f.Fuzz(func(t *testing.T, payload string) {
		object, err := Parse([]byte(payload))
		if err != nil {
			return
		}
		var want map[string]any
		d := json.NewDecoder(strings.NewReader(payload))
		d.UseNumber()
		if err := d.Decode(&want); err != nil || !reflect.DeepEqual(object, want) {
			t.Fatalf("got %v; encoding/json gives %v, %v", object, want, err)
		}
		seen := map[string]bool{}
		for _, fact := range Fields(object) {
			if seen[fact.Name] {
				t.Fatalf("two fields are named %s", fact.Name)
			}
			seen[fact.Name] = true
		}
	})
}
