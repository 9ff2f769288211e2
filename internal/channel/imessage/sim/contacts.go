package sim

import (
	"path/filepath"
	"strings"
)

// Contact is a card in Contacts.
type Contact struct {
	First, Last, Nickname, Organization string
	// Addresses are emails, and numbers as a person would type them.
	Addresses []string
}

const contactsSchema = `
CREATE TABLE Z_PRIMARYKEY (Z_ENT INTEGER PRIMARY KEY, Z_NAME TEXT);
CREATE TABLE ZABCDRECORD (Z_PK INTEGER PRIMARY KEY, Z_ENT INTEGER, ZFIRSTNAME TEXT, ZLASTNAME TEXT, ZNICKNAME TEXT, ZORGANIZATION TEXT);
CREATE TABLE ZABCDPHONENUMBER (Z_PK INTEGER PRIMARY KEY, ZOWNER INTEGER, ZFULLNUMBER TEXT);
CREATE TABLE ZABCDEMAILADDRESS (Z_PK INTEGER PRIMARY KEY, ZOWNER INTEGER, ZADDRESS TEXT);
INSERT INTO Z_PRIMARYKEY VALUES (22, 'ABCDContact');`

// WriteContacts makes one Contacts database in dir, which is the AddressBook
// folder itself or Sources/NAME below it.
func WriteContacts(dir string, cards ...Contact) error {
	return WriteContactsFrom(dir, contactsSchema, cards...)
}

// WriteContactsFrom is WriteContacts with a dump of Apple's schema.
func WriteContactsFrom(dir, schemaSQL string, cards ...Contact) error {
	db, err := CreateFrom(filepath.Join(dir, "AddressBook-v22.abcddb"), schemaSQL)
	if err != nil {
		return err
	}
	person := one[int64](db, "SELECT Z_ENT FROM Z_PRIMARYKEY WHERE Z_NAME = 'ABCDContact'")
	db.Batch(func() {
		for _, c := range cards {
			owner := db.insert("ZABCDRECORD", Columns{
				"Z_ENT": person, "ZFIRSTNAME": orNull(c.First), "ZLASTNAME": orNull(c.Last),
				"ZNICKNAME": orNull(c.Nickname), "ZORGANIZATION": orNull(c.Organization),
			})
			for _, a := range c.Addresses {
				if strings.Contains(a, "@") {
					db.insert("ZABCDEMAILADDRESS", Columns{"ZOWNER": owner, "ZADDRESS": a})
				} else {
					db.insert("ZABCDPHONENUMBER", Columns{"ZOWNER": owner, "ZFULLNUMBER": a})
				}
			}
		}
	})
	return db.Close()
}
