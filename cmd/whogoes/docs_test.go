package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/cli"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/testenv"
)

// pages returns the text of the project's files that match patterns, by path.
func pages(t *testing.T, patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(testenv.Root(t), pattern))
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(text)
		}
	}
	return texts
}

// shellLines returns the commands in a page's sh blocks, without their comments.
func shellLines(page string) (lines []string) {
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
			line, _, _ = strings.Cut(line, " # ")
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestTheReadmesCommandsRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("it compiles whogoes, and on a Mac init would install a real service")
	}
	home, root := t.TempDir(), testenv.Root(t)
	messages := filepath.Join(home, "Library", "Messages")
	if err := os.MkdirAll(messages, 0o700); err != nil {
		t.Fatal(err)
	}
	db, err := sim.Create(filepath.Join(messages, "chat.db"))
	if err != nil {
		t.Fatal(err)
	}
	db.Add(sim.Message{From: "+12025550100", Text: "Lunch?"})
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	// These stand in for the person at the keyboard.
	unattended := map[string]string{"demo": "--once", "init": "--password-stdin", "allow": "--password-stdin"}
	var printed []string
	for _, line := range shellLines(pages(t, "README.md")[filepath.Join(root, "README.md")]) {
		if line == "go test ./..." {
			continue // this is it
		}
		args := strings.Fields(line)
		for _, arg := range args {
			if flag, ok := unattended[arg]; ok {
				args = append(args, flag)
			}
		}
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "GOBIN="+home)
		if args[0] == "whogoes" {
			cmd = exec.Command(filepath.Join(home, "whogoes"), args[1:]...)
			cmd.Env = []string{"HOME=" + home, "WHOGOES_KEYRING=off"}
		}
		cmd.Dir, cmd.Stdin = root, strings.NewReader(gatetest.Password)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		printed = append(printed, string(out))
	}
	last := len(printed) - 1
	output{t, printed[0]}.has("Sender not approved", "kitchen tap")
	output{t, strings.Join(printed[1:last], "")}.has("+12025550100").lacks("Lunch?")
	output{t, printed[last]}.has("Lunch?")
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	words, tried := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`), 0
	for path, page := range pages(t, "*.md", "docs/*.md") {
		for _, line := range shellLines(page) {
			args := words.FindAllString(line, -1)
			if !strings.HasPrefix(line, "whogoes ") {
				continue
			}
			tried++
			// With --help the line is parsed, and nothing is run.
			var out bytes.Buffer
			if code := cli.Main(append(args[1:], "--help"), nil, &out, io.Discard); code != 0 || !strings.Contains(out.String(), "Usage:\n  whogoes "+args[1]) {
				t.Errorf("%s: %s: exit %d: %s", filepath.Base(path), line, code, &out)
			}
		}
	}
	if tried < 40 {
		t.Errorf("found only %d commands", tried)
	}
	for _, reference := range pages(t, "docs/commands.md") {
		for _, cmd := range cli.Commands().Commands() {
			if cmd.IsAvailableCommand() && !regexp.MustCompile("`"+cmd.Name()+"[` ]").MatchString(reference) {
				t.Errorf("commands.md leaves out %s", cmd.Name())
			}
		}
	}
}

func TestTheManualsLinksAndTestNamesLeadSomewhere(t *testing.T) {
	manual := pages(t, "*.md", "docs/*.md")
	var tests strings.Builder
	for _, source := range pages(t, "internal/*/*_test.go") {
		tests.WriteString(source)
	}
	anchors := strings.NewReplacer(" ", "-", "(", "", ")", "", "'", "", "`", "", ",", "", ":", "")
	for path, page := range manual {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !strings.Contains(anchors.Replace(strings.ToLower(manual[target])), "#-"+link[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), link[0])
			}
		}
		for _, name := range regexp.MustCompile("`(Test[A-Z]\\w+)`").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(tests.String(), "func "+name[1]+"(") {
				t.Errorf("%s names %s, which does not exist", filepath.Base(path), name[1])
			}
		}
	}
}
