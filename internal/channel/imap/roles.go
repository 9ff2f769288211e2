package imap

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"
)

// usualNames are what mail programs call a role's folder where the server marks
// none. The first is the one to create.
func usualNames(role imap.MailboxAttr) []string {
	switch role {
	case imap.MailboxAttrSent:
		return []string{"Sent", "Sent Messages", "Sent Items", "Sent Mail", "Gesendet", "Gesendete Elemente", "Gesendete Objekte",
			"Envoyés", "Éléments envoyés", "Enviados", "Elementos enviados", "Itens Enviados", "Posta inviata", "Verzonden items"}
	case imap.MailboxAttrDrafts:
		return []string{"Drafts", "Draft", "Entwürfe", "Brouillons", "Borradores", "Rascunhos", "Bozze", "Concepten"}
	case imap.MailboxAttrTrash:
		return []string{"Trash", "Deleted Messages", "Deleted Items", "Papierkorb", "Gelöschte Elemente", "Gelöschte Objekte",
			"Corbeille", "Éléments supprimés", "Papelera", "Elementos eliminados", "Lixeira", "Itens Excluídos",
			"Cestino", "Posta eliminata", "Prullenbak", "Verwijderde items"}
	case imap.MailboxAttrJunk:
		return []string{"Junk", "Spam", "Junk E-mail", "Junk Email", "Junk Mail", "Bulk Mail", "Junk-E-Mail", "Spamverdacht",
			"Courrier indésirable", "Correo no deseado", "Lixo Eletrônico", "Posta indesiderata", "Ongewenste e-mail"}
	case imap.MailboxAttrArchive:
		return []string{"Archive", "Archives", "Archiv", "Archivo", "Archivio", "Archief"}
	}
	return nil
}

// classify goes by names also beside a marked folder, since each of the owner's
// programs may keep a trash of its own. Among labels, a name means nothing.
func classify(all []*imap.ListData, labels bool) []folder {
	folders := make([]folder, len(all))
	for i, l := range all {
		sum := sha256.Sum256([]byte(l.Mailbox))
		f := folder{name: l.Mailbox, key: hex.EncodeToString(sum[:6])}
		name := strings.TrimPrefix(l.Mailbox, "INBOX"+string(l.Delim))
		for _, role := range []imap.MailboxAttr{
			imap.MailboxAttrAll, imap.MailboxAttrFlagged, imap.MailboxAttrImportant, imap.MailboxAttrArchive,
			imap.MailboxAttrSent, imap.MailboxAttrDrafts, imap.MailboxAttrJunk, imap.MailboxAttrTrash,
		} {
			if slices.Contains(l.Attrs, role) {
				f.role, f.marked = role, true
			} else if !f.marked && !labels && slices.ContainsFunc(usualNames(role), func(usual string) bool { return strings.EqualFold(usual, name) }) {
				f.role = role
			}
		}
		folders[i] = f
	}
	for i, f := range folders {
		binned := slices.ContainsFunc(folders, func(bin folder) bool {
			return (bin.role == imap.MailboxAttrTrash || bin.role == imap.MailboxAttrJunk) && strings.HasPrefix(f.name, bin.name+string(all[i].Delim))
		})
		filed := (f.role == "" || f.role == imap.MailboxAttrArchive) && !labels && !binned
		folders[i].listed = f.name == "INBOX" || f.role == imap.MailboxAttrSent || filed
	}
	return folders
}
