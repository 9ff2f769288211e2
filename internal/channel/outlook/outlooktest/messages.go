package outlooktest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

type message struct {
	id, folder string
	at         time.Time
	raw        []byte
	header     fakemail.Header
	opened     func() fakemail.Opened
	// travelled is false for drafts and sent items, which show no headers.
	travelled, read bool
	// draft is set until the message is sent.
	draft *fakemail.Outgoing
}

// Deliver receives a message in the inbox, with Exchange's verdict on top, and returns its id.
func (s *Server) Deliver(raw []byte, at time.Time, verdict fakemail.Verdict) string {
	results := map[fakemail.Verdict]string{
		fakemail.Pass: "spf=pass (sender IP is 192.0.2.1)\r\n smtp.mailfrom=%[1]s; dkim=pass (signature was verified)\r\n header.d=%[1]s;dmarc=pass action=none header.from=%[1]s;compauth=pass reason=100",
		fakemail.None: "spf=none (sender IP is 192.0.2.1)\r\n smtp.mailfrom=%[1]s; dkim=none (message not signed)\r\n header.d=none;dmarc=none action=none header.from=%[1]s;",
		fakemail.Fail: "spf=fail (sender IP is 192.0.2.1)\r\n smtp.mailfrom=%[1]s; dkim=none (message not signed)\r\n header.d=none;dmarc=fail action=none header.from=%[1]s;compauth=fail reason=001",
	}[verdict]
	stamp := "Received: from mail.example.net (192.0.2.1) by mx.mail.protection.outlook.com with Microsoft SMTP Server\r\n" +
		"Authentication-Results: " + fmt.Sprintf(results, fakemail.HeaderOf(raw).FromDomain()) + "\r\nX-MS-Exchange-Organization-AuthAs: Anonymous\r\n"
	return s.Insert(append([]byte(stamp), raw...), at, "inbox")
}

// Insert stores a received message exactly as given, and returns its id.
func (s *Server) Insert(raw []byte, at time.Time, folder string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.insert(raw, at, folder)
	m.travelled = true
	return m.id
}

// AddSent records a message that the owner sent, and returns its id.
func (s *Server) AddSent(raw []byte, at time.Time) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.insert(raw, at, "sentitems").id
}

func (s *Server) insert(raw []byte, at time.Time, folder string) *message {
	m := &message{id: s.newID(), folder: FolderID(folder), at: at.Truncate(time.Second), raw: raw, header: fakemail.HeaderOf(raw)}
	m.opened = sync.OnceValue(func() fakemail.Opened { return fakemail.Open(raw) })
	s.messages = append(s.messages, m)
	return m
}

func (s *Server) find(match func(*message) bool) *message {
	if i := slices.IndexFunc(s.messages, match); i >= 0 {
		return s.messages[i]
	}
	return nil
}

// Move files a message in a folder given by name, as the owner might.
func (s *Server) Move(id, folder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.find(func(m *message) bool { return m.id == id }).folder = FolderID(folder)
}

// State returns the id of a message's folder, and whether it has been read.
func (s *Server) State(id string) (folder string, read bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.find(func(m *message) bool { return m.id == id })
	return m.folder, m.read
}

func (m *message) idFor(r *http.Request) string {
	if strings.Contains(strings.Join(r.Header.Values("Prefer"), ","), `IdType="ImmutableId"`) {
		return m.id
	}
	return m.folder + m.id
}

// purged reports whether a message has left the folders that Graph shows.
func (m *message) purged() bool { return m.folder == FolderID("recoverableitemsdeletions") }

func (s *Server) withMessage(handle func(*http.Request, *message) (int, any)) func(*http.Request) (int, any) {
	return func(r *http.Request) (int, any) {
		id := r.PathValue("id")
		if m := s.find(func(m *message) bool { return m.id == id || m.folder+m.id == id }); m != nil {
			return handle(r, m)
		}
		if !strings.HasSuffix(id, "=") {
			return failure(http.StatusBadRequest, "ErrorInvalidIdMalformed")
		}
		return notFound()
	}
}

func (m *message) json(r *http.Request) object {
	o := object{
		"id": m.idFor(r), "parentFolderId": m.folder, "isDraft": m.draft != nil, "isRead": m.read,
		"receivedDateTime": m.at.UTC().Format(time.RFC3339),
	}
	if from := m.header.Addresses("From"); len(from) > 0 {
		o["from"] = recipient(from[0])
	}
	for _, field := range []string{"to", "cc", "bcc"} {
		list := []any{}
		for _, a := range m.header.Addresses(field) {
			list = append(list, recipient(a))
		}
		o[field+"Recipients"] = list
	}
	fields := r.FormValue("$select")
	if fields == "" || strings.Contains(fields, "body") || strings.Contains(fields, "subject") {
		text := m.opened().Text
		o["subject"], o["bodyPreview"], o["body"] = m.opened().Subject, fmt.Sprintf("%.255s", text), object{"contentType": "text", "content": text}
	}
	if m.travelled && strings.Contains(fields, "internetMessageHeaders") {
		// Their order is not promised, so here it is the worst one.
		reversed := slices.Clone(m.header)
		slices.Reverse(reversed)
		o["internetMessageHeaders"] = reversed
	}
	return o
}

func (s *Server) getMessage(r *http.Request, m *message) (int, any) {
	return http.StatusOK, selected(r, m.json(r))
}

func rawMessage(_ *http.Request, m *message) (int, any) { return http.StatusOK, m.raw }

func (s *Server) patchMessage(r *http.Request, m *message) (int, any) {
	body, _ := decode(r)
	read, ok := body["isRead"].(bool)
	if !ok || len(body) != 1 {
		return invalid()
	}
	m.read = read
	return s.getMessage(r, m)
}

func deleteMessage(_ *http.Request, m *message) (int, any) {
	m.folder = FolderID("recoverableitemsdeletions")
	return http.StatusNoContent, nil
}

func (s *Server) moveMessage(r *http.Request, m *message) (int, any) {
	body, _ := decode(r)
	folder, ok := s.folder(fakemail.At[string](body, "destinationId"))
	if !ok {
		return notFound()
	}
	m.folder = folder
	return http.StatusCreated, selected(r, m.json(r))
}

// listMessages covers the whole mailbox, deleted items and drafts too.
func (s *Server) listMessages(r *http.Request) (int, any) {
	filter, order, search := r.FormValue("$filter"), r.FormValue("$orderby"), r.FormValue("$search")
	matches, ok := parseFilter(filter)
	switch {
	case search != "" && filter+order != "":
		return failure(http.StatusBadRequest, "SearchWithFilter")
	case search != "":
		matches, ok = parseSearch(search)
	case order != "" && filter != "" && !strings.HasPrefix(filter, strings.Fields(order)[0]+" "):
		return failure(http.StatusBadRequest, "InefficientFilter")
	}
	if !ok || order != "" && order != "receivedDateTime desc" {
		return invalid()
	}
	found := slices.DeleteFunc(slices.Clone(s.messages), func(m *message) bool { return m.purged() || !matches(m) })
	if order != "" {
		slices.SortStableFunc(found, func(a, b *message) int { return b.at.Compare(a.at) })
	}
	if search != "" {
		slices.Reverse(found)
		found = found[:min(len(found), maxHits)]
	}
	return s.page(r, len(found), func(i int) object { return found[i].json(r) })
}
