// Package spool holds a stream in memory at the cost of its own size.
// io.ReadAll and bytes.Buffer copy as they grow, and cost two or three times that.
package spool

import (
	"bytes"
	"io"
	"net"
)

type pieces net.Buffers

func (p *pieces) Write(b []byte) (int, error) {
	*p = append(*p, bytes.Clone(b))
	return len(b), nil
}

// Read takes all of r, and returns a reader of the same bytes.
func Read(r io.Reader) (held io.Reader, size int64, err error) {
	var all pieces
	size, err = io.Copy(&all, r)
	return (*net.Buffers)(&all), size, err
}
