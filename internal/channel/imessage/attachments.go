package imessage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
	"github.com/whogoes/whogoes/internal/fault"
)

// addFiles lists each body's attachments in the order of their places in its
// text, without the images that belong to a preview.
func (db *database) addFiles(ctx context.Context, bodies []*body) error {
	if len(bodies) == 0 {
		return nil
	}
	ids := make([]int64, len(bodies))
	for i, b := range bodies {
		ids[i] = b.row.id
	}
	type placed struct {
		channel.Attachment
		path string
		run  int
	}
	files := make([][]placed, len(bodies))
	var i int64
	var f placed
	var guid string
	var info []byte
	err := db.each(ctx, `SELECT list.key, a.guid, ifnull(a.filename, ''), ifnull(a.transfer_name, ''), ifnull(a.mime_type, ''),
		CAST(ifnull(a.total_bytes, 0) AS INTEGER), iif(instr(a.user_info, CAST('audio-transcription' AS BLOB)), a.user_info, NULL)
		FROM json_each(?) list CROSS JOIN message_attachment_join j ON j.message_id = list.value CROSS JOIN attachment a ON a.ROWID = j.attachment_id
		WHERE +a.hide_attachment IS NOT 1 AND ifnull(a.transfer_name, '') NOT GLOB '*.pluginPayloadAttachment'`,
		[]any{jsonList(ids)}, []any{&i, &guid, &f.path, &f.Name, &f.Type, &f.Size, &info}, func() bool {
			b := bodies[i]
			f.Transcript = readTranscript(info)
			if f.run = slices.IndexFunc(b.runs, func(run typedstream.Run) bool { return run.File == guid }); f.run >= 0 {
				f.Transcript = cmp.Or(b.runs[f.run].Transcript, f.Transcript)
			} else if b.Unsent {
				return true // it was in the part that was taken back
			} else {
				f.run = len(b.runs)
			}
			files[i] = append(files[i], f)
			return true
		})
	for i, b := range bodies {
		slices.SortStableFunc(files[i], func(x, y placed) int { return x.run - y.run })
		for _, f := range files[i] {
			b.Attachments, b.files = append(b.Attachments, f.Attachment), append(b.files, f.path)
		}
	}
	return err
}

// Attachment opens a file of a message.
func (c *Channel) Attachment(ctx context.Context, e channel.Envelope, index int) (channel.Attachment, io.ReadCloser, error) {
	m, err := use(ctx, c, func(db *database) (*body, error) {
		head, err := db.rowOf(ctx, e)
		if err != nil {
			return nil, err
		}
		messages, err := db.assemble(ctx, []*row{head})
		if err != nil {
			return nil, err
		}
		return messages[0], nil
	})
	if err != nil {
		return channel.Attachment{}, nil, err
	}
	if index < 0 || index >= len(m.files) {
		return channel.Attachment{}, nil, fault.NotFound.Errorf("that message has no such attachment; `whogoes read` shows the ids")
	}
	// The errors name no path, because its last element is the sender's words.
	f, size, err := c.openFile(m.files[index])
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return channel.Attachment{}, nil, fault.NotFound.Errorf("that attachment is not on this Mac; open its conversation in Messages to download it")
	case errors.Is(err, fs.ErrPermission):
		return channel.Attachment{}, nil, Options{DB: filepath.Dir(c.opts.DB)}.explain(fs.ErrPermission)
	case err != nil:
		return channel.Attachment{}, nil, fault.Refused.Errorf("that attachment is not a plain file inside the Messages folder; open it in Messages")
	}
	about := m.Attachments[index]
	about.Size = size
	return about, f, nil
}

var errOutside = errors.New("outside the Messages folder")

// openFile opens a path from the database, inside the database's own folder or ~/Library/Messages.
func (c *Channel) openFile(path string) (f *os.File, size int64, err error) {
	if path == "" {
		return nil, 0, fs.ErrNotExist
	}
	beside, err := filepath.Abs(filepath.Dir(c.opts.DB))
	if err != nil {
		return nil, 0, err
	}
	err = errOutside
	for _, folder := range []string{beside, expandHome(messagesFolder)} {
		name, ok := strings.CutPrefix(path, messagesFolder)
		if !ok {
			name, ok = strings.CutPrefix(expandHome(path), folder+string(filepath.Separator))
		}
		if !ok {
			continue
		}
		if f, size, err = openInside(folder, name, filepath.Base(c.opts.DB)); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return f, size, err
}

func openInside(folder, name, dbName string) (*os.File, int64, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, 0, err
	}
	defer root.Close() //nolint:errcheck // it was only read
	info, err := root.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errOutside
	}
	// The database is in this folder too, and holds everybody's words.
	for _, private := range []string{dbName, "chat.db"} {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			if other, err := root.Stat(private + suffix); err == nil && os.SameFile(info, other) {
				return nil, 0, errOutside
			}
		}
	}
	f, err := root.Open(name)
	return f, info.Size(), err
}
