package gmailtest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

const maxBatch = 100

// Batch serves Google's batch protocol over any API. It answers in reverse,
// since the order is not promised.
func Batch(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answers, err := answerParts(api, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "multipart/mixed; boundary=batch_answers")
		for _, answer := range slices.Backward(answers) {
			fmt.Fprintf(w, "--batch_answers\r\n%s\r\n", answer)
		}
		fmt.Fprint(w, "--batch_answers--\r\n")
	})
}

func answerParts(api http.Handler, r *http.Request) (answers [][]byte, err error) {
	kind, params, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil || kind != "multipart/mixed" {
		return nil, errors.New("a batch is multipart/mixed")
	}
	for parts := multipart.NewReader(r.Body, params["boundary"]); ; {
		part, err := parts.NextPart()
		switch {
		case errors.Is(err, io.EOF):
			return answers, nil
		case err != nil:
			return nil, err
		case len(answers) == maxBatch || part.Header.Get("Content-Type") != "application/http":
			return nil, errors.New("a batch holds at most 100 parts, each application/http")
		}
		inner, err := http.ReadRequest(bufio.NewReader(part))
		if err != nil {
			return nil, err
		}
		inner.Header.Set("Authorization", r.Header.Get("Authorization"))
		recorder := httptest.NewRecorder()
		api.ServeHTTP(recorder, inner.WithContext(r.Context()))
		var b bytes.Buffer
		fmt.Fprintf(&b, "Content-Type: application/http\r\nContent-ID: <response-%s>\r\n\r\n", strings.Trim(part.Header.Get("Content-ID"), "<>"))
		fmt.Fprintf(&b, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n\r\n%s", recorder.Code, http.StatusText(recorder.Code), recorder.Body)
		answers = append(answers, b.Bytes())
	}
}
