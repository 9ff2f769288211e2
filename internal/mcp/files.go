package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/heic"
)

// MaxInline is the largest file that travels inside a message of the protocol, either way.
const MaxInline = 5_000_000

// fetched is an attachment with its bytes.
type fetched struct {
	gate.Attachment
	data []byte
}

func fetch(ctx context.Context, client *api.Client, q gate.AttachmentQuery) (fetched, error) {
	file, body, err := client.Download(ctx, q)
	if err != nil {
		return fetched{}, err
	}
	defer body.Close()
	got, fits, err := inline(ctx, heic.Sips(), file, body)
	if !fits {
		return fetched{}, fault.TooLarge.Errorf("this tool returns files of up to %d MB; save this one with `whogoes attachment ID --out FILE`", MaxInline/1_000_000)
	}
	return got, err
}

// content goes by the bytes and not the sender's word: a model's API refuses a
// whole conversation over one image that is not what it claims.
func (f fetched) content() sdk.Content {
	resource := &sdk.ResourceContents{URI: "whogoes://attachment/" + url.PathEscape(f.ID), MIMEType: f.Type}
	switch kind := http.DetectContentType(f.data); {
	case kind == "image/png", kind == "image/jpeg", kind == "image/gif", kind == "image/webp":
		return &sdk.ImageContent{Data: f.data, MIMEType: kind}
	case strings.HasPrefix(kind, "text/") && utf8.Valid(f.data) && len(f.data) > 0:
		resource.Text = string(f.data)
	default:
		if resource.Blob = f.data; strings.HasPrefix(f.Type, "image/") {
			resource.MIMEType = kind
		}
	}
	return &sdk.EmbeddedResource{Resource: resource}
}

// sending is a message whose files are not uploaded yet.
type sending struct {
	gate.Sending
	Files []outgoing `json:"files,omitempty" jsonschema:"files to attach"`
}

type outgoing struct {
	Name   string  `json:"name,omitempty" jsonschema:"the name that the recipient sees, such as notes.txt"`
	Text   *string `json:"text,omitempty" jsonschema:"the file's content, if it is text"`
	Base64 *string `json:"base64,omitempty" jsonschema:"or its bytes, up to 5 MB"`
	Path   string  `json:"path,omitempty" jsonschema:"or its absolute path on this machine, up to 100 MB"`
}

func (s *Server) tailorSend(in *jsonschema.Schema, self gate.Self) error {
	if len(channels(self, mailboxes)) == 0 {
		drop(in, "subject", "html", "from", "cc", "bcc", "replyToMessageId", "replyAll", "noQuote", "forwardMessageId", "draft")
		in.Required = append(in.Required, "recipient")
	}
	file := in.Properties["files"].Items
	for _, property := range file.Properties {
		oneType(property)
	}
	if s.Private == nil {
		drop(file, "path")
	}
	return nil
}

func (s *Server) send(ctx context.Context, client *api.Client, m sending) (gate.Sent, error) {
	for _, file := range m.Files {
		ref, err := s.upload(ctx, client, file)
		if err != nil {
			return gate.Sent{}, err
		}
		m.Sending.Files = append(m.Sending.Files, ref)
	}
	return api.Send.Call(ctx, client, m.Sending)
}

func (s *Server) upload(ctx context.Context, client *api.Client, f outgoing) (_ gate.FileRef, err error) {
	var data []byte
	switch {
	case f.Path != "" && f.Text == nil && f.Base64 == nil:
		return s.uploadPath(ctx, client, f)
	case f.Path != "" || (f.Text == nil) == (f.Base64 == nil):
		return gate.FileRef{}, fault.Invalid.Errorf("give each file exactly one of text, base64 and path")
	case f.Text != nil:
		data = []byte(*f.Text)
	default:
		if data, err = base64.StdEncoding.DecodeString(*f.Base64); err != nil {
			return gate.FileRef{}, fault.Invalid.Errorf("the file %.64q: %w", f.Name, err)
		}
	}
	if len(data) > MaxInline {
		return gate.FileRef{}, fault.TooLarge.Errorf("a file given inline is at most %d MB; send this one with `whogoes send --file`", MaxInline/1_000_000)
	}
	return client.Upload(ctx, f.Name, bytes.NewReader(data))
}

func (s *Server) uploadPath(ctx context.Context, client *api.Client, f outgoing) (_ gate.FileRef, err error) {
	if s.Private == nil {
		return gate.FileRef{}, fault.Invalid.Errorf("the gate opens no path that a caller names; give the file's text or base64")
	}
	private, err := s.Private()
	if err != nil {
		return gate.FileRef{}, err
	}
	file, err := OpenOutside(f.Path, private)
	if err != nil {
		return gate.FileRef{}, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return client.Upload(ctx, cmp.Or(f.Name, filepath.Base(f.Path)), file)
}
