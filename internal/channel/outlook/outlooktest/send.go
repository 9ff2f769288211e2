package outlooktest

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

const (
	// smallFile is where attaching at once ends and upload sessions begin.
	smallFile     = 3 << 20
	maxRecipients = 500
)

type upload struct {
	draft *fakemail.Outgoing
	file  fakemail.File
	size  int
}

// Sent returns what was sent through the API, oldest first.
func (s *Server) Sent() []fakemail.Outgoing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

// Drafts returns what is in the Drafts folder, oldest first.
func (s *Server) Drafts() []fakemail.Outgoing {
	s.mu.Lock()
	defer s.mu.Unlock()
	var drafts []fakemail.Outgoing
	for _, m := range s.messages {
		if m.draft != nil && !m.purged() {
			drafts = append(drafts, *m.draft)
		}
	}
	return drafts
}

// readMIME makes a draft of a body that is MIME in base64.
func (s *Server) readMIME(r *http.Request) *message {
	raw, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, r.Body))
	if err != nil || r.Header.Get("Content-Type") != "text/plain" {
		return nil
	}
	if fakemail.HeaderOf(raw).Get("From") == "" {
		raw = append([]byte("From: "+fakemail.Owner+"\r\n"), raw...)
	}
	m := s.insert(raw, time.Now(), "drafts")
	m.draft = &fakemail.Outgoing{Opened: m.opened(), Recipients: m.header.Addresses("To", "Cc", "Bcc")}
	return m
}

func (s *Server) createDraft(r *http.Request) (int, any) {
	if m := s.readMIME(r); m != nil {
		return http.StatusCreated, selected(r, m.json(r))
	}
	return failure(http.StatusBadRequest, "ErrorMimeContentInvalidBase64String")
}

func (s *Server) sendMail(r *http.Request) (int, any) {
	m := s.readMIME(r)
	if m == nil {
		return failure(http.StatusBadRequest, "ErrorMimeContentInvalidBase64String")
	}
	status, body := s.sendDraft(r, m)
	if status != http.StatusAccepted {
		deleteMessage(r, m)
	}
	return status, body
}

func (s *Server) sendDraft(_ *http.Request, m *message) (int, any) {
	switch from := m.header.Addresses("From"); {
	case m.draft == nil:
		return invalid()
	case len(m.draft.Recipients) == 0 || len(m.draft.Recipients) > maxRecipients:
		return failure(http.StatusBadRequest, "ErrorInvalidRecipients")
	case len(from) > 0 && from[0] != fakemail.Owner && from[0] != fakemail.Alias:
		return failure(http.StatusForbidden, "ErrorSendAsDenied")
	}
	s.sent = append(s.sent, *m.draft)
	m.draft, m.folder = nil, FolderID("sentitems")
	return http.StatusAccepted, nil
}

func attach(r *http.Request, m *message) (int, any) {
	body, _ := decode(r)
	data, err := base64.StdEncoding.DecodeString(fakemail.At[string](body, "contentBytes"))
	name := fakemail.At[string](body, "name")
	if err != nil || m.draft == nil || name == "" || body["@odata.type"] != "#microsoft.graph.fileAttachment" || len(data) >= smallFile {
		return invalid()
	}
	m.draft.Files = append(m.draft.Files, fakemail.File{Name: name, Data: data})
	return http.StatusCreated, object{"id": m.id + "file=", "name": name, "size": len(data)}
}

func (s *Server) createUpload(r *http.Request, m *message) (int, any) {
	body, _ := decode(r)
	item := body["AttachmentItem"]
	size := int(fakemail.At[float64](item, "size"))
	switch {
	case m.draft == nil || fakemail.At[string](item, "attachmentType") != "file":
		return invalid()
	case size < smallFile:
		return failure(http.StatusBadRequest, "ErrorAttachmentSizeShouldNotBeLessThanMinimumSize")
	}
	id := s.newID()
	s.uploads[id] = &upload{draft: m.draft, file: fakemail.File{Name: fakemail.At[string](item, "name")}, size: size}
	return http.StatusCreated, object{"uploadUrl": s.URL + "/upload/" + id, "nextExpectedRanges": []string{"0-"}}
}

// putRange takes ranges in order, and refuses a token: the URL is the credential.
func (s *Server) putRange(r *http.Request) (int, any) {
	data, err := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.uploads[r.PathValue("session")]
	switch {
	case u == nil:
		return notFound()
	case r.Header.Get("Authorization") != "":
		return failure(http.StatusUnauthorized, "InvalidAudienceForResource")
	case err != nil || len(data) > maxRequest:
		return invalid()
	case r.Header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", len(u.file.Data), len(u.file.Data)+len(data)-1, u.size):
		return failure(http.StatusBadRequest, "InvalidStart")
	}
	if u.file.Data = append(u.file.Data, data...); len(u.file.Data) < u.size {
		return http.StatusOK, object{"nextExpectedRanges": []string{fmt.Sprint(len(u.file.Data))}}
	}
	u.draft.Files = append(u.draft.Files, u.file)
	return http.StatusCreated, nil
}
