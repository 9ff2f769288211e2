package mask_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/mask"
)

// In these, «…» is a code to hide, ‹…› a link to hide, and ¶ separates fields.
var secrets = []string{
	"Your verification code is «482193».",
	"«G-482193» is your Google verification code.",
	"Your WhatsApp code: «482-193»\nDon't share this code with others",
	"Use «482 193» to verify your Instagram account.",
	"Your Apple Account Code is: «482193». Don't share it with anyone.",
	"«4821» is your Acme code",
	"Your code for Acme is «4821»",
	"Your code is «2024»",
	"Your PIN: «0042»",
	"Telegram code «48219»",
	"code-«482193»",
	"Use «482193» to log in",
	"Your OTP is «4821937560»",
	"Your Steam Guard code\n\n«F7K2P»\n",
	"Your login code is «a8f3k2»",
	"Slack confirmation code: «QWE-RTY»",
	"Your security code is «QWERTY»",
	"Your sign-in code:\n«AB1-2CD»",
	"Your code: \u200e«482193»\u200e",
	"«482193»\n\n@example.com #«482193»",
	"Your verification code¶Hello Ann,\nuse «4821» to continue.",
	"Your Acme code¶Hello Ann,\n\n«482193»\n\nThanks",
	"Your verification code¶«4 | 8 | 2 | 1 | 9 | 3»",
	"Your verification code¶«482193».png",
	"Your passcode is «4 8 2 1 9 3», valid for 10 minutes",
	"OTP «482193» for a payment of $1250.00 with card ending 4417. Call 202-555-0100 or (202) 555 0100.",
	"Security code: «482193»\n© 2026 Acme, 1600 Example Parkway, Springfield, IL 62704",
	"Tu código de verificación es «482193»",
	"Votre code de sécurité : «482 193»",
	"Ihr Bestätigungscode lautet «482193»",
	"Seu código é «4821»",
	"Ваш КОД: «4821»",
	"【示例】您的验证码«482193»，5分钟内有效",
	"認証コードは«４８２１９３»です",
	"[Web발신] 인증번호 [«482193»]를 입력해주세요",
	"رمز التحقق هو «٤٨٢١٩٣»",

	"‹https://example.com/reset-password?token=abcdef›",
	"see ‹https://example.com/auth/magic/9f8e7d6c5b4a›.",
	"‹https://example.com/__/action?mode=x&oobCode=abc›",
	"‹https://example.com/users/password/edit?reset_password_token=x›",
	"‹acme://login/9f8e7d6c5b4a›",
	"‹https://click.example.net/c?u=https%3A%2F%2Fexample.com%2Fverify%2F9f8e7d6c›",
	"[Sign in to Acme](‹https://click.example.net/ls/click?upn=u001.Zk3j9Qw›) [Unsubscribe](https://click.example.net/ls/click?upn=u002.Pq81x7)",
	"Tap to log in: ‹ex.co/x7K2p›",
	"Click ‹https://example.com/t/x7K2p9› to sign in",
	"Reset your password¶Hello,\n\n[Continue](‹https://t.example.net/9f8e7d6c›)\n[Privacy](https://t.example.net/1a2b3c4d) https://example.com/about",
	"[‹https://example.com/verify/9f8e7d6c›](‹https://t.example.net/9f8e7d6c›)",
	"Passwort ändern: <‹https://t.example.net/9f8e7d6c›>",
	"Your code is «4821», or open ‹https://example.com/c/4821›",
}

var ordinary = []string{
	"",
	"See you at 10:30 on 2026-03-04, or 4/5/2026.",
	"It was 1999, and it cost $4500 or 4500 €.",
	"Call me on 202-555-0100, 202 555 0100 or +12025550100",
	"Order 48219375 ships on flight UA1234",
	"My zip code is 62704",
	"The dress code is 1920s, party at 1900",
	"The door code is 4821",
	"Error code 50012 again",
	"Use code SAVE20 at checkout",
	"Your flight's confirmation code is X7K2P9",
	"I wrote that code in 2019 and it has 12000 lines",
	"The code is GREAT",
	"Code review for issue 482193 please",
	"Can you verify invoice 482193?",
	"We sold 482193 of them",
	"thanks @ann #2026",
	"Never share your verification code. Text STOP to 262966. Account ending in 4417, since 2019.",
	"https://example.com/login",
	"Sign in at https://example.com/account/settings",
	"https://example.com/blog/how-to-reset-your-password-3f2a1b4c5d6e",
	"https://example.com/watch?v=dQw4w9WgXcQ&utm_campaign=login",
	"https://example.com/author/9f8e7d6c5b4a and/or [the notes](https://example.com/d/1A2b3C4d5E6f/edit)",
	"The code is at https://example.com/acme/pull/482193",
}

func fields(s string) []string { return strings.Split(s, "¶") }

func unmarked(s string) string {
	return strings.NewReplacer("«", "", "»", "", "‹", "", "›", "").Replace(s)
}

func hidden(s string) string {
	for _, mark := range [][3]string{{"«", "»", mask.HiddenCode}, {"‹", "›", mask.HiddenLink}} {
		for strings.Contains(s, mark[0]) {
			before, rest, _ := strings.Cut(s, mark[0])
			_, after, _ := strings.Cut(rest, mark[1])
			s = before + mark[2] + after
		}
	}
	return s
}

func TestHidesSecretsAndNothingElse(t *testing.T) {
	for _, s := range slices.Concat(secrets, ordinary) {
		got, changed := mask.Message(fields(unmarked(s)), nil)
		if want := fields(hidden(s)); !slices.Equal(got, want) || changed != (hidden(s) != s) {
			t.Errorf("got %q (changed: %t)\nwant %q", got, changed, want)
		}
	}
}

func TestHidesKnownCodesAnywhere(t *testing.T) {
	parts := []string{"say tiger, then tigerlily", "https://example.com/x?q=tiger&more"}
	got, changed := mask.Message(parts, []string{"", "tiger", "tigerlily"})
	want := []string{"say [code hidden], then [code hidden]", "[link hidden]"}
	if !changed || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if parts[0] != "say tiger, then tigerlily" {
		t.Error("the caller's parts changed")
	}
}

func FuzzMessage(f *testing.F) {
	for _, s := range slices.Concat(secrets, ordinary) {
		f.Add(unmarked(s))
	}
	f.Fuzz(func(t *testing.T, s string) {
		planted := "Your verification code is 739164.\nhttps://example.com/reset?token=Zq81Lm0x\n" + s
		got, _ := mask.Message([]string{s, planted}, nil)
		if !strings.HasPrefix(got[1], "Your verification code is [code hidden].\n[link hidden]\n") {
			t.Errorf("other text uncovered a secret: %q", got[1])
		}
		rest := s
		for kept := range strings.SplitSeq(strings.ReplaceAll(got[0], mask.HiddenLink, mask.HiddenCode), mask.HiddenCode) {
			var ok bool
			if _, rest, ok = strings.Cut(rest, kept); !ok {
				t.Fatalf("%q became %q, which it does not hold", s, got[0])
			}
		}
	})
}

func BenchmarkMessage(b *testing.B) {
	texts := map[string]string{"chat": "Running late, see you at the usual place around 7?", "code": "Your verification code is 482193."}
	for _, n := range []int{100, 1000} {
		texts[fmt.Sprint("dense", n)] = strings.Repeat("code 4821 and 77120 https://example.com/a/9f8e7d6c ", n)
	}
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mask.Message([]string{text}, nil)
			}
		})
	}
}
