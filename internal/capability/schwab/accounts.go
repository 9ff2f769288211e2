package schwab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

// scalar is a JSON string or number, as written. Schwab gives ids both ways.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' || raw[0] == 'n' {
		return json.Unmarshal(raw, (*string)(s))
	}
	return json.Unmarshal(raw, (*json.Number)(s))
}

// accountChoice is the part of a payload that names an account.
type accountChoice struct {
	Account       string `json:"account"`
	AccountNumber string `json:"accountNumber"`
}

type account struct {
	Number scalar `json:"accountNumber"`
	Hash   string `json:"hashValue"`
	// label is the shortest ending, of four digits or more, that is only this account's.
	label string
}

func (a account) path(rest string) string { return "/accounts/" + provider.Segment(a.Hash) + rest }

type accounts []account

func (s *Schwab) accounts(ctx context.Context) (accounts, error) {
	var all accounts
	if err := s.api.JSON(ctx, provider.Request{Path: "/accounts/accountNumbers"}, &all); err != nil {
		return nil, err
	}
	if len(all) == 0 || slices.ContainsFunc(all, func(a account) bool { return a.Number == "" || a.Hash == "" }) {
		return nil, fault.LoginExpired.Errorf("this Schwab login has no account linked to it; %s and tick one", renew)
	}
	for i, a := range all {
		digits := 4
		for digits < len(a.Number) && len(all.ending(tail(string(a.Number), digits))) > 1 {
			digits++
		}
		all[i].label = "XXXX" + tail(string(a.Number), digits)
	}
	return all, nil
}

func tail(text string, n int) string { return text[max(len(text)-n, 0):] }

func (all accounts) ending(digits string) accounts {
	return slices.DeleteFunc(slices.Clone(all), func(a account) bool { return !strings.HasSuffix(string(a.Number), digits) })
}

// choose finds the account that a payload names. Its errors do not repeat the name.
func (s *Schwab) choose(ctx context.Context, c accountChoice) (account, accounts, error) {
	if c.Account != "" && c.AccountNumber != "" {
		return account{}, nil, fault.Invalid.Errorf("give account or accountNumber, not both")
	}
	all, err := s.accounts(ctx)
	if err != nil {
		return account{}, nil, err
	}
	digits := strings.NewReplacer("-", "", " ", "").Replace(cmp.Or(c.Account, c.AccountNumber))
	digits = strings.TrimLeft(digits, "Xx*.…•")
	// Only the digits that are shown are compared, or the answers would give away the rest one by one.
	found := slices.DeleteFunc(slices.Clone(all), func(a account) bool {
		shown := strings.TrimLeft(a.label, "X")
		return !strings.HasSuffix(shown, digits) && !strings.HasSuffix(digits, shown)
	})
	if len(found) == 1 {
		return found[0], all, nil
	}
	var labels []string
	for _, a := range all {
		labels = append(labels, a.label)
	}
	if len(found) == 0 {
		return account{}, nil, fault.NotFound.Errorf("no Schwab account ends that way; use one of %s", strings.Join(labels, ", "))
	}
	return account{}, nil, fault.Invalid.Errorf("that could be more than one Schwab account; set account to one of %s", strings.Join(labels, ", "))
}

// planned finds the account that a plan was made for.
func (s *Schwab) planned(ctx context.Context, hash string) (account, accounts, error) {
	all, err := s.accounts(ctx)
	if err != nil {
		return account{}, nil, err
	}
	if i := slices.IndexFunc(all, func(a account) bool { return a.Hash == hash }); i >= 0 {
		return all[i], all, nil
	}
	return account{}, nil, fault.Conflict.Errorf("the account is no longer part of the Schwab login; ask again")
}

// mask hides account numbers in Schwab's prose, which writes 1234-5678 too.
func (all accounts) mask(text string) string {
	for _, a := range all {
		number := string(a.Number)
		last := tail(number, 4)
		text = strings.ReplaceAll(text, number, a.label)
		text = strings.ReplaceAll(text, strings.TrimSuffix(number, last)+"-"+last, a.label)
	}
	return text
}

// release makes one of Schwab's objects fit for an agent, keeping its numbers' digits.
func (all accounts) release(raw json.RawMessage) (json.RawMessage, error) {
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	var value any
	if err := d.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(all.maskValue("", value))
}

func (all accounts) maskValue(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		delete(v, "user") // it holds the owner's Schwab login name
		for name, item := range v {
			v[name] = all.maskValue(name, item)
		}
	case []any:
		for i, item := range v {
			v[i] = all.maskValue(key, item)
		}
	case string, json.Number:
		text := fmt.Sprint(v)
		if i := slices.IndexFunc(all, func(a account) bool { return string(a.Number) == text }); i >= 0 {
			return all[i].label
		}
		if strings.HasSuffix(strings.ToLower(key), "accountnumber") {
			return "XXXX" + tail(text, 4)
		}
		// An order's id may contain an account's digits by chance, and must stay usable.
		if _, isText := v.(string); isText && key != "orderId" {
			return all.mask(text)
		}
	}
	return value
}
