package api

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// MaxBody is the largest JSON request.
const MaxBody = 512 << 10

func bodyTooLarge(limit int64) error {
	return fault.TooLarge.Errorf("a request is at most %d KiB; send long content as an uploaded file", limit>>10)
}

func hasBody(method string) bool { return method == http.MethodPost || method == http.MethodPatch }

// Decode reads a request's query, and its JSON body of at most limit bytes. It is
// strict, because a misspelt "draft" must not send a message.
func Decode(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	if hasBody(r.Method) {
		body, err := readBody(w, r, limit)
		if err != nil {
			return err
		}
		if len(bytes.TrimSpace(body)) > 0 {
			if err := config.DecodeJSON(body, into); err != nil {
				return fault.Invalid.Errorf("the request's body: %w", err)
			}
		}
	}
	return decodeQuery(r.URL.RawQuery, into)
}

// readBody reads a JSON request's bytes, within the limits on size and time.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, bodyTooLarge(limit)
	}
	control := http.NewResponseController(w)
	deadline(control.SetReadDeadline, patienceFor(r))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, bodyTooLarge(limit)
	} else if err != nil {
		return nil, brokenBody(err)
	}
	if !utf8.Valid(body) {
		return nil, fault.Invalid.Errorf("the request's body is not UTF-8")
	}
	// Left in place, the deadline would cancel a call that takes longer.
	deadline(control.SetReadDeadline, longestCall)
	return body, nil
}

func brokenBody(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return &Problem{Message: "the request's body came too slowly", Code: fault.Invalid, HTTPStatus: http.StatusRequestTimeout}
	}
	return fault.Invalid.Errorf("the request's body broke off: %w", err)
}

func decodeQuery(raw string, into any) error {
	// A phone number's + is often left unescaped, where it would mean a space.
	query, err := url.ParseQuery(strings.NewReplacer("&sender=+", "&sender=%2B", "&address=+", "&address=%2B").Replace("&" + raw))
	if err != nil {
		return fault.Invalid.Errorf("the query cannot be read: %w", err)
	}
	// Nothing is cached, so every answer is as fresh as snazi's clients may ask.
	query.Del("fresh")
	for name, field := range Fields(reflect.ValueOf(into).Elem()) {
		if values := query[name]; len(values) > 1 {
			return fault.Invalid.Errorf("%s is given twice", name)
		} else if len(values) == 1 && values[0] != "" {
			if err := setField(field, values[0]); err != nil {
				return fault.Invalid.Errorf("%s: %w", name, err)
			}
		}
		query.Del(name)
	}
	for name := range query {
		return fault.Invalid.Errorf("unknown parameter %.64q", name)
	}
	return nil
}

func setField(field reflect.Value, value string) error {
	switch field.Kind() {
	case reflect.String:
		field.SetString(value)
	case reflect.Int:
		n, err := strconv.Atoi(value)
		if err != nil {
			return errors.New("it must be a whole number")
		}
		field.SetInt(int64(n))
	case reflect.Bool:
		b, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("it must be true or false")
		}
		field.SetBool(b)
	default:
		return errors.New("it belongs in the JSON body")
	}
	return nil
}

// Fields yields a struct's fields by their JSON names.
func Fields(value reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for _, field := range reflect.VisibleFields(value.Type()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && name != "-" && !yield(name, value.FieldByIndex(field.Index)) {
				return
			}
		}
	}
}
