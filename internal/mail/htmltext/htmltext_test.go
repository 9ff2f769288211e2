package htmltext_test

import (
	"fmt"
	"html"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/mail/htmltext"
)

var readable = [][2]string{
	{"<p>One\n two</p><p>Th<b>ree</b><br>four</p>", "One two\n\nThree\nfour"},
	{"<div>a</div><div><br></div><div>b</div>", "a\n\nb"},
	{"&eacute; &#x41; &#66; &#99999999; &amp;lt;", "é A B \ufffd &lt;"},
	{`See <a href="https://example.com/a (b)">the <b>plan</b></a>.`, "See [the plan](https://example.com/a%20%28b%29)."},
	{`<a href="https://example.com">https://example.com</a> <a href="mailto:a@example.com">a@example.com</a>`, "https://example.com a@example.com"},
	{`<a href="javascript://x">x</a> <a href="#top">y</a>`, "x y"},
	{`<a href="https://example.com"><img alt="Sign in"></a><img alt="unseen">`, "[Sign in](https://example.com)"},
	{`<a href="https://example.com"><div>a</div><div>b</div></a>c`, "[a b](https://example.com)\nc"},
	{"<table><tr><th><th>Q1<th>Q2<tr><td>Tea<td><td>4</table>end", "| Q1 | Q2\nTea | | 4\nend"},
	{"<table><tr><td><p>Tea</p></td><td><p>4</p></td></tr></table>", "Tea | 4"},
	{"<table><tr><td>&nbsp;<td>a<br>b<td>c<td></table>", "a\nb\nc"},
	{"<ol><li>a<li>b<ul><li>c</ul></ol>", "1. a\n2. b\n- c"},
	{"<pre>a\n  b</pre>", "a\n  b"},
	{`<td style="font-size:0"><div style="font-size:14px">shown</div></td>`, "shown"},
	{`<style>@media (max-width:400px){.a{display:none}} .b{display:none}</style><p class=a>shown<p class=b>x`, "shown"},
	{`<p hidden>x<p>shown`, "shown"},
	{`<head><title>x</title><body>shown`, "shown"},
	{"می\u200cخواهم \u200c \u200c a", "می\u200cخواهم a"},
}

var hidden = []string{
	`<div style="display: NONE !important">x<b>x</b></div>`,
	`<div style="display:/**/none">x</div>`,
	`<span style="visibility:hidden">x</span>`,
	`<span hidden>x</span>`,
	`<span style="font-size:0px"><i style="font-size:2em">x</i></span>`,
	`<span style="font:0/0 a">x</span>`,
	`<span style="opacity:0.0">x</span>`,
	`<span style="color:transparent">x</span>`,
	`<span style="color:#fff;background:#fff">x</span>`,
	`<div style="max-height:0;overflow:hidden">x</div>`,
	`<div style="position:absolute;left:-9999px">x</div>`,
	`<i class="b Pre">x</i><style>/* c */ u, .pre { display:none }</style>`,
	`<style>@media screen{i#p{opacity:0}}</style><i id=p>x</i>`,
	`<!-- x --><!--[if mso]>x<![endif]--><script>x</script><template><p>x</p></template>`,
	`<span hidden><div></span>x</div></span>`,
	`<div hidden><table><tr><td></div>x</table></div>`,
	`<div hidden/>x</div>`,
	`<a href="https://example.com"><div hidden></a>x</div>`,
	`<a hidden href="https://example.com/x"><img alt=x></a>`,
	"\U000E0078&#xE0078;\u200b\u202e",
	strings.Repeat("<i>", 300) + "<b hidden>x</b>" + strings.Repeat("</i>", 300),
}

func TestKeepsWhatIsSeen(t *testing.T) {
	for _, c := range readable {
		if got := htmltext.Convert(c[0]); got != c[1] {
			t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}

func TestDropsWhatIsHidden(t *testing.T) {
	for _, source := range hidden {
		if got := htmltext.Convert("one " + source + " two"); got != "one two" {
			t.Errorf("%s gave %q", source, got)
		}
	}
}

func FuzzConvert(f *testing.F) {
	for _, c := range readable {
		f.Add(c[0])
	}
	for _, source := range hidden {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		got := htmltext.Convert(source)
		if !utf8.ValidString(got) || htmltext.Visible(got) != got || len(got) > 4*len(source) {
			t.Errorf("%q gave %q", source, got)
		}
		if got := htmltext.Convert("<div hidden>" + html.EscapeString(source) + "</div>"); got != "" {
			t.Errorf("hidden text %q gave %q", source, got)
		}
		const secret = "Zq81Lm0x"
		if got := htmltext.Convert("<b hidden>" + secret + "</b>" + source); strings.Count(got, secret) > strings.Count(htmltext.Convert(source), secret) {
			t.Errorf("%q uncovered earlier text", source)
		}
	})
}

func BenchmarkConvert(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		source := strings.Repeat(`<div><b class="a">word <a href="https://example.com">link</a></x>`, n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(source)))
			for b.Loop() {
				htmltext.Convert(source)
			}
		})
	}
}
