package mask

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// cues are lower-case phrases, separated by "|". A phrase that starts or ends
// with a Latin letter matches only at the edge of a word, unless "*" stands there.
type cues string

const (
	// codeCues announce a one-time code anywhere in the message.
	codeCues cues = "verification code*|verification number|verification pin|security code|login code|log-in code|log in code|" +
		"sign-in code|sign in code|signin code|authentication code|auth code|authorization code|authorisation code|" +
		"access code|activation code|reset code|recovery code*|backup code*|temporary code|temporary password|single-use code|" +
		"guard code|launch code|one-time code|one time code|one-time pass*|one time pass*|onetime pass*|one-time pin|one time pin|" +
		"passcode|otp|2fa|mfa|two-factor|two factor|two-step|2-step|to verify your|verify your identity|verify your email|" +
		"verify your phone|this code expires|code will expire|share this code|share the code|share it with anyone|" +
		"following code|enter this code|código de verifica*|codigo de verifica*|código de seguridad|código de segurança|" +
		"código de acceso|código de acesso|código de confirma*|clave dinámica|code de vérification|code de sécurité|" +
		"code de connexion|code de confirmation|usage unique|bestätigungscode|sicherheitscode|verifizierungscode|anmeldecode|" +
		"einmal-code|einmalcode|einmalpasswort|einmalkennwort|mtan|smstan|codice di verifica|codice di sicurezza|codice di accesso|" +
		"verificatiecode|beveiligingscode|inlogcode|engångskod|verifieringskod|engangskode|bekreftelseskode|vahvistuskoodi*|" +
		"kod weryfikacyjny|doğrulama kod*|kode verifikasi|mã xác|код подтверждения|проверочный код|код для входа|одноразовый|" +
		"код підтвердження|验证码|驗證碼|校验码|动态码|動態密碼|認証コード|確認コード|認証番号|ワンタイム|인증번호|인증 번호|인증 코드|" +
		"رمز التحقق|کد تایید|קוד אימות|קוד האימות|ओटीपी|सत्यापन कोड|รหัสยืนยัน"
	// codeWords announce a code only if it stands close by.
	codeWords cues = "code|pin|password|token|código|codigo|clave|codice|kod|kode|kodu|kodunuz|koodi|kód|mã|tan|код|пароль|コード|코드|代码|密码|رمز|קוד|कोड"
	// accountWords do so for six digits or more.
	accountWords cues = "verif*|log in|login|sign in|sign-in|authenticat*|to confirm|to reset"
	// otherCodes come before a code word that means something else.
	otherCodes cues = "zip|postal|post|area|country|dialing|dress|promo|promotion|promotional|discount|coupon|voucher|offer|referral|" +
		"error|status|exit|source|bar|qr|sort|swift|bank|tax|product|item|tracking|booking|reservation|door|gate|garage|building|" +
		"alarm|wifi|wi-fi|color|colour|short|billing|course|penal"
	// otherCodesAfter follow one.
	otherCodesAfter cues = "postal|promo*|de descuento|de desconto|review*|of conduct|hidden"
	// shopWords mark "use code SAVE20" as a bargain, and a confirmation code as a ticket.
	shopWords cues = "% off|checkout|discount|coupon|promo|sale|flight|booking|reservation|itinerary"
	// ties join a code word to its code.
	ties cues = ":|：|=|is|es|est|ist|é|è|är|er|jest|adalah|là|是|为|為|は|는|은|هو"
	// tiesAfter join a code to the words that follow it.
	tiesAfter cues = "is your|is the|as your|es tu|es su|es el|est votre|ist dein*|ist ihr*|é o seu|é seu|è il tuo|is je|is uw|- ваш|— ваш"
	// labels name the ordinary number that follows them.
	labels cues = "order|invoice|flight|ticket|case|ref|reference|account|acct|card|ending|ending in|ending with|tracking|room|suite|unit|" +
		"apt|box|ext|call|text|tel|phone|fax|stop to|help to|booking|reservation|receipt|issue|version|build|zip|pedido|commande|" +
		"bestellung|usd|eur|gbp|inr|rs|chf|cad|aud"
	// units follow an ordinary number.
	units   cues = "usd|eur|gbp|inr|chf|cad|aud|dollars|euros|pounds|points|miles|km|lines|words|people|steps|руб*|元|円|원|年"
	streets cues = "st|street|ave|avenue|rd|road|blvd|boulevard|parkway|pkwy|way|drive|lane"

	// keyCues announce, anywhere in the message, a link that opens an account.
	keyCues cues = "magic link|sign-in link|sign in link|login link|log-in link|reset link|verification link|activation link|" +
		"confirmation link|one-time link|password reset|reset your password|reset the password|verify your email|verify your account|" +
		"confirm your email|confirm your account|activate your account|link to sign in|link to log in|restablecer tu contraseña|" +
		"réinitialiser votre mot de passe|passwort zurücksetzen|redefinir sua senha|сброс пароля|重置密码|パスワードの再設定|비밀번호 재설정"
	// keyWords do so in a link's text, or just before it.
	keyWords cues = "sign in|sign-in|signin|sign me in|log in|log-in|login|log me in|verify|verification|reset|password|activate|" +
		"confirm your|confirm my|confirm email|confirm account|recover|unlock your account|secure your account|it's me|it was me|this was me|" +
		"iniciar sesión|inicia sesión|contraseña|verifica*|se connecter|connexion|mot de passe|vérifi*|anmelden|passwort|bestätigen|" +
		"senha|accedi|inloggen|wachtwoord|войти|пароль|подтверд|登录|登入|密码|验证|ログイン|パスワード|로그인|비밀번호"
	// keyPaths do so in a link's address.
	keyPaths cues = "login*|log-in|log_in|signin|sign-in|sign_in|magic*|reset*|*password*|verify*|verification|confirm|confirmation|" +
		"confirmemail|activate|activation|auth|authenticate|authorize|otp|sso|recover|recovery|onetime|one-time"
	// keyParameters hold a secret whatever else the address says.
	keyParameters cues = "oobcode=|token_hash=|access_token=|id_token=|auth_token=|authtoken=|login_token=|logintoken=|" +
		"magic_token=|reset_token=|resettoken=|password_token=|confirmation_token=|verification_token=|otp=|token=eyj*"
	// plainLinks are the other links in a mail that holds a key.
	plainLinks cues = "unsubscribe|privacy|terms|help|support|contact|preferences|learn more|blog|docs"
)

// in reports whether s holds one of the cues.
func (c cues) in(s string) bool {
	return c.find(s, func(int, int) bool { return true })
}

// find reports whether accept takes some place where a cue stands in s.
func (c cues) find(s string, accept func(start, end int) bool) bool {
	for cue := range strings.SplitSeq(string(c), "|") {
		phrase := strings.Trim(cue, "*")
		for from := 0; ; {
			i := strings.Index(s[from:], phrase)
			if i < 0 {
				break
			}
			start, end := from+i, from+i+len(phrase)
			joinedLeft := start > 0 && isLower(cue[0]) && isLower(s[start-1])
			joinedRight := end < len(s) && isLower(cue[len(cue)-1]) && isLower(s[end])
			if !joinedLeft && !joinedRight && accept(start, end) {
				return true
			}
			from = end
		}
	}
	return false
}

func (c cues) starts(s string) bool {
	return c.find(s, func(start, _ int) bool { return start == 0 })
}

func (c cues) ends(s string) bool {
	return c.find(s, func(_, end int) bool { return end == len(s) })
}

// fold lowers the case of s without moving any offset.
func fold(s string) string {
	b := []byte(s)
	for i, r := range s {
		if low := unicode.ToLower(r); low != r && utf8.RuneLen(low) == utf8.RuneLen(r) {
			utf8.EncodeRune(b[i:], low)
		}
	}
	return string(b)
}

func isLower(c byte) bool { return c >= 'a' && c <= 'z' }

func isLetter(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }

func isDigit(r rune) bool {
	return r >= '0' && r <= '9' || r >= utf8.RuneSelf && unicode.IsDigit(r)
}

func isAlnum(r rune) bool { return isLetter(r) || isDigit(r) }
