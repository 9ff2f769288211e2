package config_test

import (
	"fmt"
	"testing"

	"github.com/whogoes/whogoes/internal/config"
)

func TestDecodeJSONNamesTheKeyAndWhatBelongsThere(t *testing.T) {
	type item struct {
		Name  string         `json:"name"`
		Count int            `json:"count"`
		Draft bool           `json:"draft"`
		Items []item         `json:"items"`
		Free  map[string]any `json:"free"`
	}
	for raw, want := range map[string]string{
		`{"name": "a", "items": [{"name": "a"}, {"name": "a"}], "free": {"a": ["a", "a"], "A": null}}`: "<nil>",

		`{"draft": true, "name": "", "draft": false}`:      `a key is there twice: "draft"`,
		`{"items": [{}, {"free": {"a": 1, "\u0061": 2}}]}`: `a key is there twice: "a"`,
		`{"name": 1}`:      "name: found a JSON number where text in quotes belongs",
		`{"count": "1"}`:   "count: found a JSON string where a whole number such as 5 belongs",
		`{"draft": "yes"}`: "draft: found a JSON string where true or false belongs",
		`{"items": "a"}`:   "items: found a JSON string where a list in [ ] belongs",
		`{"items": ["a"]}`: "items: found a JSON string where an object in { } belongs",
	} {
		if got := fmt.Sprint(config.DecodeJSON([]byte(raw), new(item))); got != want {
			t.Errorf("%s: got %s, want %s", raw, got, want)
		}
	}
}
