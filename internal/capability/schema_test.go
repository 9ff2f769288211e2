package capability_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/capability"
)

func TestCheckCountsCentsExactlyAndSpeaksPlainly(t *testing.T) {
	op := capability.Operation{Name: "pay", Schema: []byte(`{"additionalProperties": false, "properties": {
		"bill": {"properties": {"total": {"type": "number", "multipleOf": 0.01, "maximum": 500}}},
		"tips": {"items": {"$ref": "#/$defs/nickels"}}}, "$defs": {"nickels": {"multipleOf": 0.05}}}`)}
	for cents := range 300 {
		if err := op.Check(fmt.Appendf(nil, `{"bill": {"total": %d.%02d}, "tips": [0.15, 4.35]}`, cents/100, cents%100)); err != nil {
			t.Fatal(err)
		}
	}
	for payload, want := range map[string]string{
		`{"bill": {"total": 19.999}, "tips": [1]}`: "pay: bill.total: 19.999 is not a multiple of 0.01;",
		`{"bill": {"total": 500.1}}`:               "pay: bill.total: 500.1 is greater than 500;",
		`{"bill": {"total": null}}`:                `pay: bill.total: type: null has type "null", want "number";`,
		`{"tips": [0.15, 0.07]}`:                   "0.07 is not a multiple of 0.05;",
		`{"Bill": 1}`:                              `pay: it takes no field ["Bill"];`,
		`null`:                                     "one JSON object",
	} {
		if err := op.Check([]byte(payload)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", payload, err, want)
		}
	}
}
