package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// interactive reports whether there is a person to ask.
func (s *session) interactive() bool { return isTerminal(s.stdin) && !s.passwordStdin }

func (s *session) forPerson() bool { return isTerminal(s.stdout) && !s.forceJSON }

func (s *session) printJSON(value any) error {
	encoder := json.NewEncoder(s.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// page is output for a person. Whatever goes into it stays text on a terminal.
type page struct{ w *tabwriter.Writer }

func (p *page) line(format string, args ...any) {
	fmt.Fprintln(p.w, hub.Visible(fmt.Sprintf(format, args...)))
}

// row prints cells in columns.
func (p *page) row(cells ...any) {
	words := make([]string, len(cells))
	for i, cell := range cells {
		words[i] = strings.Join(strings.Fields(fmt.Sprint(cell)), " ")
	}
	p.line("%s", strings.Join(words, "\t"))
}

func writePage(w io.Writer, write func(*page)) error {
	p := &page{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	write(p)
	return p.w.Flush()
}

// show prints an owner's answer: for a person on a terminal, and otherwise as JSON.
func (s *session) show(value any, forPerson func(*page)) error {
	if !s.forPerson() {
		return s.printJSON(value)
	}
	return writePage(s.stdout, forPerson)
}

// when writes a time in the owner's zone, and nothing for none.
func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04")
}

// prompt asks on stderr and reads one line.
func (s *session) prompt(question string) (string, error) {
	fmt.Fprint(s.stderr, question)
	if s.lines == nil {
		s.lines = bufio.NewReader(io.LimitReader(s.stdin, 1<<20))
		// PowerShell saves UTF-16, whose mark starts with a byte that UTF-8 never has.
		if first, err := s.lines.Peek(1); err == nil && first[0] >= 0xFE {
			s.lines = bufio.NewReader(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(s.lines))
		} else if err != nil {
			s.lines.Reset(strings.NewReader(""))
		}
	}
	line, err := s.lines.ReadString('\n')
	if errors.Is(err, io.EOF) && line == "" {
		return "", fault.Invalid.Errorf("the input ended where an answer was expected")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), "\r\n"), nil
}

// confirm asks a question whose empty answer is the given one.
func (s *session) confirm(question string, byDefault bool) (bool, error) {
	choices := " [y/N] "
	if byDefault {
		choices = " [Y/n] "
	}
	for {
		answer, err := s.prompt(question + choices)
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "":
			return byDefault && err == nil, err
		case "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
}

// readPassword reads a secret unseen from the terminal, or as a line of stdin.
func (s *session) readPassword(question string) (password string, err error) {
	if isTerminal(s.stdin) {
		password, err = s.readUnseen(question)
	} else {
		password, err = s.prompt("")
	}
	if password == "" && fault.KindOf(err) != fault.Internal {
		return "", fault.NeedPassword.Errorf("no password was given")
	}
	return password, err
}

func (s *session) readUnseen(question string) (string, error) {
	fd := int(s.stdin.(*os.File).Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// Ctrl-C would otherwise leave the terminal with its echo off.
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	defer close(interrupted)
	defer signal.Stop(interrupted)
	go func() {
		if _, ok := <-interrupted; ok {
			_ = term.Restore(fd, state)
			os.Exit(exitFailure)
		}
	}()
	fmt.Fprint(s.stderr, question)
	defer fmt.Fprintln(s.stderr)
	secret, err := term.ReadPassword(fd)
	return string(secret), err
}

// newPassword reads a password to be set, twice if it is typed unseen.
func (s *session) newPassword() (string, error) {
	for {
		password, err := s.readPassword("Choose the owner's password (8 characters or more): ")
		if err != nil || !isTerminal(s.stdin) {
			return password, err
		}
		if err := hub.CheckPassword(password); err != nil {
			fmt.Fprintln(s.stderr, "Not that one:", err)
			continue
		}
		if again, err := s.readPassword("Type it again: "); err != nil || again == password {
			return password, err
		}
		fmt.Fprintln(s.stderr, "The two differ.")
	}
}
