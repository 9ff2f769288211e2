package hub_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestChangesInOneMillisecondKeepTheirOrder(t *testing.T) {
	f := setUp(t)
	instant := time.Now()
	f.hub.Now = func() time.Time { return instant }
	var made, listed []string
	for i := range 12 {
		friend := address.Address(fmt.Sprintf("friend%d@example.com", i))
		_, err := f.SetRules(t.Context(), signedIn, policy.Rule{Channel: "mail", Subject: friend, Status: policy.Approved, Rights: policy.Plain})
		f.must(err)
		_, err = f.SignIn(t.Context(), fresh, fmt.Sprint("phone ", i), "password")
		f.must(err)
		made = append(made, fmt.Sprint(friend, " phone ", i, " ", f.ask("stranger"+friend).ID))
	}
	rules, err := f.Rules(t.Context(), "mail")
	f.must(err)
	devices, err := f.Devices(t.Context())
	f.must(err)
	requests, err := f.Requests(t.Context(), hub.RequestQuery{Limit: 100})
	f.must(err)
	for i := range made {
		listed = append(listed, fmt.Sprint(rules[i].Subject, " ", devices[i].Name, " ", requests[i].ID))
	}
	if slices.Reverse(listed); !slices.Equal(listed, made) {
		t.Errorf("oldest first, they are listed as\n%q, but were made as\n%q", listed, made)
	}
}

func TestAClockThatIsSetFarBackIsBelieved(t *testing.T) {
	f := setUp(t)
	f.pass(24 * time.Hour)
	f.ask(ann)
	f.pass(-24 * time.Hour)
	if r := f.ask(bob); r.ExpiresAt.After(f.hub.Now().Add(hub.RequestLasts)) {
		t.Errorf("the request lasts until %s", r.ExpiresAt)
	}
}
