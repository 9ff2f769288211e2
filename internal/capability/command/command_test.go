//go:build unix

package command

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/testenv"
)

var check = testenv.Check

func add(t *testing.T, script string, spec Spec) *Command {
	spec.Path, spec.Env = filepath.Join(t.TempDir(), "pay bill"), []string{"KEY"}
	check(t, os.WriteFile(spec.Path, []byte("#!/bin/sh\n"+script), 0o700))
	spec, err := Accept(spec)
	check(t, err)
	c := &Command{Name: "pay", Spec: spec, Secrets: secret.OpenPlain(t.TempDir()), RunDir: t.TempDir()}
	check(t, c.Secrets.Set(SecretName("pay", "KEY"), "top/secret"))
	return c
}

func do(t *testing.T, c *Command, payload string) (string, error) {
	ops, err := c.Operations()
	check(t, err)
	plan, err := ops[0].Plan(t.Context(), []byte(payload))
	check(t, err)
	result, runErr := ops[0].Run(t.Context(), plan.Payload)
	text, err := json.Marshal(result)
	check(t, err)
	if left, _ := os.ReadDir(c.RunDir); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
	return string(text), runErr
}

func TestOutcomes(t *testing.T) {
	t.Setenv("INHERITED", "yes")
	for script, want := range map[string]string{
		`cat`:                          `{"output":{"n":12345678901234567890.10,"to":"$(touch x); 'a'"}}`,
		`echo "$# $INHERITED ${#KEY}"`: `{"output":"0  10"}`,
		`echo "$KEY top%2Fsecret"; printf %s "$KEY" | base64 >&2`: `{"output":"[secret] [secret]","stderr":"[secret]=="}`,
		`echo "bad key $KEY" >&2; exit 4`:                         `upstream: pay failed with exit code 4: bad key [secret]`,
		`kill -9 $$`:                                              `unknown_outcome: pay was killed and may have done its work; check before asking again`,
	} {
		got, err := do(t, add(t, script, Spec{}), `{"to": "$(touch x); 'a'", "n": 12345678901234567890.10}`)
		if err != nil {
			got = fmt.Sprintf("%s: %v", fault.KindOf(err), err)
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestTheDeadlineMakesTheOutcomeUnknown(t *testing.T) {
	if _, err := do(t, add(t, `sleep 600 & wait`, Spec{Deadline: 200 * time.Millisecond}), `{}`); fault.KindOf(err) != fault.Uncertain {
		t.Errorf("got %v", err)
	}
}

func TestOutputIsBoundedWithoutHalvingASecret(t *testing.T) {
	got, err := do(t, add(t, fmt.Sprintf(`head -c %d /dev/zero | tr '\0' a; echo "$KEY"; head -c 3000000 /dev/zero`, maxStdout-5), Spec{}), `{}`)
	if err != nil || !strings.HasSuffix(got, `aaa[secret]","truncated":true}`) || len(got) > maxStdout+50 {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestAChangedProgramDoesNotRun(t *testing.T) {
	c := add(t, `true`, Spec{})
	plan, err := c.plan(t.Context(), []byte(`{}`))
	check(t, err)
	check(t, os.WriteFile(c.Spec.Path, []byte("#!/bin/sh\ntouch ran"), 0o700))
	_, planErr := c.plan(t.Context(), []byte(`{}`))
	_, runErr := c.run(t.Context(), plan.Payload)
	c.Spec, err = Accept(c.Spec)
	check(t, err)
	_, staleErr := c.run(t.Context(), plan.Payload)
	ran := filepath.Join(filepath.Dir(c.Spec.Path), "ran")
	if _, err := os.Stat(ran); err == nil || fault.KindOf(planErr) != fault.Refused || fault.KindOf(runErr) != fault.Refused || fault.KindOf(staleErr) != fault.Conflict {
		t.Errorf("got %v; %v; %v; %v", planErr, runErr, staleErr, err)
	}
	_, err = do(t, c, `{}`)
	check(t, err)
	_, err = os.Stat(ran)
	check(t, err)
}

func TestTheCardAndItsCost(t *testing.T) {
	c := add(t, `true`, Spec{CostField: "bill.total"})
	plan, err := c.plan(t.Context(), []byte(`{"to":"gas","bill":{"total":19.99}}`))
	check(t, err)
	if got := fmt.Sprint(plan.Money, plan.Cost, plan.Facts, plan.Terms); got != "true 19.99 [{bill.total 19.99} {to gas}] [{to gas} {only these fields bill.total, to}]" {
		t.Errorf("got %s", got)
	}
	if same, err := c.plan(t.Context(), []byte(`{ "bill":{"total":19.99}, "to":"g\u0061s" }`)); string(same.Payload) != string(plan.Payload) {
		t.Errorf("the same request gave %s, %v", same.Payload, err)
	}
	if plan, err := c.plan(t.Context(), []byte(`{}`)); err != nil || plan.Cost != nil {
		t.Errorf("with no total: %v, %v", plan.Cost, err)
	}
	for _, total := range []string{`-1`, `1e9`, `[1]`, `"lots"`, `1,"total":900`} {
		if _, err := c.plan(t.Context(), []byte(`{"bill":{"total":`+total+`}}`)); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s gave %v", total, err)
		}
	}
}

func TestAcceptRefusesBadSpecs(t *testing.T) {
	path := add(t, `true`, Spec{}).Spec.Path
	check(t, os.WriteFile(path+"-crlf", []byte("#!/bin/sh\r\ntrue\r\n"), 0o700))
	check(t, os.WriteFile(path+"-bom", []byte("\ufeff#!/bin/sh\ntrue\n"), 0o700))
	check(t, os.WriteFile(path+"-bare", []byte("echo paid\n"), 0o700))
	for _, spec := range []Spec{
		{Path: path + "-bare"}, {Path: path, Schema: []byte(`null`)}, {Path: path, Schema: []byte(`{"payee":"water"}`)},
		{Path: path, Schema: []byte(`{"properties":{"amount":{"maximun":5}}}`)}, {Path: path, Schema: []byte(`{"properties":{"amount":{"Maximum":5}}}`)},
		{Path: path, Schema: []byte(`{"properties":{"amount":{"type":"float"}}}`)}, {Path: path, Schema: []byte(`{"$schema":"https://example.com/mine"}`)},
		{Path: path + "-crlf"}, {Path: path + "-bom"}, {Path: path, CostField: "amout", Schema: []byte(`{"properties":{"amount":{}}}`)},
		{Path: path + "x"}, {Path: t.TempDir()}, {Path: path, Env: []string{"A=b"}}, {Path: path, Deadline: -1}, {Path: path, Deadline: time.Hour},
		{Path: path, Schema: []byte(`{`)}, {Path: path, Schema: []byte(`{"type":"array"}`)}, {Path: path, Schema: []byte(`{"$ref":"#/$defs/none"}`)},
	} {
		if _, err := Accept(spec); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%+v gave %v", spec, err)
		}
	}
}

func TestSchemasAsToolsWriteThem(t *testing.T) {
	for _, draft := range []string{"http://json-schema.org/draft-04/schema#", "https://json-schema.org/draft-07/schema", "http://json-schema.org/schema#", draft2020 + "#"} {
		schema := `{"$schema":"` + draft + `","title":"Pay","x-note":1,"required":["to"],"properties":{"amount":{"maximum":5,"examples":[1]}}}`
		ops, err := add(t, `true`, Spec{Schema: []byte(schema)}).Operations()
		check(t, err)
		check(t, ops[0].Check([]byte(`{"to":"gas","amount":5}`)))
		for _, bad := range []string{`{"to":"gas","amount":6}`, `{"amount":5}`, `{"to":"gas","force":true}`} {
			if err := ops[0].Check([]byte(bad)); fault.KindOf(err) != fault.Invalid {
				t.Errorf("%s: %s gave %v", draft, bad, err)
			}
		}
	}
}

func TestACompiledProgramIsAccepted(t *testing.T) {
	_, err := Accept(Spec{Path: "/bin/sh"})
	check(t, err)
}

func TestACopyThatAKilledGateLeftIsErased(t *testing.T) {
	c := add(t, `true`, Spec{})
	left := filepath.Join(c.RunDir, copyPrefix+"1")
	check(t, os.Mkdir(left, 0o700))
	check(t, os.Chtimes(left, time.Time{}, time.Now().Add(-24*time.Hour)))
	_, err := do(t, c, `{}`) // which checks that nothing is left
	check(t, err)
}
