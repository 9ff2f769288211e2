package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/proc"
)

const copyPrefix = "run-"

// Result is what a program that succeeded had to say.
type Result struct {
	// Output is its stdout: as JSON if it is JSON, otherwise as text.
	Output    any    `json:"output"`
	Stderr    string `json:"stderr,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

func (c *Command) run(ctx context.Context, payload json.RawMessage) (any, error) {
	var p planned
	if err := json.Unmarshal(payload, &p); err != nil || p.SHA256 != c.Spec.SHA256 {
		return nil, fault.Conflict.Errorf("the program behind %s was replaced after this request was made; ask again", c.Name)
	}
	secrets, err := c.secrets()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.RunDir, 0o700); err != nil {
		return nil, fault.Config.Errorf("preparing to run %s: %w", c.Name, err)
	}
	c.sweep()
	dir, err := os.MkdirTemp(c.RunDir, copyPrefix)
	if err != nil {
		return nil, fault.Config.Errorf("preparing to run %s: %w", c.Name, err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a leftover copy must not turn success into failure
	program, err := c.stage(dir)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Spec.Deadline, defaultDeadline))
	defer cancel()
	stdout, stderr := newOutput(maxStdout, secrets), newOutput(maxStderr, secrets)
	exit, err := proc.Run(ctx, proc.Command{
		Path: program, Dir: filepath.Dir(c.Spec.Path), Env: environment(secrets),
		Stdin: strings.NewReader(string(p.Input) + "\n"), Stdout: stdout, Stderr: stderr,
		// Its request becomes unknown if the gate dies. What the owner then finds must not change later.
		Tethered: true,
	})
	switch {
	case errors.Is(err, proc.ErrNotStarted):
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return nil, fault.Upstream.Errorf("%s did not start (%w); a script needs a #! line that names an installed interpreter, and Unix line ends", c.Name, err)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fault.Uncertain.Errorf("%s was killed at its deadline and may have done its work; check before asking again", c.Name)
	case err != nil || exit.Code < 0:
		return nil, fault.Uncertain.Errorf("%s was killed and may have done its work; check before asking again", c.Name)
	case exit.Code != 0:
		said := cmp.Or(stderr.text(), "it gave no reason on stderr")
		if stderr.truncated() {
			said += " [cut short]"
		}
		return nil, fault.Upstream.Errorf("%s failed with exit code %d: %s", c.Name, exit.Code, said)
	}
	text := stdout.text()
	result := Result{Output: text, Stderr: stderr.text(), Truncated: stdout.truncated() || stderr.truncated() || exit.OutputCut}
	if !stdout.truncated() && json.Valid([]byte(text)) {
		result.Output = json.RawMessage(text)
	}
	return result, nil
}

// sweep erases the copies that a killed gate left. What it cannot erase waits for the next run.
func (c *Command) sweep() {
	dirs, _ := os.ReadDir(c.RunDir)
	for _, dir := range dirs {
		if info, err := dir.Info(); err == nil && strings.HasPrefix(dir.Name(), copyPrefix) && time.Since(info.ModTime()) > 2*maxDeadline {
			_ = os.RemoveAll(filepath.Join(c.RunDir, dir.Name()))
		}
	}
}

// stage copies the program into dir. It keeps its name, which can matter to it.
func (c *Command) stage(dir string) (string, error) {
	path, err := filepath.Abs(filepath.Join(dir, filepath.Base(c.Spec.Path)))
	if err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return "", fault.Config.Errorf("preparing to run %s: %w", c.Name, err)
	}
	return path, errors.Join(c.copyProgram(f), f.Close())
}

func (c *Command) secrets() (map[string]string, error) {
	values := map[string]string{}
	for _, name := range c.Spec.Env {
		value, err := c.Secrets.Get(SecretName(c.Name, name))
		if err != nil {
			return nil, fault.Unsupported.Errorf("%s lacks its secret (%w); the owner must add it again", c.Name, err)
		}
		values[name] = value
	}
	return values, nil
}

// environment has a fixed PATH, so that whoever started the gate does not pick
// the program's interpreter.
func environment(secrets map[string]string) []string {
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"}
	switch runtime.GOOS {
	case "darwin":
		env = []string{"PATH=/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin", "LANG=en_US.UTF-8"}
	case "windows":
		root := os.Getenv("SystemRoot")
		env = []string{"PATH=" + filepath.Join(root, "System32"), "SystemRoot=" + root, "TEMP=" + os.TempDir()}
	}
	if home, err := os.UserHomeDir(); err == nil {
		env = append(env, "HOME="+home)
	}
	for name, value := range secrets {
		env = append(env, name+"="+value)
	}
	return env
}
