package imessage

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"howett.net/plist"

	"github.com/whogoes/whogoes/internal/channel"
)

// readPlist decodes what a sender may have crafted. The library panics on some
// such input, and that must cost only this message.
func readPlist(data []byte, into any) (ok bool) {
	if len(data) == 0 {
		return false
	}
	defer func() { ok = recover() == nil && ok }()
	_, err := plist.Unmarshal(data, into)
	return err == nil
}

// summary is message_summary_info, without the earlier versions that it also holds.
type summary struct {
	Parts  map[string]struct{} `plist:"otr"`
	Edited []int               `plist:"ep"`
	Unsent []int               `plist:"rp"`
}

func readSummary(data []byte) (s summary) {
	if !readPlist(data, &s) {
		return summary{}
	}
	return s
}

func (s summary) allUnsent() bool {
	for part := range s.Parts {
		if n, err := strconv.Atoi(part); err != nil || !slices.Contains(s.Unsent, n) {
			return false
		}
	}
	return len(s.Parts) > 0
}

func readTranscript(userInfo []byte) string {
	var info struct {
		Transcript string `plist:"audio-transcription"`
	}
	if !readPlist(userInfo, &info) {
		return ""
	}
	return info.Transcript
}

// archive is the work of NSKeyedArchiver. Objects are decoded only on demand and
// only into flat types, so shared references cannot blow up.
type archive struct {
	Top struct {
		Root plist.UID `plist:"root"`
	} `plist:"$top"`
	Objects []archived `plist:"$objects"`
}

type archived struct{ decode func(any) error }

func (a *archived) UnmarshalPlist(decode func(any) error) error {
	a.decode = decode
	return nil
}

// object returns the zero value for nil, and for anything of another shape.
func object[T any](a *archive, id plist.UID) (v T) {
	var zero T
	if id == 0 || id >= plist.UID(len(a.Objects)) || a.Objects[id].decode == nil || a.Objects[id].decode(&v) != nil {
		return zero
	}
	return v
}

func (a *archive) url(id plist.UID) string {
	return object[string](a, object[struct {
		Relative plist.UID `plist:"NS.relative"`
	}](a, id).Relative)
}

func readLink(payload []byte) *channel.Link {
	a := &archive{}
	if !readPlist(payload, a) {
		return nil
	}
	root := object[struct {
		Rich  plist.UID `plist:"richLinkMetadata"`
		Plain plist.UID `plist:"metadata"`
	}](a, a.Top.Root)
	fields := object[struct {
		URL      plist.UID `plist:"URL"`
		Original plist.UID `plist:"originalURL"`
		Title    plist.UID `plist:"title"`
		Summary  plist.UID `plist:"summary"`
		Site     plist.UID `plist:"siteName"`
	}](a, cmp.Or(root.Rich, root.Plain))
	link := channel.Link{
		URL:   cmp.Or(a.url(fields.URL), a.url(fields.Original)),
		Title: object[string](a, fields.Title), Summary: object[string](a, fields.Summary), Site: object[string](a, fields.Site),
	}
	if link == (channel.Link{}) {
		return nil
	}
	return &link
}

// pollItem is a poll, its later list of options, or somebody's votes.
type pollItem struct {
	Title   string `json:"title"`
	Creator string `json:"creatorHandle"`
	Options []struct {
		ID      string `json:"optionIdentifier"`
		Text    string `json:"text"`
		Creator string `json:"creatorHandle"`
	} `json:"orderedPollOptions"`
	Votes []struct {
		Option string `json:"voteOptionIdentifier"`
	} `json:"votes"`
}

func readPoll(payload []byte) *pollItem {
	a := &archive{}
	if !readPlist(payload, a) {
		return nil
	}
	root := object[struct {
		Keys   []plist.UID `plist:"NS.keys"`
		Values []plist.UID `plist:"NS.objects"`
	}](a, a.Top.Root)
	i := slices.IndexFunc(root.Keys, func(key plist.UID) bool { return object[string](a, key) == "URL" })
	if i < 0 || i >= len(root.Values) {
		return nil
	}
	encoded, _, _ := strings.Cut(strings.TrimPrefix(a.url(root.Values[i]), "data:,"), "?")
	data, err := base64.StdEncoding.DecodeString(encoded)
	var message struct {
		Item *pollItem `json:"item"`
	}
	if err != nil || json.Unmarshal(data, &message) != nil {
		return nil
	}
	return message.Item
}
