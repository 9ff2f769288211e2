package schwab

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

const (
	// followUpTime bounds finding out what became of an order.
	followUpTime = time.Minute
	polls        = 5
)

// Outcome is the result of schwab.order and schwab.cancel.
type Outcome struct {
	Account string `json:"account"`
	OrderID string `json:"order_id"`
	// Status is Schwab's own: WORKING, FILLED, CANCELED and so on.
	Status string `json:"status"`
	// Reconciled means that Schwab did not name the order, and it was found in the list.
	Reconciled bool `json:"reconciled,omitempty"`
	// Order is Schwab's whole record, with any fills.
	Order json.RawMessage `json:"order"`
}

func (s *Schwab) place(ctx context.Context, payload json.RawMessage) (any, error) {
	var p plannedOrder
	if err := json.Unmarshal(payload, &p); err != nil {
		return nil, err
	}
	s.placing.Lock()
	defer s.placing.Unlock()
	a, all, err := s.planned(ctx, p.AccountHash)
	if err != nil {
		return nil, err
	}
	// Earlier twins are known by id, which needs no agreement between clocks.
	sent := s.clock.Now()
	earlier, err := s.twins(ctx, a, p.Order, sent)
	if err != nil {
		return nil, err
	}
	response, sendErr := s.api.Do(ctx, provider.Request{Method: http.MethodPost, Path: a.path("/orders"), JSON: p.Order.body()})
	if sendErr != nil && fault.KindOf(sendErr) != fault.Uncertain {
		return nil, fault.KindOf(sendErr).Errorf("the order was not placed: %w", sendErr)
	}

	// From here on the order may exist, so the caller's leaving changes nothing.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), followUpTime)
	defer cancel()
	var id string
	if sendErr == nil {
		id = path.Base(response.Header.Get("Location"))
	}
	var found entered
	reconciled := !isOrderID(id)
	if reconciled {
		var ok bool
		if found, ok = s.reconcile(ctx, a, p.Order, sent, earlier); !ok {
			what := "Schwab accepted the order without naming it"
			if sendErr != nil {
				what = "Schwab did not confirm the order"
			}
			return nil, fault.Uncertain.Errorf("%s, and it cannot be picked out among recent orders; it was not sent again, so check schwab.orders before asking again", what)
		}
		id = string(found.OrderID)
	}
	found = s.follow(ctx, a, id, found, func(status string) bool { return status != "NEW" && status != "PENDING_ACKNOWLEDGEMENT" })
	switch found.Status {
	case "":
		return nil, fault.Uncertain.Errorf("Schwab accepted order %s, but its status cannot be read; check schwab.orders, and do not ask again", id)
	case "REJECTED":
		return nil, fault.Upstream.Errorf("order %s is REJECTED: %s", id, all.mask(cmp.Or(found.StatusDescription, "Schwab gave no reason")))
	}
	return outcome(a, all, found, reconciled)
}

func outcome(a account, all accounts, e entered, reconciled bool) (any, error) {
	record, err := all.release(e.raw)
	if err != nil {
		return nil, fault.Uncertain.Errorf("order %s is %s, but its record cannot be read", e.OrderID, e.Status)
	}
	return Outcome{Account: a.label, OrderID: string(e.OrderID), Status: e.Status, Reconciled: reconciled, Order: record}, nil
}

func isOrderID(id string) bool {
	return id != "" && len(id) < 20 && strings.Trim(id, "0123456789") == ""
}

// twins lists the orders just like o from a day either side of a time, newest first.
func (s *Schwab) twins(ctx context.Context, a account, o order, around time.Time) ([]entered, error) {
	rows, err := s.fetch(ctx, a, orderHistory(), around.Add(-day), around.Add(day))
	if err != nil {
		return nil, err
	}
	var twins []entered
	for _, row := range rows {
		e, err := parseEntered(row)
		if err != nil {
			return nil, err
		}
		if e.is(o) {
			twins = append(twins, e)
		}
	}
	return twins, nil
}

// reconcile looks for the one twin that is new since the order was sent. If a
// twin was lost before, a new one could be either, so neither is claimed.
func (s *Schwab) reconcile(ctx context.Context, a account, o order, sent time.Time, earlier []entered) (entered, bool) {
	maps.DeleteFunc(s.lost, func(_ string, at time.Time) bool { return sent.Sub(at) > day })
	key := a.Hash + o.key()
	_, ambiguous := s.lost[key]
	for attempt := 0; !ambiguous && s.pause(ctx, attempt); attempt++ {
		twins, err := s.twins(ctx, a, o, sent)
		twins = slices.DeleteFunc(twins, func(e entered) bool {
			return slices.ContainsFunc(earlier, func(old entered) bool { return old.OrderID == e.OrderID })
		})
		if err == nil && len(twins) == 1 {
			return twins[0], true
		}
		ambiguous = len(twins) > 1
	}
	s.lost[key] = sent
	return entered{}, false
}

// follow reads an order until its status has settled, and returns the latest
// that it learned. A failed reading leaves that as it was.
func (s *Schwab) follow(ctx context.Context, a account, id string, latest entered, settled func(status string) bool) entered {
	for attempt := 0; (latest.Status == "" || !settled(latest.Status)) && s.pause(ctx, attempt); attempt++ {
		if e, err := s.order(ctx, a, id); err == nil {
			latest = e
		}
	}
	return latest
}

// pause waits before each poll but the first, and reports whether to make it.
func (s *Schwab) pause(ctx context.Context, attempt int) bool {
	return attempt == 0 || attempt < polls && s.clock.Sleep(ctx, 250*time.Millisecond<<attempt) == nil
}

func (s *Schwab) order(ctx context.Context, a account, id string) (entered, error) {
	response, err := s.api.Do(ctx, provider.Request{Path: a.path("/orders/" + id)})
	if err != nil {
		return entered{}, err
	}
	return parseEntered(response.Body)
}
