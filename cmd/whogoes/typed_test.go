package main

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
)

func TestVariablesAndStdinAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	output := func(stdin string, env []string, args ...string) []byte {
		t.Helper()
		cmd := g.Command(args...)
		cmd.Env, cmd.Stdin = append(cmd.Env, env...), strings.NewReader(stdin)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%q with %q: %v\n%s", args, env, err, out)
		}
		return out
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(gatetest.Password + "\r\n")
		if err != nil {
			t.Fatal(err)
		}
		output(wide, nil, "resume", "--password-stdin")
	}
	output("", []string{"WHOGOES_HOME=~/state", "USERPROFILE=" + g.Dir}, "whoami")

	remote := []string{"WHOGOES_URL=" + strings.TrimPrefix(g.Serve(), "http://") + "\r", "WHOGOES_TOKEN=" + g.AddAgent("laptop") + "\r"}
	var asked gate.Asked
	if err := json.Unmarshal(output("", remote, "ask", "+12025550100"), &asked); err != nil {
		t.Fatal(err)
	}
	output("", remote, "requests", "show", asked.Request.URL)
}
