package gmailtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

type message struct {
	id, thread string
	at         time.Time
	raw        []byte
	header     fakemail.Header
	opened     func() fakemail.Opened
	labels     []string
}

func (m *message) has(label string) bool { return slices.Contains(m.labels, label) }

func (m *message) summary() object {
	o := object{"id": m.id, "threadId": m.thread}
	if len(m.labels) > 0 {
		o["labelIds"] = slices.Clone(m.labels)
	}
	return o
}

type record struct {
	id     int
	change object
}

// Deliver receives a message, with Google's verdict on top, and returns its id.
// As at Gmail, mail that claims to be from the owner also gets the label SENT.
func (s *Server) Deliver(raw []byte, at time.Time, verdict fakemail.Verdict) string {
	header := fakemail.HeaderOf(raw)
	results := map[fakemail.Verdict]string{
		fakemail.Pass: "dkim=pass header.i=@%[1]s header.s=s1 header.b=AbCd;\r\n       spf=pass (google.com: domain of bounce@%[1]s designates 192.0.2.1 as permitted sender) smtp.mailfrom=bounce@%[1]s;\r\n       dmarc=pass (p=REJECT sp=REJECT dis=NONE) header.from=%[1]s",
		fakemail.None: "spf=none (google.com: bounce@%[1]s does not designate permitted sender hosts) smtp.mailfrom=bounce@%[1]s",
		fakemail.Fail: "spf=fail smtp.mailfrom=bounce@%[1]s;\r\n       dmarc=fail (p=NONE sp=NONE dis=NONE) header.from=%[1]s",
	}[verdict]
	stamp := "Delivered-To: " + fakemail.Owner + "\r\nReceived: from mail.example.net (mail.example.net. [192.0.2.1]) by mx.google.com with ESMTPS\r\n" +
		"Authentication-Results: mx.google.com;\r\n       " + fmt.Sprintf(results, header.FromDomain()) + "\r\n"
	labels := []string{"INBOX", "UNREAD"}
	if slices.Contains(header.Addresses("From"), fakemail.Owner) {
		labels = append(labels, "SENT")
	}
	return s.Insert(append([]byte(stamp), raw...), at, labels...)
}

// AddSent records a message that the owner sent, and returns its id.
func (s *Server) AddSent(raw []byte, at time.Time) string { return s.Insert(raw, at, "SENT") }

// Insert stores a message exactly as given, and returns its id, which is also its thread's.
func (s *Server) Insert(raw []byte, at time.Time, labels ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.insert(raw, at, "", labels...).id
}

func (s *Server) insert(raw []byte, at time.Time, thread string, labels ...string) *message {
	m := &message{id: s.newID(), at: at, raw: raw, header: fakemail.HeaderOf(raw), labels: labels}
	m.thread, m.opened = cmp.Or(thread, m.id), sync.OnceValue(func() fakemail.Opened { return fakemail.Open(raw) })
	s.messages = append(s.messages, m)
	s.record("messagesAdded", m, nil)
	return m
}

func (s *Server) record(kind string, m *message, labels []string) {
	s.historyID += 7
	change := object{"message": m.summary()}
	if labels != nil {
		change["labelIds"] = labels
	}
	s.history = append(s.history, record{s.historyID, object{
		"id": strconv.Itoa(s.historyID), "messages": []any{object{"id": m.id, "threadId": m.thread}}, kind: []any{change},
	}})
}

func (s *Server) find(id string) *message {
	if i := slices.IndexFunc(s.messages, func(m *message) bool { return m.id == id }); i >= 0 {
		return s.messages[i]
	}
	return nil
}

// Labels returns a message's labels.
func (s *Server) Labels(id string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.find(id).labels)
}

// Relabel changes a message's labels, as the owner might.
func (s *Server) Relabel(id string, add, remove []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.relabel(s.find(id), add, remove)
}

func (s *Server) relabel(m *message, add, remove []string) {
	for _, label := range add {
		if !m.has(label) {
			m.labels = append(m.labels, label)
			s.record("labelsAdded", m, []string{label})
		}
	}
	for _, label := range remove {
		if i := slices.Index(m.labels, label); i >= 0 {
			m.labels = slices.Delete(m.labels, i, i+1)
			s.record("labelsRemoved", m, []string{label})
		}
	}
}

// Erase deletes a message for good.
func (s *Server) Erase(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record("messagesDeleted", s.find(id), nil)
	s.messages = slices.DeleteFunc(s.messages, func(m *message) bool { return m.id == id })
}

// ExpireHistory makes every earlier history id too old.
func (s *Server) ExpireHistory() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oldestHistory = s.historyID
}

func (s *Server) profile(*http.Request) (int, any) {
	return http.StatusOK, object{"emailAddress": fakemail.Owner, "historyId": strconv.Itoa(s.historyID), "messagesTotal": len(s.messages)}
}

func (s *Server) listHistory(r *http.Request) (int, any) {
	start, err := strconv.Atoi(r.FormValue("startHistoryId"))
	if err != nil {
		return invalid()
	}
	if start < s.oldestHistory {
		return notFound()
	}
	var changes []any
	for _, rec := range s.history {
		if rec.id > start {
			changes = append(changes, rec.change)
		}
	}
	answer := page(r, "history", changes, 100, 500)
	answer["historyId"] = strconv.Itoa(s.historyID)
	return http.StatusOK, answer
}

func (s *Server) listMessages(r *http.Request) (int, any) {
	matches, ok := parseSearch(r.FormValue("q"))
	if !ok {
		return invalid()
	}
	var found []*message
	for _, m := range s.messages {
		hidden := (m.has("SPAM") || m.has("TRASH")) && r.FormValue("includeSpamTrash") != "true"
		lacking := slices.ContainsFunc(r.Form["labelIds"], func(label string) bool { return !m.has(label) })
		if !hidden && !lacking && matches(m) {
			found = append(found, m)
		}
	}
	slices.SortStableFunc(found, func(a, b *message) int { return b.at.Compare(a.at) })
	items := make([]any, len(found))
	for i, m := range found {
		items[i] = object{"id": m.id, "threadId": m.thread}
	}
	answer := page(r, "messages", items, 100, 500)
	answer["resultSizeEstimate"] = min(len(found), 201)
	return http.StatusOK, answer
}

func (s *Server) getMessage(r *http.Request) (int, any) {
	m := s.find(r.PathValue("id"))
	if m == nil {
		return notFound()
	}
	answer := m.summary()
	answer["internalDate"], answer["sizeEstimate"] = strconv.FormatInt(m.at.UnixMilli(), 10), len(m.raw)
	if fields := r.FormValue("fields"); fields == "" || strings.Contains(fields, "snippet") {
		answer["snippet"] = fmt.Sprintf("%.200s", m.opened().Text)
	}
	switch r.FormValue("format") {
	case "minimal":
	case "raw":
		answer["raw"] = base64.URLEncoding.EncodeToString(m.raw)
	case "metadata":
		wanted := r.Form["metadataHeaders"]
		answer["payload"] = object{"headers": slices.DeleteFunc(slices.Clone(m.header), func(f fakemail.Field) bool {
			return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(name string) bool { return strings.EqualFold(name, f.Name) })
		})}
	default:
		return failure(http.StatusNotImplemented, "notFaked")
	}
	return http.StatusOK, answer
}

func (s *Server) modify(r *http.Request) (int, any) {
	m := s.find(r.PathValue("id"))
	if m == nil {
		return notFound()
	}
	body, ok := decode(r)
	if !ok {
		return invalid()
	}
	s.relabel(m, texts(body["addLabelIds"]), texts(body["removeLabelIds"]))
	return http.StatusOK, m.summary()
}

func (s *Server) trash(r *http.Request) (int, any) {
	m := s.find(r.PathValue("id"))
	if m == nil {
		return notFound()
	}
	s.relabel(m, []string{"TRASH"}, []string{"INBOX"})
	return http.StatusOK, m.summary()
}

func texts(list any) (all []string) {
	for _, item := range fakemail.At[[]any](list) {
		all = append(all, fakemail.At[string](item))
	}
	return all
}
