package address

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// mailHosts lets anybody sign up for an address, or relays for those who do.
const mailHosts = `126.com 139.com 163.com 21cn.com abv.bg addy.io aim.com alice.it aliyun.com anonaddy.com anonaddy.me
att.net bell.net bellsouth.net bigpond.com bigpond.net.au bk.ru bluewin.ch blueyonder.co.uk bol.com.br btinternet.com
centrum.cz centurylink.net charter.net comcast.net cox.net daum.net disroot.org duck.com earthlink.net email.com email.cz
foxmail.com free.fr freemail.hu freenet.de frontier.com gmail.com googlegroups.com googlemail.com groups.io
guerrillamail.com hanmail.net hey.com hush.com hushmail.com icloud.com inbox.lv inbox.ru interia.pl juno.com kakao.com
laposte.net libero.it list.ru mac.com mail.com mail.de mail.ru mailbox.org mailfence.com mailinator.com me.com
mozmail.com msn.com nate.com naver.com netzero.net ntlworld.com o2.pl onet.pl onmicrosoft.com op.pl optonline.net
optusnet.com.au orange.fr passmail.net pm.me pobox.com proton.me appleid.com qq.com rambler.ru rediffmail.com riseup.net
roadrunner.com rocketmail.com rogers.com rr.com runbox.com sapo.pt sbcglobal.net seznam.cz sfr.fr shaw.ca
simplelogin.com simplelogin.io sina.cn sina.com sky.com skynet.be sohu.com startmail.com sympatico.ca t-online.de
talktalk.net telenet.be telus.net terra.com.br tiscali.it tuta.com tuta.io tutamail.com ukr.net uol.com.br usa.com
verizon.net virgilio.it virginmedia.com wanadoo.fr web.de windstream.net wp.pl xs4all.nl xtra.co.nz ya.ru yeah.net
ymail.com yopmail.com ziggo.nl zoho.com zoho.eu`

// mailBrands do so under many suffixes: hotmail.com, hotmail.co.uk, hotmail.fr.
const mailBrands = `aol fastmail gmx hotmail live outlook posteo protonmail tutanota yahoo yandex zohomail`

// Shared reports whether a Domain covers unrelated people: it is a public
// suffix such as co.uk, or belongs to a mail host such as gmail.com.
func (a Address) Shared() bool {
	owner, err := publicsuffix.EffectiveTLDPlusOne(a.Host())
	if err != nil {
		return true
	}
	brand, _, _ := strings.Cut(owner, ".")
	return slices.Contains(strings.Fields(mailHosts), owner) || slices.Contains(strings.Fields(mailBrands), brand)
}
