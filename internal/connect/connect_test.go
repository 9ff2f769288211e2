package connect

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/whogoes/whogoes/integrations"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/testenv"
)

var check = testenv.Check

type files = map[string]string

// scratch makes a home folder that holds these files.
func scratch(tb testing.TB, content files) Setup {
	home := tb.TempDir()
	for path, text := range content {
		check(tb, os.MkdirAll(filepath.Dir(filepath.Join(home, path)), 0o700))
		check(tb, os.WriteFile(filepath.Join(home, path), []byte(text), 0o600))
	}
	return Setup{
		Program: `/opt/who "goes" & \co/whogoes`, State: "/home/ann/.whogoes", Folders: []string{"/home/ann/.whogoes", "/home/ann/Library/Messages"},
		Files: []string{"/data/chat.db"}, Home: home, Getenv: func(string) string { return "" },
	}
}

func contents(tb testing.TB, home string) files {
	all, root := files{}, os.DirFS(home)
	check(tb, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		raw, err := fs.ReadFile(root, path)
		all[path] = string(raw)
		return err
	}))
	return all
}

func connect(tb testing.TB, agent string, setup Setup) Result {
	tb.Helper()
	result, err := Connect(agent, setup)
	check(tb, err)
	return result
}

func (s Setup) removing() Setup {
	s.Remove = true
	return s
}

// at reads a value from a settings file.
func at(tb testing.TB, text string, path ...string) (value any) {
	tb.Helper()
	raw := []byte(strings.TrimPrefix(text, byteOrderMark))
	if standard, err := hujson.Standardize(raw); err == nil {
		check(tb, json.Unmarshal(standard, &value))
	} else {
		check(tb, toml.Unmarshal(raw, &value))
	}
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

const (
	claudeState    = ".claude.json"
	claudeSettings = ".claude/settings.json"
	codexConfig    = ".codex/config.toml"
	piServers      = ".pi/agent/mcp.json"
)

var jsonSamples = []string{
	"{}\n",
	`{"z":1,"a":12345678901234567890,"permissions":{"deny":["Read(.env)"]},"mcpServers":{"other":{"command":"x"}}}`,
	"{\n\t\"z\": \"\\u00e9\",\n\t\"permissions\": {\n\t\t\"allow\": [\"Bash(ls)\"]\n\t}\n}",
	"// Mine.\n{\n    \"mcpServers\": {\n        \"other\": {} // keep\n    },\n    /* also */ \"permissions\": {\"deny\": [\n      \"Read(.env)\", // why\n    ]},\n}\n",
	"{\"permissions\": {\"deny\": [ // none yet\n]}, \"z\": 1 // last\n}\n",
}

var tomlSamples = []string{
	"",
	"# Mine.\nmodel   =  'o3' # why\n\n[mcp_servers.other]\ncommand = \"x\"\n\n# The end.\n",
	"notes = \"\"\"\n[mcp_servers.whogoes]\ncommand = \"in a string\"\n\"\"\"\n[[skills.config]]\nlist = [\n  1, # one\n]\n",
	"default_permissions = \"mine\" # chosen\n\n[permissions.mine]\nextends = \":workspace\"\n",
	"[projects.\"/a b\"]\ntrust_level = \"trusted\"\n",
}

func TestConnectingAndRemovingKeepsEveryOtherByte(t *testing.T) {
	for agent, c := range map[string]struct {
		samples, paths, command []string
	}{
		"claude": {jsonSamples, []string{claudeState, claudeSettings}, []string{"mcpServers", name, "command"}},
		"pi":     {jsonSamples, []string{piServers}, []string{"mcpServers", name, "command"}},
		"codex":  {tomlSamples, []string{codexConfig}, []string{"mcp_servers", name, "command"}},
	} {
		for _, sample := range c.samples {
			for _, text := range []string{sample, byteOrderMark + strings.ReplaceAll(sample, "\n", "\r\n")} {
				before := files{}
				for _, path := range c.paths {
					before[path] = text
				}
				setup := scratch(t, before)
				connect(t, agent, setup)
				after := contents(t, setup.Home)[c.paths[0]]
				if got := at(t, after, c.command...); got != setup.Program {
					t.Errorf("%s runs %v in:\n%s", agent, got, after)
				}
				if strings.Contains(text, "\r\n") && strings.Count(after, "\n") != strings.Count(after, "\r\n") {
					t.Errorf("%s has mixed line endings: %q", agent, after)
				}
				if again := connect(t, agent, setup); len(again.Changed) > 0 {
					t.Errorf("connecting %s again changed %v", agent, again.Changed)
				}
				connect(t, agent, setup.removing())
				if got := contents(t, setup.Home); !maps.Equal(got, before) {
					t.Errorf("%s was\n%q\nand after removing is\n%q", agent, before, got)
				}
			}
		}
	}
}

func TestANewHomeGetsTidyFiles(t *testing.T) {
	setup := scratch(t, nil)
	setup.Program, setup.Folders, setup.Files = "/bin/whogoes", []string{"/a [b]", "/c"}, []string{"/d.db"}
	for _, agent := range Agents() {
		if got := connect(t, agent, setup.removing()); len(got.Changed) > 0 {
			t.Errorf("removing from an empty home changed %v", got.Changed)
		}
		connect(t, agent, setup)
	}
	server := func(first string) string {
		return "{\n  \"mcpServers\": {\n    \"whogoes\": {\n      " + first + `,
      "command": "/bin/whogoes",
      "args": ["mcp"],
      "env": {
        "WHOGOES_HOME": "/home/ann/.whogoes"
      }
    }
  }
}
`
	}
	want := files{
		claudeState: server(`"type": "stdio"`), piServers: server(`"exposure": "direct"`),
		claudeSettings: `{
  "permissions": {
    "deny": [
      "Read(//a \\[b\\]/**)",
      "Edit(//a \\[b\\]/**)",
      "Read(//c/**)",
      "Edit(//c/**)",
      "Read(//d.db)",
      "Edit(//d.db)"
    ]
  }
}
`,
		codexConfig: `default_permissions = "whogoes"
[mcp_servers.whogoes]
command = "/bin/whogoes"
args = ["mcp"]
env_vars = ["WHOGOES_URL","WHOGOES_TOKEN"]

[mcp_servers.whogoes.env]
WHOGOES_HOME = "/home/ann/.whogoes"

[permissions.whogoes]
extends = ":read-only"

[permissions.whogoes.filesystem]
"/c" = "deny"
"/d.db" = "deny"
`,
	}
	for _, folder := range []string{".claude", ".codex", ".pi/agent"} {
		want[folder+"/skills/whogoes/SKILL.md"] = integrations.Skill
	}
	got := contents(t, setup.Home)
	for path, text := range want {
		if got[path] != text {
			t.Errorf("%s is:\n%s", path, got[path])
		}
	}
	if len(got) != len(want) {
		t.Errorf("wrote %v", slices.Collect(maps.Keys(got)))
	}
}

func TestTheOwnersAdditionsToOurEntryStay(t *testing.T) {
	setup := scratch(t, files{
		piServers:   `{"mcpServers": {"whogoes": {"command": "/old", "exposure": "deferred", "env": {"WHOGOES_TOKEN": "t"}}}}`,
		codexConfig: "default_permissions = 'whogoes'\n[permissions.whogoes]\nextends = ':workspace'\n[mcp_servers.\"whogoes\"]\ncommand = '/old' # mine\nenv = { WHOGOES_TOKEN = 't' }",
	})
	connect(t, "pi", setup)
	connect(t, "codex", setup)
	got, env := contents(t, setup.Home), map[string]any{"WHOGOES_TOKEN": "t", "WHOGOES_HOME": setup.State}
	for i, c := range [][2]any{
		{at(t, got[piServers], "mcpServers", name, "command"), setup.Program},
		{at(t, got[piServers], "mcpServers", name, "exposure"), "deferred"},
		{at(t, got[piServers], "mcpServers", name, "env"), env},
		{at(t, got[codexConfig], "mcp_servers", name, "command"), setup.Program},
		{at(t, got[codexConfig], "mcp_servers", name, "env"), env},
		{at(t, got[codexConfig], "permissions", name, "extends"), ":workspace"},
		{strings.Contains(got[codexConfig], " # mine\n"), true},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("%d: got %v, want %v", i, c[0], c[1])
		}
	}
}

func TestAFileThatCannotBeUnderstoodStopsEverything(t *testing.T) {
	for _, c := range []struct{ agent, path, text, want string }{
		{"claude", claudeState, "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"claude", claudeState, `{"mcpServers": []}`, "mcpServers is not an object"},
		{"claude", claudeSettings, `{"permissions": {"deny": "all"}}`, "permissions.deny is not a list"},
		{"claude", claudeSettings, `[]`, "not a JSON object"},
		{"pi", piServers, `{"mcpServers": {"whogoes": {"url": "http://localhost/mcp"}}}`, "has a url"},
		{"pi", piServers, "\xff\xfe{\x00}\x00", "line 1"},
		{"codex", codexConfig, "a = 1\nb = \n", "line 2"},
		{"codex", codexConfig, "mcp_servers = { other = { command = 'x' } }\n", "[table] header"},
	} {
		before := files{c.path: c.text}
		setup := scratch(t, before)
		_, err := Connect(c.agent, setup)
		if fault.KindOf(err) != fault.Config || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), filepath.Base(c.path)) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
		if got := contents(t, setup.Home); !maps.Equal(got, before) {
			t.Errorf("%q: wrote %q", c.text, got)
		}
	}
}

func TestItSaysWhereThereAreNoDenyRules(t *testing.T) {
	for _, c := range [][3]string{
		{"pi", "", "Pi has no deny rules"},
		{"codex", `sandbox_mode = "workspace-write"`, "No deny rules were added"},
		{"codex", `default_permissions = ":danger-full-access"`, "No deny rules were added"},
	} {
		setup := scratch(t, files{codexConfig: c[1]})
		result := connect(t, c[0], setup)
		if len(result.Denied) > 0 || !strings.Contains(result.Notes[0], c[2]) || at(t, contents(t, setup.Home)[codexConfig], "permissions") != nil {
			t.Errorf("%s with %q: %+v", c[0], c[1], result)
		}
	}
}

func TestTheAgentsOwnVariablesMoveTheFiles(t *testing.T) {
	setup := scratch(t, nil)
	setup.Getenv = func(variable string) string {
		return files{"CLAUDE_CONFIG_DIR": filepath.Join(setup.Home, "a"), "CODEX_HOME": filepath.Join(setup.Home, "b"), "PI_CODING_AGENT_DIR": "~/c"}[variable]
	}
	for _, agent := range Agents() {
		connect(t, agent, setup)
	}
	const skill = "/skills/whogoes/SKILL.md"
	want := []string{"a/.claude.json", "a/settings.json", "a" + skill, "b/config.toml", "b" + skill, "c/mcp.json", "c" + skill}
	if got := slices.Sorted(maps.Keys(contents(t, setup.Home))); !slices.Equal(got, want) {
		t.Errorf("wrote %v", got)
	}
}

func TestALinkedFileStaysLinkedAndKeepsItsMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links take a privilege, and files have no modes")
	}
	setup := scratch(t, files{"dotfiles/claude.json": "{}"})
	target := filepath.Join(setup.Home, "dotfiles/claude.json")
	check(t, os.Chmod(target, 0o640))
	check(t, os.Symlink(target, filepath.Join(setup.Home, claudeState)))
	connect(t, "claude", setup)
	info, err := os.Stat(target)
	check(t, err)
	if info.Mode().Perm() != 0o640 || at(t, contents(t, setup.Home)["dotfiles/claude.json"], "mcpServers", name) == nil {
		t.Errorf("the link's target has mode %v and %d bytes", info.Mode(), info.Size())
	}
}

// FuzzJSON checks that an edit either fails, or adds its value and no other, and can be undone.
func FuzzJSON(f *testing.F) {
	for _, sample := range jsonSamples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc := &jsonFile{text: text}
		if doc.splice(0, 0, ""); doc.err != nil || doc.root.Value.Kind() != '{' || doc.has("new") {
			return
		}
		meaning := func() string {
			v := doc.root.Clone()
			v.Minimize()
			return v.String()
		}
		before := meaning()
		doc.include("rule", "new", "list")
		check(t, doc.err)
		want := before[:len(before)-1] + `,"new":{"list":["rule"]}}`
		if before == "{}" {
			want = `{"new":{"list":["rule"]}}`
		}
		if meaning() != want {
			t.Fatalf("%q became %q", text, doc.text)
		}
		doc.exclude("rule", "new", "list")
		check(t, doc.err)
		if meaning() != before {
			t.Fatalf("%q came back as %q", text, doc.text)
		}
	})
}

// FuzzTOML checks the same.
func FuzzTOML(f *testing.F) {
	for _, sample := range tomlSamples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc := &tomlFile{text: text}
		if doc.parse() != nil || doc.get("new") != nil || doc.get("top") != nil {
			return
		}
		meaning := func() string {
			raw, err := toml.Marshal(doc.values)
			check(t, err)
			return string(raw)
		}
		before := meaning()
		doc.set("x", "new", "a b")
		doc.set("y", "top")
		doc.set("z", "top")
		if check(t, doc.err); doc.get("new", "a b") != "x" || doc.get("top") != "z" {
			t.Fatalf("%q became %q", text, doc.text)
		}
		doc.removeKey("top")
		doc.removeTable("new")
		if check(t, doc.err); meaning() != before {
			t.Fatalf("%q came back as %q", text, doc.text)
		}
	})
}
