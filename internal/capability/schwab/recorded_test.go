package schwab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/capability/schwab/schwabtest"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
	"github.com/whogoes/whogoes/internal/testenv"
)

func recorded(t *testing.T, name string) []byte {
	data, err := os.ReadFile(testenv.Shared(t, "data/mail/schwab/"+name+".json"))
	check(t, err)
	return data
}

func decoded(t *testing.T, data []byte) (value any) {
	check(t, json.Unmarshal(data, &value))
	return value
}

func TestRecordedResponses(t *testing.T) {
	r := start(t)
	r.fake.Answer("GET /accounts/accountNumbers", recorded(t, "account_numbers"))
	r.fake.Answer("GET /accounts", fmt.Appendf(nil, "[%s]", recorded(t, "account")))
	r.fake.Answer("GET /accounts/{hash}/orders", recorded(t, "orders"))
	r.fake.Answer("GET /accounts/{hash}/transactions", recorded(t, "transactions"))
	for name, payload := range map[string]string{"accounts": `{}`, "orders": `{"account":"5678"}`, "transactions": `{"account":"5678","from":"2025-01-01"}`} {
		if got, err := r.do(name, payload); err != nil || strings.Contains(got, "12345678") || !strings.Contains(got, "MRVL  250321C00155000") {
			t.Errorf("%s gave %.300s", name, got)
		}
	}
	const order = `{"account":"5678","side":"buy_to_open","symbol":"SPXW  251212P06790000","quantity":1,"price":1.4}`
	r.fake.Answer("POST /accounts/{hash}/previewOrder", recorded(t, "accepted_preview_order"))
	plan, err := r.planOrder(t.Context(), []byte(order))
	// $140, four commissions of $0.65, and $2.19 in fees.
	if err != nil || plan.Cost.String() != "144.79" || !strings.Contains(fmt.Sprint(plan.Warnings), "weekly option series") {
		t.Errorf("got %+v, %v", plan, err)
	}
	r.fake.Answer("POST /accounts/{hash}/previewOrder", recorded(t, "rejected_preview_order"))
	r.expect("order", order, fault.Invalid, "5-cent increments")
}

func at(value any, keys ...string) any {
	for _, key := range keys {
		fields, _ := value.(object)
		value = fields[key]
	}
	return value
}

// alternatives flattens a schema's references and unions.
func alternatives(spec, schema any, seen map[string]bool) []any {
	if ref, ok := at(schema, "$ref").(string); ok {
		if seen[ref] {
			return nil
		}
		seen[ref] = true
		return alternatives(spec, at(spec, "components", "schemas", path.Base(ref)), seen)
	}
	all := []any{schema}
	for _, union := range []string{"oneOf", "allOf"} {
		members, _ := at(schema, union).([]any)
		for _, member := range members {
			all = append(all, alternatives(spec, member, seen)...)
		}
	}
	return all
}

// strays lists the paths in a value whose name, type or word the spec lacks.
func strays(spec any, schemas []any, value any, where string) (found []string) {
	var options []any
	for _, schema := range schemas {
		options = append(options, alternatives(spec, schema, map[string]bool{})...)
	}
	below := func(keys ...string) (next []any) {
		for _, option := range options {
			if schema := at(option, keys...); schema != nil {
				next = append(next, schema)
			}
		}
		return next
	}
	switch v := value.(type) {
	case object:
		for key, item := range v {
			found = append(found, strays(spec, below("properties", key), item, where+"."+key)...)
		}
	case []any:
		for _, item := range v {
			found = append(found, strays(spec, below("items"), item, where)...)
		}
	default:
		if !slices.ContainsFunc(options, func(option any) bool {
			words, limited := at(option, "enum").([]any)
			goType := map[any]string{"string": "string", "number": "float64", "integer": "float64", "boolean": "bool"}[at(option, "type")]
			return goType == fmt.Sprintf("%T", v) && (!limited || slices.Contains(words, v))
		}) {
			found = append(found, where)
		}
	}
	return found
}

func TestTheFakeAndOurOrdersFitTheSpec(t *testing.T) {
	r, spec := start(t), decoded(t, recorded(t, "trader_api.openapi"))
	o, err := orderPayload{Side: "buy_to_open", Symbol: "AAPL270115C00200000", Quantity: "1", Price: "2", StopPrice: "1"}.check()
	check(t, err)
	body, err := json.Marshal(o.body())
	check(t, err)
	if found := strays(spec, []any{at(spec, "components", "schemas", "OrderRequest")}, decoded(t, body), ""); found != nil {
		t.Errorf("our order strays from the spec at %v", found)
	}
	if types := fmt.Sprint(at(spec, "components", "schemas", "TransactionType", "enum")); types != fmt.Sprint(strings.Split(transactionTypes, ",")) {
		t.Errorf("the spec's transaction types are %s", types)
	}
	r.expect("order", buy, "", "")
	r.fake.AddTransactions(r.time.Now())
	now := []string{r.time.Now().UTC().Format(queryTime)}
	query := url.Values{"fields": {"positions"}, "startDate": now, "endDate": now, "types": {transactionTypes}, "fromEnteredTime": now, "toEnteredTime": now}
	for _, c := range []struct{ method, route, recording string }{
		{http.MethodGet, "/accounts", "account"},
		{http.MethodGet, "/accounts/accountNumbers", "account_numbers"},
		{http.MethodGet, "/accounts/{accountNumber}/orders", "orders"},
		{http.MethodGet, "/accounts/{accountNumber}/transactions", "transactions"},
		{http.MethodPost, "/accounts/{accountNumber}/previewOrder", "accepted_preview_order"},
	} {
		call := func(account string, query url.Values) (*provider.Response, error) {
			return r.api.Do(t.Context(), provider.Request{Method: c.method, Path: strings.Replace(c.route, "{accountNumber}", account, 1), Query: query, JSON: o.body()})
		}
		operation := at(spec, "paths", c.route, strings.ToLower(c.method))
		response, err := call(schwabtest.Hash(schwabtest.Account), query)
		check(t, err)
		schemas, sample := []any{at(operation, "responses", "200", "content", "application/json", "schema")}, decoded(t, recorded(t, c.recording))
		if c.recording == "account" {
			sample = []any{sample}
		}
		// The fake may stray only where Schwab's real answers do.
		allowed := strays(spec, schemas, sample, "")
		for _, stray := range strays(spec, schemas, decoded(t, response.Body), "") {
			if !slices.Contains(allowed, stray) {
				t.Errorf("%s: the fake makes up %s", c.route, stray)
			}
		}
		parameters, _ := at(operation, "parameters").([]any)
		for _, parameter := range parameters {
			if at(parameter, "required") != true {
				continue
			}
			name, account := at(parameter, "name").(string), schwabtest.Hash(schwabtest.Account)
			if name == "accountNumber" {
				account = schwabtest.Account
			}
			without, err := url.ParseQuery(query.Encode())
			check(t, err)
			without.Del(name)
			if _, err := call(account, without); provider.StatusOf(err) != http.StatusBadRequest {
				t.Errorf("%s with a bad %s gave %v", c.route, name, err)
			}
		}
	}
}
