package provider_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
	"github.com/whogoes/whogoes/internal/provider/providertest"
)

type rig struct {
	*provider.Client
	server *httptest.Server
	clock  *providertest.Clock
	calls  atomic.Int32
}

func start(t *testing.T, config provider.Config, handler http.HandlerFunc) *rig {
	t.Helper()
	r := &rig{clock: providertest.NewClock()}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.calls.Add(1)
		handler(w, req)
	}))
	t.Cleanup(r.server.Close)
	config.Name, config.BaseURL, config.Clock = "Acme", r.server.URL+"/v1", r.clock.Provider()
	config.Token = func(_ context.Context, rejected string) (string, error) { return rejected + "private", nil }
	var err error
	if r.Client, err = provider.New(config); err != nil {
		t.Fatal(err)
	}
	return r
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, "private words")
	}
}

func TestOnlySafeCallsAreRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		handler             http.HandlerFunc
		getKind, postKind   fault.Kind
		getCalls, postCalls int32
	}{
		"500":         {status(500), fault.Upstream, fault.Uncertain, 5, 1},
		"429":         {status(429), fault.Throttled, fault.Throttled, 5, 1},
		"403 as rate": {status(403), fault.Throttled, fault.Throttled, 5, 1},
		"long pause":  {status(429, "Retry-After", "3600"), fault.Throttled, fault.Throttled, 1, 1},
		"400":         {status(400), fault.Upstream, fault.Upstream, 1, 1},
		"404":         {status(404), fault.NotFound, fault.NotFound, 1, 1},
		"401":         {status(401), fault.LoginExpired, fault.LoginExpired, 2, 2},
		"redirect":    {status(307, "Location", "/v1/elsewhere"), fault.Upstream, fault.Uncertain, 1, 1},
		"not JSON":    {status(200), fault.Upstream, fault.Uncertain, 1, 1},
		"cut body":    {status(200, "Content-Length", "99"), fault.Upstream, fault.Uncertain, 5, 1},
		"dropped":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, fault.Upstream, fault.Uncertain, 5, 1},
		"too big":     {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("1", 101)) }, fault.TooLarge, fault.Uncertain, 1, 1},
		"hang":        {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, fault.Upstream, fault.Uncertain, 1, 1},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			t.Run(name+" "+method, func(t *testing.T) {
				t.Parallel()
				r := start(t, provider.Config{Timeout: time.Second, AtOnce: 1, Explain: func(status int, body []byte) (string, bool) { return string(body), status == 403 }}, c.handler)
				err := r.JSON(t.Context(), provider.Request{Method: method, Path: "/private", MaxBytes: 100}, new(any))
				kind, calls := c.getKind, c.getCalls
				if method == http.MethodPost {
					kind, calls = c.postKind, c.postCalls
				}
				if fault.KindOf(err) != kind || r.calls.Load() != calls || strings.Contains(err.Error(), "private") {
					t.Errorf("got %s (%v) after %d calls, want %s after %d, and nothing private", fault.KindOf(err), err, r.calls.Load(), kind, calls)
				}
			})
		}
	}
}

func TestNetHTTPDoesNotResendOnAWarmConnection(t *testing.T) {
	r := start(t, provider.Config{}, func(_ http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/v1/drop" {
			panic(http.ErrAbortHandler)
		}
	})
	if _, err := r.Do(t.Context(), provider.Request{Method: http.MethodPost, Path: "/warm"}); err != nil {
		t.Fatal(err)
	}
	_, err := r.Do(t.Context(), provider.Request{Method: http.MethodPost, Path: "/drop", Header: http.Header{"Idempotency-Key": {"1"}}})
	if fault.KindOf(err) != fault.Uncertain || r.calls.Load() != 2 {
		t.Errorf("got %v after %d calls", err, r.calls.Load())
	}
}

func TestACallThatNeverLeftIsAnOrdinaryFailure(t *testing.T) {
	r := start(t, provider.Config{}, status(200))
	r.server.Close()
	if _, err := r.Do(t.Context(), provider.Request{Method: http.MethodPost}); fault.KindOf(err) != fault.Upstream {
		t.Errorf("got %v", err)
	}
}

func TestRefreshesOnceAndSitsOutRetryAfter(t *testing.T) {
	var r *rig
	r = start(t, provider.Config{}, func(w http.ResponseWriter, req *http.Request) {
		if r.calls.Load() == 1 {
			status(429, "Retry-After", "40")(w, req)
		} else if r.calls.Load() == 2 {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			fmt.Fprint(w, req.Header.Get("Authorization"), " ", req.RequestURI)
		}
	})
	began := r.clock.Now()
	got, err := r.Do(t.Context(), provider.Request{Path: "/" + provider.Segment("a/b?"), Query: url.Values{"q": {"x +y"}}})
	if err != nil || string(got.Body) != "Bearer privateprivate /v1/a%2Fb%3F?q=x%20%2By" || r.clock.Now().Sub(began) != 40*time.Second {
		t.Errorf("got %s, %v after %s", got.Body, err, r.clock.Now().Sub(began))
	}
}

func TestTheTokenStaysWithItsOrigin(t *testing.T) {
	echo := func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, req.Header.Get("Authorization")) }
	r, other := start(t, provider.Config{}, echo), start(t, provider.Config{}, echo)
	for _, path := range []string{other.server.URL + "/next", "/" + provider.Segment("..") + "/x", "/" + provider.Segment("../x")} {
		if _, err := r.Do(t.Context(), provider.Request{Path: path}); err == nil || r.calls.Load()+other.calls.Load() != 0 {
			t.Errorf("%s was called: %v", path, err)
		}
	}
	if got, err := r.Do(t.Context(), provider.Request{Path: other.server.URL, Anonymous: true}); err != nil || len(got.Body) != 0 {
		t.Errorf("an anonymous call gave %v, %v", got, err)
	}
	for raw, want := range map[string]bool{"https://example.com": true, "http://[::1]:1": true, "http://example.com": false, "http://127.0.0.1.example.com": false, "https://a:b@example.com": false} {
		if _, err := provider.SecureURL(raw); (err == nil) != want {
			t.Errorf("SecureURL(%s) = %v", raw, err)
		}
	}
}

func TestNoWindowExceedsTheQuota(t *testing.T) {
	r := start(t, provider.Config{Quota: provider.Quota{Units: 100, Per: time.Minute}}, status(200))
	rapid.Check(t, func(t *rapid.T) {
		costs := rapid.SliceOfN(rapid.IntRange(1, 100), 1, 8).Draw(t, "costs")
		var times []time.Time
		for i, cost := range costs {
			r.clock.Advance(time.Duration(rapid.IntRange(0, 40).Draw(t, "gap")) * time.Second)
			if _, err := r.Do(context.Background(), provider.Request{Cost: cost}); err != nil {
				t.Fatal(err)
			}
			times = append(times, r.clock.Now())
			spent := 0
			for j, at := range times {
				if times[i].Sub(at) < time.Minute {
					spent += costs[j]
				}
			}
			if spent > 100 {
				t.Fatalf("%d units in a minute", spent)
			}
		}
	})
}

func TestAStreamHoldsItsSlotUntilClosed(t *testing.T) {
	r := start(t, provider.Config{AtOnce: 1}, status(200))
	stream, err := r.Stream(t.Context(), provider.Request{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := r.Do(ctx, provider.Request{}); err == nil || r.calls.Load() != 1 {
		t.Errorf("a second call went out: %v", err)
	}
	if text, err := io.ReadAll(stream); err != nil || string(text) != "private words" || stream.Close() != nil {
		t.Errorf("read %q, %v", text, err)
	}
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() {
			if _, err := r.Do(t.Context(), provider.Request{}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}
