package imessage

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// piece is one thing to hand to Messages: a text or a file, in a private folder
// of its own. A text goes by file too, since arguments show in `ps`.
type piece struct {
	text         string // empty for a file
	folder, path string
	needed       bool // Messages may still read the file, or shows it from here
}

// stage returns what it has made, also with an error.
func (c *Channel) stage(scratch string, texts []string, files []channel.File) ([]*piece, error) {
	var pieces []*piece
	add := func(parent, name, text string, content io.Reader) error {
		folder, err := os.MkdirTemp(parent, "whogoes-")
		if err != nil {
			return err
		}
		if folder, err = filepath.Abs(folder); err != nil {
			return err
		}
		p := &piece{text: text, folder: folder, path: filepath.Join(folder, name)}
		pieces = append(pieces, p)
		f, err := os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, content)
		return errors.Join(err, f.Close())
	}
	for _, text := range texts {
		if err := add(scratch, "text", text, strings.NewReader(text)); err != nil {
			return pieces, stagingFailed(err)
		}
	}
	// Messages is sandboxed, and fails silently on a file outside its own folder.
	parent := filepath.Join(filepath.Dir(c.opts.DB), "Attachments", "whogoes")
	for _, file := range files {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return pieces, stagingFailed(err)
		}
		source, err := os.Open(file.Path)
		if err != nil {
			return pieces, stagingFailed(err)
		}
		sum := sha256.New()
		if err := errors.Join(add(parent, file.Name, "", io.TeeReader(source, sum)), source.Close()); err != nil {
			return pieces, stagingFailed(err)
		}
		if file.SHA256 != "" && !strings.EqualFold(file.SHA256, hex.EncodeToString(sum.Sum(nil))) {
			return pieces, fault.Conflict.Errorf("a file has changed since it was handed in, so nothing was sent; send it again")
		}
	}
	return pieces, nil
}

func stagingFailed(err error) error {
	return fault.Upstream.Errorf("cannot put the message where Messages can read it (%w), so nothing was sent; check the free space and Full Disk Access with `whogoes doctor`", withoutPath(err))
}

// withoutPath keeps a file's name, which is part of the message, out of an error.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

func discard(pieces []*piece) (err error) {
	for _, p := range pieces {
		if !p.needed {
			err = errors.Join(err, withoutPath(os.RemoveAll(p.folder)))
		}
	}
	return err
}
