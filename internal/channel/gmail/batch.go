package gmail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

const (
	batchAttempts = 5
	// maxBatchBytes has room for 50 of the largest headers that Gmail accepts.
	maxBatchBytes = 64 << 20
)

// getAll GETs message paths in one call and returns the bodies of those that
// exist. Each part can fail by itself, and only those are asked for again.
func (a api) getAll(ctx context.Context, paths []string) ([][]byte, error) {
	var bodies [][]byte
	for attempt := 0; ; attempt++ {
		answers, err := a.batch(ctx, paths)
		if err != nil {
			return nil, a.advise(err)
		}
		var again []string
		var wait time.Duration
		stale := false
		for i, answer := range answers {
			switch failure, failed := errors.AsType[*provider.StatusError](answer.err); {
			case !failed:
				bodies = append(bodies, answer.body)
			case failure.Status == http.StatusNotFound, len(paths) == 1 && isMissing(answer.err):
			case attempt+1 < batchAttempts && (failure.RateLimited || failure.Status >= http.StatusInternalServerError):
				again, wait = append(again, paths[i]), max(wait, failure.RetryAfter)
			case failure.Status == http.StatusUnauthorized && attempt == 0:
				again, stale = append(again, paths[i]), true
			default:
				return nil, a.advise(answer.err)
			}
		}
		if paths = again; len(paths) == 0 {
			return bodies, nil
		}
		if stale {
			// The client renews a token when a whole call is refused, not a part.
			err = source{a}.Probe(ctx)
		} else if err = a.client.Backoff(ctx, attempt, wait); err != nil {
			err = fault.Throttled.Errorf("waiting for Gmail: %w", err)
		}
		if err != nil {
			return nil, err
		}
	}
}

// isMissing reports whether no message has an id. Gmail calls one that is not hex invalid.
func isMissing(err error) bool {
	return provider.StatusOf(err) == http.StatusNotFound || provider.CodeOf(err) == "invalidArgument"
}

type answer struct {
	body []byte
	err  error
}

// batch returns an answer for each path, in order.
func (a api) batch(ctx context.Context, paths []string) ([]answer, error) {
	if len(paths) == 1 {
		response, err := a.client.Do(ctx, provider.Request{Path: paths[0], Cost: costGet})
		if isMissing(err) {
			return []answer{{err: err}}, nil
		} else if err != nil {
			return nil, err
		}
		return []answer{{body: response.Body}}, nil
	}
	var body bytes.Buffer
	for i, path := range paths {
		fmt.Fprintf(&body, "--part\r\nContent-Type: application/http\r\nContent-ID: <%d>\r\n\r\nGET %s HTTP/1.1\r\n\r\n\r\n", i, path)
	}
	body.WriteString("--part--\r\n")
	response, err := a.client.Do(ctx, provider.Request{
		Method: http.MethodPost, Path: "/batch/gmail/v1", Header: http.Header{"Content-Type": {"multipart/mixed; boundary=part"}},
		Body: body.Bytes(), Repeatable: true, Cost: costGet * len(paths), MaxBytes: maxBatchBytes,
	})
	if err != nil {
		return nil, err
	}
	_, params, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if err != nil {
		return nil, errMalformed
	}
	answers := make([]answer, len(paths))
	parts := multipart.NewReader(bytes.NewReader(response.Body), params["boundary"])
	for range paths {
		part, err := parts.NextPart()
		if err != nil {
			return nil, errMalformed
		}
		i, err := strconv.Atoi(strings.TrimPrefix(strings.Trim(part.Header.Get("Content-ID"), "<>"), "response-"))
		if err != nil || i < 0 || i >= len(paths) {
			return nil, errMalformed
		}
		if answers[i], err = a.readAnswer(part); err != nil {
			return nil, errMalformed
		}
	}
	if slices.ContainsFunc(answers, func(a answer) bool { return a.body == nil && a.err == nil }) {
		return nil, errMalformed
	}
	return answers, nil
}

func (a api) readAnswer(part io.Reader) (answer, error) {
	response, err := http.ReadResponse(bufio.NewReader(part), nil)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return answer{err: a.client.Failure(response.StatusCode, response.Header, body)}, err
	}
	return answer{body: body}, err
}
