package main

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/blakesmith/ar"
)

const control = `Package: whogoes
Version: %s
Architecture: %s
Maintainer: The whogoes authors
Installed-Size: %d
Recommends: ca-certificates
Section: comm
Priority: optional
Description: gate between your messages and accounts and your AI agents
 An agent learns who wrote, reads what only from people you allowed, and
 does anything risky only after your tap.
`

// debian makes a package as deb(5) describes it. It starts no service: each user runs `whogoes start`.
func (p program) debian(contents tree) ([]byte, error) {
	files, size := tree{}, 0
	for name, data := range contents {
		files[strings.Replace(name, "zsh/site-functions", "zsh/vendor-completions", 1)] = data
		size += len(data)
	}
	// To dpkg it is "~" that sorts a pre-release first.
	described := tree{"control": fmt.Appendf(nil, control, strings.ReplaceAll(p.version, "-", "~"), p.arch, size/1024)}
	head, noHead := described.tarball(p.committed)
	data, noData := files.under("usr").tarball(p.committed)

	var out bytes.Buffer
	archive := ar.NewWriter(&out)
	add := func(name string, data []byte) error {
		if err := archive.WriteHeader(&ar.Header{Name: name, ModTime: p.committed, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	err := errors.Join(noHead, noData, archive.WriteGlobalHeader(),
		add("debian-binary", []byte("2.0\n")), add("control.tar.gz", head), add("data.tar.gz", data))
	return out.Bytes(), err
}
