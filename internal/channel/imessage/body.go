package imessage

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

// body is what a row says.
type body struct {
	channel.Content
	row          *row
	runs         []typedstream.Run
	files        []string // where each attachment is
	thread       string   // the GUID that it replies to
	poll         *pollItem
	targets      []string // the ways in which a reaction can name it
	maybePreview bool     // a link preview follows shortly in some chat, or too many rows to look through
}

// stored is a row's content as the database has it.
type stored struct {
	guid, text, subject, thread  string
	attributed, summary, payload []byte
	flags                        int64
}

const (
	storedEdited = 1 << iota
	storedRetracted
	storedEmpty
	storedFiles
	storedApp
	storedPoll
	storedBeforePreview
)

// bodies reads rows in one query. One that has vanished meanwhile is Unreadable.
func (db *database) bodies(ctx context.Context, rows []*row) ([]*body, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	bodies, ids := make([]*body, len(rows)), make([]int64, len(rows))
	for i, r := range rows {
		bodies[i], ids[i] = &body{row: r, Content: channel.Content{Unreadable: true}}, r.id
	}
	edited := "ifnull(" + db.column("date_edited") + ", 0) <> 0"
	var withFiles []*body
	var i int64
	var s stored
	err := db.each(ctx, `SELECT list.key, m.guid, ifnull(m.text, ''), ifnull(m.subject, ''), ifnull(m.thread_originator_guid, ''), m.attributedBody,
		iif(`+edited+` OR instr(m.message_summary_info, CAST('rp' AS BLOB)) OR instr(m.message_summary_info, CAST('ep' AS BLOB)), m.message_summary_info, NULL),
		iif(`+isLink+` OR `+isPoll+`, m.payload_data, NULL),
		(`+edited+`) + 2 * (ifnull(`+db.column("date_retracted")+`, 0) <> 0) + 4 * (m.is_empty IS 1) + 8 * (m.cache_has_attachments IS 1)
		+ 16 * (m.balloon_bundle_id NOTNULL) + 32 * (`+isPoll+`) + 64 * ((
			SELECT total(iif(balloon IS '`+linkBalloon+`', 16, 1)) FROM (SELECT balloon_bundle_id AS balloon FROM message later
			WHERE later.date BETWEEN m.date AND m.date + ?2 AND later.ROWID <> m.ROWID LIMIT 16)) >= 16)
		FROM json_each(?1) list CROSS JOIN message m ON m.ROWID = list.value`,
		[]any{jsonList(ids), int64(namedPreviewGap)},
		[]any{&i, &s.guid, &s.text, &s.subject, &s.thread, &s.attributed, &s.summary, &s.payload, &s.flags},
		func() bool {
			// After a restore, the same ROWID is another message, on which nobody has decided.
			if b := bodies[i]; s.guid == b.row.guid && db.decode(b, s) && s.flags&storedFiles != 0 {
				withFiles = append(withFiles, b)
			}
			return true
		})
	if err != nil {
		return nil, err
	}
	return bodies, db.addFiles(ctx, withFiles)
}

// jsonList passes a list as one parameter, so that one statement serves every length.
func jsonList[T int64 | string](values []T) string {
	list, _ := json.Marshal(values) // numbers and strings always encode
	return string(list)
}

// decode fills in a body, and reports whether any of the message is left.
func (db *database) decode(b *body, s stored) bool {
	has := func(flag int64) bool { return s.flags&flag != 0 }
	changes := readSummary(s.summary)
	b.Unreadable, b.maybePreview = false, has(storedBeforePreview)
	b.Unsent = len(changes.Unsent) > 0
	if changes.allUnsent() || (b.Unsent || has(storedEdited)) && (has(storedEmpty) || len(s.attributed) == 0 && (b.Unsent || s.text == "")) ||
		has(storedRetracted) && !b.Unsent {
		b.Unsent = true
		return false
	}
	b.Edited = len(changes.Edited) > 0 || has(storedEdited) && !b.Unsent
	b.Subject, b.thread = s.subject, s.thread

	b.runs = []typedstream.Run{{Text: s.text}}
	if len(s.attributed) > 0 {
		switch decoded, err := typedstream.Decode(s.attributed); {
		case err == nil && decoded.Runs != nil:
			b.runs = slices.DeleteFunc(decoded.Runs, func(run typedstream.Run) bool { return slices.Contains(changes.Unsent, run.Part) })
		case err == nil:
			b.runs[0].Text = decoded.Text
		case s.text == "" || b.Edited || b.Unsent: // the text column may predate the change
			b.runs, b.Unreadable = nil, true
		}
	}
	b.Text = render(b.runs, has(storedApp))
	db.readRuns(b)
	if has(storedPoll) {
		b.poll = readPoll(s.payload)
		b.Unreadable = b.Unreadable || b.poll == nil
	} else if b.Link = readLink(s.payload); b.Link != nil && b.Text == "" {
		b.Text = b.Link.URL
	}
	return true
}

// maxParts bounds the look-ups for reactions. Messages sends far fewer parts.
const maxParts = 64

func (db *database) readRuns(b *body) {
	parts := 1
	for _, run := range b.runs {
		if run.Code != "" && !slices.Contains(b.Codes, run.Code) {
			b.Codes = append(b.Codes, run.Code)
		}
		if run.Mention != "" && !slices.Contains(b.Mentions, db.person(run.Mention)) {
			b.Mentions = append(b.Mentions, db.person(run.Mention))
		}
		parts = max(parts, min(run.Part+1, maxParts))
	}
	b.targets = append(make([]string, 0, parts+2), b.row.guid, "bp:"+b.row.guid)
	for part := range parts {
		b.targets = append(b.targets, "p:"+strconv.Itoa(part)+"/"+b.row.guid)
	}
}

const (
	objectMark = '\uFFFC' // where an attachment goes
	appMark    = '\uFFFD' // where an app's bubble goes; in any other row it is just a character
)

// render spells out runs, with a line break in place of what is not text and
// between parts, which Messages stores with nothing between them.
func render(runs []typedstream.Run, app bool) string {
	isMark := func(r rune) bool { return r == objectMark || app && r == appMark }
	if len(runs) == 1 && !strings.ContainsFunc(runs[0].Text, isMark) {
		return runs[0].Text
	}
	var text strings.Builder
	apart := false
	for i, run := range runs {
		apart = apart || i > 0 && run.Part != runs[i-1].Part
		for _, r := range run.Text {
			if isMark(r) {
				apart = true
				continue
			}
			if apart && r != '\n' && r != '\r' && !atLineStart(text.String()) {
				text.WriteByte('\n')
			}
			apart = false
			text.WriteRune(r)
		}
	}
	return text.String()
}

func atLineStart(text string) bool {
	return text == "" || strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")
}

func joinParts(first, second string) string {
	if atLineStart(first) {
		return first + second
	}
	return first + "\n" + second
}
