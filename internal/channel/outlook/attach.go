package outlook

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"slices"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/provider"
)

type file struct {
	name, mediaType string
	encoded         []byte
}

// detach splits a message from mail.Compose, whose first part is its text and
// whose others are files in base64.
func detach(raw []byte) (rest []byte, files []file, err error) {
	h, err := mail.ReadHeader(bufio.NewReader(bytes.NewReader(raw)))
	if err != nil {
		return nil, nil, err
	}
	kind, params, err := mime.ParseMediaType(h.Get("Content-Type"))
	if err != nil || kind != "multipart/mixed" {
		return raw, nil, err
	}
	delimiter := []byte("\r\n--" + params["boundary"])
	parts := bytes.Split(raw, delimiter)
	for _, part := range parts[2 : len(parts)-1] {
		top, encoded, _ := bytes.Cut(part[len("\r\n"):], []byte("\r\n\r\n"))
		if h, err = mail.ReadHeader(bufio.NewReader(bytes.NewReader(top))); err != nil {
			return nil, nil, err
		}
		if _, params, err = mime.ParseMediaType(h.Get("Content-Disposition")); err != nil {
			return nil, nil, err
		}
		files = append(files, file{params["filename"], h.Get("Content-Type"), encoded})
	}
	return bytes.Join([][]byte{parts[0], parts[1], parts[len(parts)-1]}, delimiter), files, nil
}

// attach adds a file to a draft. Graph takes a small one only at once, and a big one only in ranges.
func (c *Channel) attach(ctx context.Context, id string, f file) error {
	data, err := base64.StdEncoding.AppendDecode(nil, f.encoded)
	switch {
	case err != nil:
	case len(data) < maxAtOnce:
		err = c.graph.call(ctx, provider.Request{Method: http.MethodPost, Path: messagePath(id) + "/attachments", Timeout: bigTimeout, JSON: map[string]any{
			"@odata.type": "#microsoft.graph.fileAttachment", "name": f.name, "contentType": f.mediaType, "contentBytes": data,
		}}, nil)
	default:
		err = c.upload(ctx, id, f, data)
	}
	if fault.KindOf(err) == fault.Uncertain {
		// The draft is discarded, which settles it.
		return fault.Upstream.Errorf("Outlook did not confirm that it got a file; try again")
	}
	return err
}

func (c *Channel) upload(ctx context.Context, id string, f file, data []byte) error {
	var session struct{ UploadURL string }
	if err := c.graph.call(ctx, provider.Request{
		Method: http.MethodPost, Path: messagePath(id) + "/attachments/createUploadSession", Repeatable: true,
		JSON: map[string]any{"AttachmentItem": map[string]any{"attachmentType": "file", "name": f.name, "contentType": f.mediaType, "size": len(data)}},
	}, &session); err != nil {
		return err
	}
	start := 0
	for chunk := range slices.Chunk(data, maxAtOnce) {
		if _, err := c.graph.client.Do(ctx, provider.Request{
			Method: http.MethodPut, Path: session.UploadURL, Anonymous: true, Body: chunk, Timeout: bigTimeout,
			Header: http.Header{
				"Content-Type":  {"application/octet-stream"},
				"Content-Range": {fmt.Sprintf("bytes %d-%d/%d", start, start+len(chunk)-1, len(data))},
			},
		}); err != nil {
			return err
		}
		start += len(chunk)
	}
	return nil
}
