package outlook

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

const (
	immutableIDs  = `IdType="ImmutableId"`
	maxBatch      = 20
	batchAttempts = 5
	// maxPageBytes has room for a page of the largest headers that Exchange accepts.
	maxPageBytes = 80 << 20
	bigTimeout   = 5 * time.Minute
)

var errMalformed = fault.Upstream.Errorf("Outlook's answer is not as its API documents; try again")

// graph is Microsoft Graph for one account.
type graph struct {
	client *provider.Client
	renew  string
	known  atomic.Pointer[account]
}

// call decodes the answer into out, unless out is nil.
func (g *graph) call(ctx context.Context, req provider.Request, out any) error {
	if out == nil {
		_, err := g.client.Do(ctx, req)
		return g.advise(err)
	}
	return g.advise(g.client.JSON(ctx, req, out))
}

// advise adds the next step to the errors that only the owner can cure.
func (g *graph) advise(err error) error {
	switch code := provider.CodeOf(err); {
	case provider.StatusOf(err) == http.StatusUnauthorized:
		return fault.LoginExpired.Errorf("Microsoft does not accept this login; %s", g.renew)
	case code == "ErrorAccessDenied" || code == "Authorization_RequestDenied":
		return fault.LoginExpired.Errorf("%w: if this login lacks the permission, the owner must %s and grant it", err, g.renew)
	case code == "MailboxNotEnabledForRESTAPI":
		return fault.Config.Errorf("this account has no mailbox at Microsoft; %s with another", g.renew)
	case strings.HasPrefix(code, "ErrorInvalidId"):
		return fault.NotFound.Errorf("%w: it has no such item", err)
	}
	return err
}

func explain(_ int, body []byte) (code string, rateLimited bool) {
	var answer struct{ Error struct{ Code string } }
	if json.Unmarshal(body, &answer) != nil {
		return "", false
	}
	return answer.Error.Code, false
}

type page[T any] struct {
	Value []T
	Next  string `json:"@odata.nextLink"`
}

// pages yields a list's pages, following each next-link unchanged.
func pages[T any](ctx context.Context, g *graph, req provider.Request) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		for req.MaxBytes = maxPageBytes; req.Path != ""; {
			var p page[T]
			if err := g.call(ctx, req, &p); !yield(p.Value, err) || err != nil {
				return
			}
			req.Path, req.Query = p.Next, nil
		}
	}
}

func collect[T any](ctx context.Context, g *graph, req provider.Request) ([]T, error) {
	var all []T
	for values, err := range pages[T](ctx, g, req) {
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

// getAll GETs paths, twenty to a call. It returns a body for each, in order,
// which is nil for an item that does not exist.
func (g *graph) getAll(ctx context.Context, paths []string) ([]json.RawMessage, error) {
	var all []json.RawMessage
	for chunk := range slices.Chunk(paths, maxBatch) {
		bodies, err := g.batch(ctx, chunk)
		if err != nil {
			return nil, err
		}
		all = append(all, bodies...)
	}
	return all, nil
}

type batchRequest struct {
	ID      string            `json:"id"`
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

type batchResponse struct {
	ID      int `json:",string"`
	Status  int
	Headers map[string]string
	Body    json.RawMessage
}

// batch asks again for just the parts that were throttled or failed for the moment.
func (g *graph) batch(ctx context.Context, paths []string) ([]json.RawMessage, error) {
	bodies := make([]json.RawMessage, len(paths))
	waiting := make([]batchRequest, len(paths))
	for i, path := range paths {
		waiting[i] = batchRequest{strconv.Itoa(i), http.MethodGet, path, map[string]string{"Prefer": immutableIDs}}
	}
	for attempt := 0; ; attempt++ {
		var answer struct{ Responses []batchResponse }
		if err := g.call(ctx, provider.Request{
			Method: http.MethodPost, Path: "/$batch", JSON: map[string]any{"requests": waiting}, Repeatable: true, Cost: len(waiting),
		}, &answer); err != nil {
			return nil, err
		}
		var wait time.Duration
		last := errMalformed
		for _, r := range answer.Responses {
			if r.ID < 0 || r.ID >= len(paths) {
				return nil, errMalformed
			}
			if r.Status == http.StatusOK {
				bodies[r.ID] = r.Body
			} else if err := g.advise(g.client.Failure(r.Status, http.Header{"Retry-After": {r.Headers["Retry-After"]}}, r.Body)); fault.KindOf(err) != fault.NotFound {
				failure, ok := errors.AsType[*provider.StatusError](err)
				if !ok || !failure.RateLimited && r.Status < http.StatusInternalServerError {
					return nil, err
				}
				last, wait = err, max(wait, failure.RetryAfter)
				continue
			}
			waiting = slices.DeleteFunc(waiting, func(w batchRequest) bool { return w.ID == strconv.Itoa(r.ID) })
		}
		if len(waiting) == 0 {
			return bodies, nil
		}
		if attempt+1 == batchAttempts || g.client.Backoff(ctx, attempt, wait) != nil {
			return nil, last
		}
	}
}
