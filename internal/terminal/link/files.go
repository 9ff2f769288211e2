package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/heic"
	"github.com/whogoes/whogoes/internal/scratch"
	"github.com/whogoes/whogoes/internal/terminal"
)

const maxFileName = 60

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
			if file.Path = path; heic.Is(a.Name, a.Type) {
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
	if l.folder == nil {
		if l.folder, err = scratch.New(); err != nil {
			return "", err
		}
	}
	body, err := client.TerminalFile(ctx, terminal.Receipt{Session: l.hello.Session, ID: a.ID})
	if err != nil {
		return "", err
	}
	defer body.Close()
	file, err := os.CreateTemp(l.folder.Path, "*-"+plainName(a.Name))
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

func (l *Link) convert(ctx context.Context, file *File) error {
	jpeg, err := heic.Convert(ctx, l.Sips, file.Path)
	if err == nil {
		file.Path, file.Type = jpeg, "image/jpeg"
	}
	return err
}

// prompt puts our own words first, so that no text can pass for them or for a slash command.
// A guest's text is quoted, so that it cannot go on as a message from the owner.
func prompt(e terminal.Event, files []File) string {
	m := e.Message
	who, text := "the owner", m.Text
	if !m.FromMe {
		who, text = string(m.Sender), fmt.Sprintf("They wrote: %q", m.Text)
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
	return strings.TrimSpace(b.String() + "\n" + text)
}
