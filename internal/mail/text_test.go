package mail_test

import (
	"encoding/base64"
	"mime/quotedprintable"
	"strings"
	"testing"
)

func TestTextAsProgramsReallySendIt(t *testing.T) {
	const base64, printable = "\r\nContent-Transfer-Encoding: base64", "\r\nContent-Transfer-Encoding: quoted-printable"
	both := func(plain, html string) string {
		return "--b\r\n\r\n" + plain + "\r\n--b\r\nContent-Type: text/html\r\n\r\n" + html + "\r\n--b--\r\n"
	}
	for name, c := range map[string]struct{ contentType, body, want string }{
		"UTF-8 called ASCII":     {"text/plain; charset=US-ASCII", "Café €5", "Café €5"},
		"Windows with no label":  {"text/plain", "Caf\xe9 \x805", "Café €5"},
		"a charset in the HTML":  {"text/html", `<meta charset="koi8-r">` + "\xe4\xc1", "Да"},
		"a Windows code page":    {"text/plain; charset=CP932", "\x93\xfa\x96\x7b", "日本"},
		"a bounce from Exchange": {"text/plain; charset=unicode-1-1-utf-7", "Delivery failed.", "Delivery failed."},
		"a bare ESC":             {"text/plain; charset=iso-2022-jp" + printable, "\x1b$BF|K\\\x1b(B=21", "日本!"},
		"one endless line":       {"text/html" + printable, strings.Repeat("<b></b>", 9000) + "1=3d1, a=b= \r\nc=\nd=", "1=1, a=bcd"},
		"base64 in pieces":       {"text/plain" + base64, "SGVsbG8=\r\nLCA=QW5u\r\n", "Hello, Ann"},
		"a footer after base64":  {"text/plain" + base64, "SGVsbG8=\r\n______\r\nThe club's list\r\n", "Hello"},
		"a link wrapped in two":  {"text/plain; format=flowed; delsp=yes", "Go to  \r\nhttps://example.org/reset?t=AB \r\nCD\r\n", "Go to https://example.org/reset?t=ABCD"},
		"flowed quotes":          {"text/plain; Format=Flowed", "> one \r\n> two \r\n>> three\r\n From me \r\n-- \r\nAnn", "> one two \n>> three\nFrom me \n-- \nAnn"},
		"lines that are fixed":   {"text/plain", "one \r\ntwo", "one \ntwo"},
		"a stub for plain text":  {"multipart/alternative; boundary=b", both("View online", "We meet on Tuesday in the large hall."), "We meet on Tuesday in the large hall."},
		"a short plain text":     {"multipart/alternative; boundary=b", both("*Yes*, gladly", "<b>Yes</b>, gladly"), "*Yes*, gladly"},
		"a style for print":      {"text/html", `<style media="print">p{display:none}</style><style media="Screen, print">b{display:none}</style><p>seen<b>unseen`, "seen"},
	} {
		if got := read("Content-Type: " + c.contentType + "\r\n\r\n" + c.body); got.Unreadable || got.Text != c.want {
			t.Errorf("%s: got %+v, want %q", name, got, c.want)
		}
	}
}

func TestALongTextIsCutBetweenCharacters(t *testing.T) {
	if got := read("Subject: x\r\n\r\n" + strings.Repeat("€", 2<<20)).Text; !strings.HasPrefix(got, "€€") || !strings.HasSuffix(got, "€\n\n[the rest of this message is too long to read]") {
		t.Errorf("got %.20q … %q", got, got[len(got)-60:])
	}
}

func TestSubjectsAsProgramsReallySendThem(t *testing.T) {
	for raw, want := range map[string]string{
		"Caf\xe9":                "Café",
		"=?utf-8?B?Q2Fmw6k?=":    "Café",
		"=?UTF-8*en?q?a b_c?= d": "a b c d",
		"=?shift_jis?B?k/qW?= =?shift_jis?B?ew==?=":                     "日本",
		"=?iso-2022-jp?B?GyRCRnwbKEI=?= =?iso-2022-jp?B?GyRCS1wbKEI=?=": "日本",
		"Re: =?latin1?Q?=E9?=\t=?utf-8?Q?=C3=A9?= é =?klingon?Q?ok?=":   "Re: éé é ok",
		"is 1+1=?2 =?utf-8?x?y?= =?":                                    "is 1+1=?2 =?utf-8?x?y?= =?",
	} {
		if got := header("Subject: " + raw + "\r\n\r\n").Subject(); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func FuzzEncodingsGiveBackTheBytes(f *testing.F) {
	f.Add([]byte("a =\r\n\x1b\xff=3D" + strings.Repeat("é", 600)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var printable strings.Builder
		encoder := quotedprintable.NewWriter(&printable)
		encoder.Binary = true
		if _, err := encoder.Write(data); err != nil || encoder.Close() != nil {
			t.Fatal(err)
		}
		for encoding, body := range map[string]string{"quoted-printable": printable.String(), "base64": base64.StdEncoding.EncodeToString(data)} {
			if _, got := attachment(t, "Content-Type: a/b\r\nContent-Transfer-Encoding: "+encoding+"\r\n\r\n"+body, 0); got != string(data) {
				t.Errorf("%s gave %q", encoding, got)
			}
		}
	})
}
