package contacts_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/contacts"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/testenv"
)

var check = testenv.Check

func newBook(t *testing.T) contacts.Book {
	schema, err := os.ReadFile(testenv.Shared(t, "data/imessage/schema/addressbook-v22-macos26.sql"))
	check(t, err)
	dir := t.TempDir()
	ann := sim.Contact{First: "Ann", Last: "Lée", Nickname: "Annie", Addresses: []string{"\u202a07700 900123\u202c", "ANN@Example.com", "not a number at all"}}
	check(t, sim.WriteContacts(dir, ann))
	check(t, sim.WriteContactsFrom(filepath.Join(dir, "Sources", "cloud"), string(schema), ann,
		sim.Contact{Organization: "Acme\n\u202eLtd\x1b", Addresses: []string{"001 202 555 01 00"}},
		sim.Contact{First: strings.Repeat("é", 100), Addresses: []string{"long@example.com"}},
	))
	return contacts.Book{Dir: dir, Region: "GB"}
}

func TestNamesComeCleanFromEverySource(t *testing.T) {
	want := map[address.Address]string{
		"+447700900123": "Ann Lée", "ann@example.com": "Ann Lée", "+12025550100": "Acme Ltd", "long@example.com": strings.Repeat("é", 63) + "…",
	}
	got, err := newBook(t).Names(t.Context(), append(slices.Collect(maps.Keys(want)), "+13035550100", "group:chat1", ""))
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFind(t *testing.T) {
	book := newBook(t)
	ann := []contacts.Card{{Name: "Ann Lée", Address: "+447700900123"}, {Name: "Ann Lée", Address: "ann@example.com"}}
	for query, want := range map[string][]contacts.Card{" LE\u0301E  ann": ann, "annie": ann, "nobody": nil} {
		if got, err := book.Find(t.Context(), query); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", query, got, err)
		}
	}
	if all, err := book.Find(t.Context(), ""); err != nil || len(all) != 4 {
		t.Errorf("everyone: got %v, %v", all, err)
	}
}

func TestUnreadableContactsAreAnError(t *testing.T) {
	damaged := t.TempDir()
	check(t, os.WriteFile(filepath.Join(damaged, "AddressBook-v22.abcddb"), []byte(strings.Repeat("x", 4096)), 0o600))
	for _, dir := range []string{t.TempDir(), damaged} {
		if _, err := (contacts.Book{Dir: dir}).Names(t.Context(), []address.Address{"+12025550100"}); fault.KindOf(err) != fault.Upstream {
			t.Errorf("got %v", err)
		}
	}
}

func BenchmarkNamesAmong5000Cards(b *testing.B) {
	cards := make([]sim.Contact, 5000)
	for i := range cards {
		cards[i] = sim.Contact{First: fmt.Sprint("Card ", i), Addresses: []string{fmt.Sprintf("(%d) 555-01%02d", 201+i/100, i%100), fmt.Sprintf("card%d@example.com", i)}}
	}
	book := contacts.Book{Dir: b.TempDir(), Region: "US"}
	check(b, sim.WriteContacts(book.Dir, cards...))
	for b.Loop() {
		if names, err := book.Names(b.Context(), []address.Address{"+12025550100", "card7@example.com"}); err != nil || len(names) != 2 {
			b.Fatal(names, err)
		}
	}
}
