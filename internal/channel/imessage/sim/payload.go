package sim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"howett.net/plist"
)

const (
	linkBalloon = "com.apple.messages.URLBalloonProvider"
	pollBalloon = "com.apple.messages.MSMessageExtensionBalloonPlugin:0000000000:com.apple.messages.Polls"
)

type dict = map[string]any

// Link makes a row a link preview. Written within seconds of the same author's
// text, the two rows are one message.
type Link struct{ URL, Title, Summary, Site string }

// Payload returns the preview as Messages archives it.
func (l Link) Payload() []byte {
	return archive(
		dict{"richLinkMetadata": plist.UID(2)},
		dict{"URL": plist.UID(3), "originalURL": plist.UID(3), "title": plist.UID(5), "summary": plist.UID(6), "siteName": plist.UID(7)},
		dict{"NS.base": plist.UID(0), "NS.relative": plist.UID(4)},
		l.URL, l.Title, l.Summary, l.Site)
}

// Poll makes a row a poll.
type Poll struct {
	Title   string
	Options []Option
}

// Option is one of a poll's answers. By is who added it, if not the row's author.
type Option struct{ Text, By string }

func (p Poll) payload(author string) []byte {
	var options []dict
	for i, o := range p.Options {
		options = append(options, dict{"optionIdentifier": optionID(i), "text": o.Text, "creatorHandle": cmp.Or(o.By, author)})
	}
	return pollPayload(dict{"title": p.Title, "creatorHandle": author, "orderedPollOptions": options})
}

func optionID(index int) string { return GUID(fmt.Sprint("option", index)) }

func pollPayload(item dict) []byte {
	return archive(
		dict{"NS.keys": []plist.UID{2}, "NS.objects": []plist.UID{3}},
		"URL",
		dict{"NS.base": plist.UID(0), "NS.relative": plist.UID(4)},
		"data:,"+base64.StdEncoding.EncodeToString(must(json.Marshal(dict{"version": 1, "item": item})))+"?src=p")
}

// archive numbers objects from 1, the root, as NSKeyedArchiver does.
func archive(objects ...any) []byte {
	return binaryPlist(dict{
		"$archiver": "NSKeyedArchiver", "$version": 100000,
		"$top": dict{"root": plist.UID(1)}, "$objects": append([]any{"$null"}, objects...),
	})
}

func binaryPlist(v dict) []byte { return must(plist.Marshal(v, plist.BinaryFormat)) }

// must is for encoding this package's own literals, which cannot fail.
func must(data []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return data
}
