package testenv

import (
	"strings"
	"testing"
	"time"
)

// Check ends the test if there is an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Has fails the test for each part that text lacks.
func Has(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Lacks fails the test for each part that text has.
func Lacks(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// Soon reports whether a condition comes to hold, given time enough for a busy machine.
func Soon(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Eventually waits for a condition, and ends the test if it never holds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	if !Soon(holds) {
		tb.Fatalf("gave up waiting: %s", what)
	}
}

// Checks gives the fixture that embeds it the checks of one test.
type Checks struct{ TB testing.TB }

// OK is Check.
func (c Checks) OK(err error) {
	c.TB.Helper()
	Check(c.TB, err)
}

// Refused ends the test unless the error, in lower case, gives the reason.
func (c Checks) Refused(err error, because string) {
	c.TB.Helper()
	if err == nil || !strings.Contains(strings.ToLower(err.Error()), because) {
		c.TB.Fatalf("got %v, want a refusal saying %q", err, because)
	}
}

// Has is the function Has.
func (c Checks) Has(text string, parts ...string) {
	c.TB.Helper()
	Has(c.TB, text, parts...)
}

// Lacks is the function Lacks.
func (c Checks) Lacks(text string, parts ...string) {
	c.TB.Helper()
	Lacks(c.TB, text, parts...)
}
