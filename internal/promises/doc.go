// Package promises holds the named test of each promise in docs/security.md, run
// against the whole product. It has no code of its own.
package promises
