package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/terminal"
)

const (
	maxFileName = 60
	convertTime = 30 * time.Second
)

// File is a message's attachment, where the agent can open it.
type File struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	Path string `json:"path,omitempty"`
	// Error says why there is no Path, or why the file is not in a better form.
	Error string `json:"error,omitempty"`
}

func (l *Link) fetch(ctx context.Context, client *api.Client, attachments []gate.Attachment) (files []File) {
	for _, a := range attachments {
		file := File{Name: a.Name, Type: a.Type}
		path, err := l.download(ctx, client, a)
		if err == nil {
			if file.Path = path; isHEIC(a) {
				err = l.convert(ctx, &file)
			}
		}
		if err != nil {
			file.Error = err.Error()
		}
		files = append(files, file)
	}
	return files
}

func (l *Link) download(ctx context.Context, client *api.Client, a gate.Attachment) (_ string, err error) {
	if a.Size > gate.MaxUpload {
		return "", gate.ErrUploadTooLarge
	}
	if l.folder == "" {
		if l.folder, err = os.MkdirTemp("", "whogoes-terminal-"); err != nil {
			return "", err
		}
	}
	body, err := client.TerminalFile(ctx, terminal.Receipt{Session: l.hello.Session, ID: a.ID})
	if err != nil {
		return "", err
	}
	defer body.Close()
	file, err := os.CreateTemp(l.folder, "*-"+plainName(a.Name))
	if err != nil {
		return "", err
	}
	size, err := io.Copy(file, io.LimitReader(body, gate.MaxUpload+1))
	if size > gate.MaxUpload {
		err = gate.ErrUploadTooLarge
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// plainName keeps the end of a sender's name for a file, in characters that are safe in a path and in a shell.
func plainName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.') {
			return r
		}
		return '_'
	}, name)
	return plain[max(0, len(plain)-maxFileName):]
}

func isHEIC(a gate.Attachment) bool {
	return strings.HasPrefix(a.Type, "image/hei") || slices.Contains([]string{".heic", ".heif"}, strings.ToLower(filepath.Ext(a.Name)))
}

// convert makes a JPEG of an iPhone's picture, which no model's API takes as it is.
func (l *Link) convert(ctx context.Context, file *File) error {
	if l.Sips == "" {
		return errors.New("it is a HEIC picture, which only macOS converts")
	}
	ctx, cancel := context.WithTimeout(ctx, convertTime)
	defer cancel()
	jpeg := file.Path + ".jpg"
	err := exec.CommandContext(ctx, l.Sips, "-s", "format", "jpeg", file.Path, "--out", jpeg).Run()
	if err == nil {
		_, err = os.Stat(jpeg) // sips can fail and exit 0
	}
	if err != nil {
		return fmt.Errorf("it is a HEIC picture, which sips could not convert: %w", err)
	}
	file.Path, file.Type = jpeg, "image/jpeg"
	return nil
}

// prompt puts our own words first, so that no text can pass for them or for a slash command.
func prompt(e terminal.Event, files []File) string {
	m, who := e.Message, string(e.Message.Sender)
	if m.FromMe {
		who = "the owner"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "iMessage from %s, sent %s. They cannot see this terminal: answer with imessage_reply, chat_id %q.\n", who, m.Date, m.Chat)
	for i, file := range files {
		fmt.Fprintf(&b, "Attached: %s", cmp.Or(file.Path, plainName(file.Name)))
		if file.Error != "" {
			fmt.Fprintf(&b, " (%s)", file.Error)
		}
		if said := m.Attachments[i].Transcript; said != "" {
			fmt.Fprintf(&b, ", which says %q", said)
		}
		b.WriteString("\n")
	}
	return strings.TrimSpace(b.String() + "\n" + m.Text)
}
