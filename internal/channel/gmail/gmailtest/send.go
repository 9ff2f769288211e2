package gmailtest

import (
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

const (
	maxUpload     = 36_700_160
	maxRecipients = 500
	// PendingAlias is listed under sendAs, but was never verified.
	PendingAlias = "pending@example.com"
)

// Outgoing is a message that was sent or saved.
type Outgoing struct {
	fakemail.Outgoing
	Thread string
}

// Sent returns what was sent through the API, oldest first.
func (s *Server) Sent() []Outgoing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

// Drafts returns what was saved through the API, oldest first.
func (s *Server) Drafts() []Outgoing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.drafts)
}

func sendAs(*http.Request) (int, any) {
	return http.StatusOK, object{"sendAs": []any{
		object{"sendAsEmail": fakemail.Alias, "displayName": "The Office", "verificationStatus": "accepted"},
		object{"sendAsEmail": fakemail.Owner, "displayName": "", "isPrimary": true, "isDefault": true},
		object{"sendAsEmail": PendingAlias, "verificationStatus": "pending"},
	}}
}

// upload reads a multipart upload: JSON, and then the message.
func upload(r *http.Request) (metadata object, raw []byte, ok bool) {
	kind, params, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil || kind != "multipart/related" || r.URL.Query().Get("uploadType") != "multipart" {
		return nil, nil, false
	}
	parts := multipart.NewReader(r.Body, params["boundary"])
	part, err := parts.NextRawPart()
	if err != nil || json.NewDecoder(part).Decode(&metadata) != nil {
		return nil, nil, false
	}
	if part, err = parts.NextRawPart(); err != nil || part.Header.Get("Content-Type") != "message/rfc822" {
		return nil, nil, false
	}
	raw, err = io.ReadAll(part)
	return metadata, raw, err == nil && len(raw) <= maxUpload
}

func (s *Server) send(r *http.Request) (int, any) {
	metadata, raw, ok := upload(r)
	if !ok {
		return invalid()
	}
	out := s.outgoing(raw, fakemail.At[string](metadata, "threadId"))
	from := out.Header.Addresses("From")
	if len(out.Recipients) == 0 || len(out.Recipients) > maxRecipients || len(from) > 0 && from[0] != fakemail.Owner && from[0] != fakemail.Alias {
		return invalid()
	}
	m := s.insert(raw, time.Now(), out.Thread, "SENT")
	out.Thread = m.thread
	s.sent = append(s.sent, out)
	return http.StatusOK, m.summary()
}

func (s *Server) saveDraft(r *http.Request) (int, any) {
	metadata, raw, ok := upload(r)
	if !ok {
		return invalid()
	}
	out := s.outgoing(raw, fakemail.At[string](metadata, "message", "threadId"))
	m := s.insert(raw, time.Now(), out.Thread, "DRAFT")
	out.Thread = m.thread
	s.drafts = append(s.drafts, out)
	return http.StatusOK, object{"id": "r" + m.id, "message": m.summary()}
}

// outgoing joins a thread only if the id, the reply headers and the subject all agree.
func (s *Server) outgoing(raw []byte, thread string) Outgoing {
	opened := fakemail.Open(raw)
	out := Outgoing{Outgoing: fakemail.Outgoing{Opened: opened, Recipients: opened.Header.Addresses("To", "Cc", "Bcc")}}
	for _, m := range s.messages {
		id := m.header.Get("Message-ID")
		if m.thread == thread && id != "" && opened.Header.Get("In-Reply-To") == id && strings.HasSuffix(opened.Header.Get("References"), id) &&
			strings.TrimPrefix(opened.Subject, "Re: ") == strings.TrimPrefix(m.opened().Subject, "Re: ") {
			out.Thread = thread
		}
	}
	return out
}
