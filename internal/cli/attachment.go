package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/spool"
)

// downloaded is an attachment, with where its bytes went.
type downloaded struct {
	gate.Attachment
	Path string `json:"path"`
}

func (s *session) attachment() *cobra.Command {
	var q gate.AttachmentQuery
	var out string
	cmd := s.command("attachment ID", "Get a readable message's attachment", one("an attachment's id"), func(ctx context.Context, args []string) error {
		client, err := s.agentClient(ctx)
		if err != nil {
			return err
		}
		q.ID = args[0]
		info, body, err := client.Download(ctx, q)
		if err != nil {
			return err
		}
		defer body.Close()
		switch out {
		case "-":
			_, err = io.Copy(s.stdout, body)
			return err
		case "":
			return s.printAttachment(info, body)
		}
		if info.Size, err = save(out, body); err != nil {
			return err
		}
		return s.printJSON(downloaded{info, out})
	}, "attachment 5B0E7A52-0000-4000-8000-000000000001/1 --out photo.jpg")
	channelFlag(cmd, &q.Channel)
	cmd.Flags().StringVarP(&out, "out", "o", "", "save it as this new `file`, or with - write its bytes to stdout (default: base64 in the JSON)")
	return cmd
}

// printAttachment adds the bytes to the JSON as "data". It writes the base64
// itself, since the encoder would hold it three times over.
func (s *session) printAttachment(info gate.Attachment, body io.Reader) error {
	data, size, err := spool.Read(io.LimitReader(body, gate.MaxUpload+1))
	if err != nil {
		return err
	}
	if info.Size = size; size > gate.MaxUpload {
		return fault.TooLarge.Errorf("it is too large to print; save it with --out FILE")
	}
	fields, err := json.MarshalIndent(info, "", "  ")
	if err != nil {
		return err
	}
	w := bufio.NewWriter(s.stdout)
	fmt.Fprintf(w, "%s,\n  \"data\": \"", bytes.TrimSuffix(fields, []byte("\n}")))
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	_, err = io.Copy(encoder, data)
	err = cmp.Or(err, encoder.Close())
	fmt.Fprint(w, "\"\n}\n")
	return cmp.Or(err, w.Flush())
}

// save never overwrites, and leaves no half file behind.
func save(path string, body io.Reader) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, fault.Invalid.Errorf("%w; give a new file's name", err)
	}
	size, err := io.Copy(file, body)
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, errors.Join(err, os.Remove(path))
	}
	return size, nil
}
