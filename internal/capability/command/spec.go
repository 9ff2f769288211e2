package command

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	defaultDeadline = time.Minute
	// maxDeadline stays inside the gate's own limit on a running request.
	maxDeadline = 15 * time.Minute
)

// Spec is what the owner accepted. It holds no secret.
type Spec struct {
	Path    string
	SHA256  string
	Summary string
	// Schema is the payload's JSON Schema. With none, any object will do.
	Schema json.RawMessage
	// Env names the environment variables that hold secrets; see SecretName.
	Env []string
	// Deadline defaults to a minute.
	Deadline time.Duration
	// Money makes approval take a passkey or the password. CostField implies it.
	Money bool
	// CostField is the field, such as "amount" or "bill.total", that a standing
	// grant's money limit counts.
	CostField string
}

// SecretName is the name in the secret store of one of a command's variables.
func SecretName(command, variable string) string { return "capability/" + command + "/" + variable }

// Accept checks a spec, and pins its program as it is now.
func Accept(spec Spec) (Spec, error) {
	if spec.Deadline < 0 || spec.Deadline > maxDeadline {
		return Spec{}, fault.Invalid.Errorf("a deadline is more than nothing and at most %s", maxDeadline)
	}
	for _, name := range spec.Env {
		if name == "" || name[0] <= '9' || strings.Trim(strings.ToUpper(name), "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
			return Spec{}, fault.Invalid.Errorf("a secret's name must be like API_KEY: letters, digits and underscores")
		}
	}
	spec.Schema = bytes.TrimPrefix(spec.Schema, []byte("\ufeff"))
	if err := checkSchema(spec.Schema, spec.CostField); err != nil {
		return Spec{}, err
	}
	var err error
	if spec.Path, err = filepath.Abs(spec.Path); err == nil {
		spec.SHA256, err = digest(spec.Path, io.Discard)
	}
	if err == nil {
		err = checkFirstLine(spec.Path)
	}
	if err != nil {
		return Spec{}, fault.Invalid.Errorf("the program cannot be used: %w", err)
	}
	return spec, nil
}

// checkFirstLine refuses now a script that would otherwise fail only once approved.
func checkFirstLine(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()                               //nolint:errcheck // it was only read
	line, _ := bufio.NewReader(f).ReadSlice('\n') // whatever came is enough
	if runtime.GOOS != "windows" && !bytes.HasPrefix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte("#!")) && !bytes.ContainsRune(line, 0) && utf8.Valid(line) {
		return fault.Invalid.Errorf("the system cannot start a script that does not name its interpreter; begin %s with a line such as #!/bin/sh", path)
	}
	if bytes.HasPrefix(line, []byte("\ufeff#!")) || bytes.HasPrefix(line, []byte("#!")) && bytes.HasSuffix(line, []byte("\r\n")) {
		return fault.Invalid.Errorf("the system cannot start a script with a byte order mark or Windows line ends; save %s as plain UTF-8 with LF", path)
	}
	return nil
}

// digest hashes a program while copying it to w.
func digest(path string, w io.Writer) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || runtime.GOOS != "windows" && info.Mode()&0o111 == 0 {
		return "", fault.Invalid.Errorf("%s is not an executable file; a script needs chmod +x", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close() //nolint:errcheck // it was only read
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(hash, w), f)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// copyProgram fails unless what it wrote is what the owner accepted. Its error
// is for an agent, so it does not say where the program is.
func (c *Command) copyProgram(w io.Writer) error {
	sum, err := digest(c.Spec.Path, w)
	if err != nil {
		return fault.Unsupported.Errorf("the program behind %s is missing, or cannot be read and copied; the owner can check it with `whogoes capabilities add %[1]s`", c.Name)
	}
	if sum != c.Spec.SHA256 {
		return fault.Refused.Errorf("the program behind %s has changed since it was added; the owner must accept it again with `whogoes capabilities add %[1]s`", c.Name)
	}
	return nil
}
