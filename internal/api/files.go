package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

// longestCall bounds a file's transfer, and a call that waits for a provider.
const longestCall = 30 * time.Minute

var download = Route{
	Method: http.MethodGet, Path: "/attachment", Summary: "Download a readable message's attachment", In: reflect.TypeFor[gate.AttachmentQuery](),
	serve: func(s *Server, w http.ResponseWriter, r *http.Request, who identity) error {
		var q gate.AttachmentQuery
		if err := Decode(w, r, MaxBody, &q); err != nil {
			return err
		}
		file, body, err := s.Gate.Attachment(r.Context(), who.caller, q)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name, "type": file.Type}))
		writeFile(w, body)
		return nil
	},
}

func writeFile(w http.ResponseWriter, body io.ReadCloser) {
	defer body.Close()
	deadline(http.NewResponseController(w).SetWriteDeadline, longestCall)
	// This origin also serves the owner's pages, so a browser must never render the bytes.
	w.Header().Set("Content-Type", "application/octet-stream")
	if _, err := io.Copy(w, body); err != nil {
		// Breaking the connection keeps half a file from passing for the whole.
		panic(http.ErrAbortHandler)
	}
}

var upload = Route{
	Method: http.MethodPost, Path: "/upload", Summary: "Hand over a file's bytes for a send", Out: reflect.TypeFor[gate.Upload](),
	serve: func(s *Server, w http.ResponseWriter, r *http.Request, who identity) error {
		if r.ContentLength > gate.MaxUpload {
			return gate.ErrUploadTooLarge
		}
		done, err := s.Gate.Upload(r.Context(), who.caller, steadyReader{r.Body, http.NewResponseController(w), 3 * patienceFor(r)})
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) {
			return brokenBody(err)
		} else if err == nil {
			WriteJSON(w, http.StatusOK, done)
		}
		return err
	},
}

// steadyReader gives up on a body that stalls.
type steadyReader struct {
	io.Reader
	control  *http.ResponseController
	patience time.Duration
}

func (s steadyReader) Read(p []byte) (int, error) {
	deadline(s.control.SetReadDeadline, s.patience)
	return s.Reader.Read(p)
}

// Download opens an attachment. The caller closes it.
func (c *Client) Download(ctx context.Context, q gate.AttachmentQuery) (gate.Attachment, io.ReadCloser, error) {
	response, err := c.send(ctx, download, encodeQuery(q), nil)
	if err != nil {
		return gate.Attachment{}, nil, err
	}
	file := gate.Attachment{ID: q.ID}
	if _, params, err := mime.ParseMediaType(response.Header.Get("Content-Disposition")); err == nil {
		file.Name, file.Type = params["filename"], params["type"]
	}
	return file, response.Body, nil
}

// Upload hands the gate a file to attach to the next send.
func (c *Client) Upload(ctx context.Context, name string, body io.Reader) (gate.FileRef, error) {
	response, err := c.send(ctx, upload, "", io.NopCloser(body))
	if err != nil {
		return gate.FileRef{}, err
	}
	defer response.Body.Close()
	var done gate.Upload
	if err := json.NewDecoder(response.Body).Decode(&done); err != nil {
		return gate.FileRef{}, c.lost(upload, err)
	}
	return gate.FileRef{Upload: done.ID, Name: name}, nil
}

// UploadFile uploads a file that the caller's own process can read.
func (c *Client) UploadFile(ctx context.Context, path string) (_ gate.FileRef, err error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return gate.FileRef{}, fault.Invalid.Errorf("cannot attach it: %w", err)
	case !info.Mode().IsRegular():
		return gate.FileRef{}, fault.Invalid.Errorf("cannot attach %s: it is not a file", path)
	case info.Size() > gate.MaxUpload:
		return gate.FileRef{}, gate.ErrUploadTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return gate.FileRef{}, fault.Invalid.Errorf("cannot attach it: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return c.Upload(ctx, filepath.Base(path), file)
}
