package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

// downloaded is an attachment with its bytes in base64, or with where they went.
type downloaded struct {
	gate.Attachment
	Data []byte `json:"data,omitempty"`
	Path string `json:"path,omitempty"`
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
		file := downloaded{Attachment: info, Path: out}
		switch out {
		case "-":
			_, err = io.Copy(s.stdout, body)
			return err
		case "":
			file.Data, err = io.ReadAll(io.LimitReader(body, gate.MaxUpload+1))
			if file.Size = int64(len(file.Data)); file.Size > gate.MaxUpload {
				return fault.TooLarge.Errorf("it is too large to print; save it with --out FILE")
			}
		default:
			file.Size, err = save(out, body)
		}
		if err != nil {
			return err
		}
		return s.printJSON(file)
	}, "attachment 5B0E7A52-0000-4000-8000-000000000001/1 --out photo.jpg")
	channelFlag(cmd, &q.Channel)
	cmd.Flags().StringVarP(&out, "out", "o", "", "save it as this new `file`, or with - write its bytes to stdout (default: base64 in the JSON)")
	return cmd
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
