package api_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/gmail/gmailtest"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/testenv"
)

var update = flag.Bool("update", false, "write docs/openapi.json from the routes")

type object = map[string]any

func openAPIPath(t *testing.T) string { return filepath.Join(testenv.Root(t), "docs", "openapi.json") }

func publicRoutes() []api.Route { return append(routes(api.ForAnyone), routes(api.ForAgents)...) }

// describer writes the document, and gathers its named schemas.
type describer struct {
	t       *testing.T
	schemas map[string]*jsonschema.Schema
}

func (d describer) schema(of reflect.Type) *jsonschema.Schema {
	schema, err := api.Schema(of)
	check(d.t, err)
	return schema
}

func refTo(name string) *jsonschema.Schema {
	return &jsonschema.Schema{Ref: "#/components/schemas/" + name}
}

// content names a type's schema, or with nil stands for raw bytes.
func (d describer) content(of reflect.Type) object {
	if of == nil {
		return object{"application/octet-stream": object{}}
	}
	if of == reflect.TypeFor[json.RawMessage]() {
		return object{"application/json": object{"schema": d.schema(of)}}
	}
	name, schema := strings.ToUpper(of.Name()[:1])+of.Name()[1:], d.schema(of)
	d.share(schema)
	if earlier := d.schemas[name]; earlier != nil && !reflect.DeepEqual(earlier, schema) {
		d.t.Fatalf("two types are named %s", name)
	}
	d.schemas[name] = schema
	return object{"application/json": object{"schema": refTo(name)}}
}

// share refers to a message's schema wherever it recurs.
func (d describer) share(schema *jsonschema.Schema) {
	message := d.schema(reflect.TypeFor[gate.Message]())
	for name, property := range schema.Properties {
		if reflect.DeepEqual(property.Properties, message.Properties) {
			schema.Properties[name] = refTo("Message")
			schema.Properties[name].Description = property.Description
		} else if reflect.DeepEqual(property.Items, message) {
			property.Items = refTo("Message")
		} else if property.Items != nil {
			d.share(property.Items)
		}
	}
}

func (d describer) operation(route api.Route) object {
	responses := object{
		"200":     object{"description": "Done.", "content": d.content(route.Out)},
		"default": object{"$ref": "#/components/responses/Problem"},
	}
	if route.Streams {
		each := d.content(route.Out)["application/json"].(object)["schema"]
		responses["200"] = object{
			"description": "Server-sent events. Each one's data is JSON that fits x-data-schema, and its id resumes the stream, as the Last-Event-ID header or as after. See watch.md.",
			"content":     object{"text/event-stream": object{"schema": object{"type": "string"}, "x-data-schema": each}},
		}
	}
	id := []string{strings.ToLower(route.Method)}
	for word := range strings.FieldsFuncSeq(route.Path, func(r rune) bool { return r == '/' || r == '-' }) {
		id = append(id, strings.ToUpper(word[:1]), word[1:])
	}
	operation := object{"operationId": strings.Join(id, ""), "summary": route.Summary, "responses": responses}
	if route.Access == api.ForAnyone {
		operation["security"] = []any{}
	}
	if route.Holds {
		responses["403"] = object{"$ref": "#/components/responses/HeldOrRefused"}
	}
	if route.Method == http.MethodPost || route.Method == http.MethodPatch {
		operation["requestBody"] = object{"required": true, "content": d.content(route.In)}
	} else if in := d.schema(route.In); len(in.Properties) > 0 {
		var parameters []object
		for _, name := range in.PropertyOrder {
			parameters = append(parameters, object{"name": name, "in": "query", "required": slices.Contains(in.Required, name), "schema": in.Properties[name]})
		}
		operation["parameters"] = parameters
	}
	return operation
}

func describe(t *testing.T) []byte {
	d, paths := describer{t, map[string]*jsonschema.Schema{}}, map[string]object{}
	for _, route := range publicRoutes() {
		if paths[route.Path] == nil {
			paths[route.Path] = object{}
		}
		paths[route.Path][strings.ToLower(route.Method)] = d.operation(route)
	}
	problem := d.content(reflect.TypeFor[api.Problem]())
	raw, err := json.MarshalIndent(struct {
		OpenAPI    string            `json:"openapi"`
		Info       object            `json:"info"`
		Servers    []object          `json:"servers"`
		Security   []object          `json:"security"`
		Paths      map[string]object `json:"paths"`
		Components object            `json:"components"`
	}{
		"3.1.0",
		object{"title": "whogoes", "version": "1", "description": "The agents' side of the gate. api.md explains tokens, held requests and limits."},
		[]object{{"url": "http://localhost:8787"}},
		[]object{{"token": []string{}}},
		paths,
		object{
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer", "description": "From `whogoes agents add`."}},
			"responses": object{
				"Problem":       object{"description": "A refusal or a failure.", "content": problem},
				"HeldOrRefused": object{"description": "With status pending it is held for the owner, and has not happened: follow request.id at /request. Otherwise it is refused.", "content": problem},
			},
			"schemas": d.schemas,
		},
	}, "", "  ")
	check(t, err)
	return append(raw, '\n')
}

func TestTheOpenAPIFileIsCurrent(t *testing.T) {
	want := describe(t)
	if *update {
		check(t, os.WriteFile(openAPIPath(t), want, 0o644))
	}
	got, err := os.ReadFile(openAPIPath(t))
	check(t, err)
	if strings.ReplaceAll(string(got), "\r\n", "\n") != string(want) {
		t.Error("docs/openapi.json is out of date; run `go test ./internal/api -run OpenAPI -update`")
	}
}

// document is the file on disk, which checks exchanges and counts those that it has seen.
type document struct {
	t    *testing.T
	root object
	seen map[string]bool
}

// find follows keys and references, and returns nil if there is nothing there.
func (d document) find(at any, keys ...string) any {
	for _, key := range keys {
		parent, _ := at.(object)
		at = parent[key]
		if child, _ := at.(object); child["$ref"] != nil {
			at = d.find(d.root, strings.Split(child["$ref"].(string), "/")[1:]...)
		}
	}
	return at
}

func (d document) fits(holder any, mediaType, body string) error {
	if d.find(holder, "content", mediaType) == nil {
		return fmt.Errorf("%s is not described", mediaType)
	}
	switch mediaType {
	case "application/json":
		return d.validate(d.find(holder, "content", mediaType, "schema"), body)
	case "text/event-stream":
		_, data, _ := strings.Cut("\n"+body, "\ndata: ")
		return d.validate(d.find(holder, "content", mediaType, "x-data-schema"), data)
	}
	return nil
}

func (d document) validate(against any, body string) error {
	raw, err := json.Marshal(object{"allOf": []any{against}, "$defs": d.find(d.root, "components", "schemas")})
	check(d.t, err)
	var schema jsonschema.Schema
	check(d.t, json.Unmarshal([]byte(strings.ReplaceAll(string(raw), "#/components/schemas/", "#/$defs/")), &schema))
	resolved, err := schema.Resolve(nil)
	check(d.t, err)
	var value any
	check(d.t, json.Unmarshal([]byte(body), &value))
	return resolved.Validate(value)
}

func (d document) agrees(a answer) {
	d.t.Helper()
	parts := strings.SplitN(a.request, " ", 3)
	path, _, _ := strings.Cut(parts[1], "?")
	operation := d.find(d.root, "paths", path, strings.ToLower(parts[0]))
	response := d.find(operation, "responses", fmt.Sprint(a.status))
	if a.text("status") == "pending" && a.status != 200 {
		d.seen[path+" held"] = response != nil
	} else if a.status == 200 {
		d.seen[path] = true
	}
	if response == nil {
		response = d.find(operation, "responses", "default")
	}
	mediaType, _, err := mime.ParseMediaType(a.header.Get("Content-Type"))
	check(d.t, err)
	if err := d.fits(response, mediaType, a.body); err != nil {
		d.t.Errorf("%s answered %s: %v", a.request, a.body, err)
	}
	if len(parts) == 3 && path != "/upload" && a.status != 400 {
		if err := d.fits(d.find(operation, "requestBody"), "application/json", parts[2]); err != nil {
			d.t.Errorf("%s: %v", a.request, err)
		}
	}
}

func TestRealAnswersFitTheOpenAPIFile(t *testing.T) {
	s := serve(t)
	raw, err := os.ReadFile(openAPIPath(t))
	check(t, err)
	d := document{t: t, seen: map[string]bool{}}
	check(t, json.Unmarshal(raw, &d.root))
	try := func(status int, format string, args ...any) answer {
		t.Helper()
		a := s.do(fmt.Sprintf(format, args...)).is(status)
		d.agrees(a)
		return a
	}
	s.Messages.Add(sim.Message{From: ann, Text: "https://example.com", Link: &sim.Link{URL: "https://example.com", Title: "Example"}})
	s.Messages.Add(sim.Message{From: ann, Text: "Your code is 123456", ReplyTo: s.annWrote})

	try(200, `POST /label {"sender":%q,"name":"Ann"}`, ann)
	try(200, `POST /calendar/create {"channel":"work","subject":"Away","start":"2099-03-01","allDay":true}`)
	for _, target := range []string{
		"/health", "/whoami", "/list-new", "/read?sender=" + ann, "/read?channel=work&sender=" + annsMail, "/message?id=" + s.annWrote.GUID,
		"/attachment?id=" + s.annWrote.GUID + "/1", "/search?words=lunch", "/chats", "/check?sender=" + ann, "/resolve", "/capabilities",
		"/calendar/list?channel=work", "/calendar/events?channel=work&start=2099-02-28", "/progress", "/schwab/accounts", "/schwab/transactions?from=2026-01-01",
	} {
		try(200, "GET %s", target)
	}
	events := s.stream("/watch?cursor=spec")
	ready := events()
	d.agrees(ready)
	s.Messages.Add(sim.Message{From: ann, Text: "Still there?"})
	d.agrees(events().is(200, "Still there?"))
	try(200, `POST /watch/ack {"cursor":"spec","id":%q}`, ready.eventID())
	try(200, `POST /watch/next {"cursor":"spec"}`).has("events.message.text")
	try(200, `POST /brief {"ack":true}`)
	const session = "0123456789abcdef"
	told := s.streamBy("POST", "/terminal/attach?session="+session)
	d.agrees(told())
	note := s.Messages.NoteToSelf(sim.SentOnly, sim.Message{Text: "Look", Files: []sim.File{{Name: "a.txt", Data: []byte("A")}}})
	d.agrees(told().is(200, "Look"))
	try(200, `POST /terminal/file {"session":%q,"id":"%s/1"}`, session, note.GUID)
	try(200, `POST /terminal/ack {"session":%q,"id":%q}`, session, note.GUID)
	try(200, `POST /terminal/reply {"session":%q,"text":"Seen"}`, session)
	try(403, `POST /terminal/reply {"session":%q,"chat_id":%q,"text":"Hello"}`, session, stranger)
	try(200, `POST /terminal/access {"session":%q,"command":"policy pairing"}`, session)
	d.agrees(s.streamBy("POST", "/terminal/permit?tool_name=Bash&input_preview=%7B%7D&session="+session)().is(200, "pending"))
	try(200, `POST /terminal/detach {"session":%q}`, session)
	try(200, "GET /threads")
	try(200, `POST /ask {"senders":[%q]}`, stranger)
	try(200, `POST /send {"recipient":%q,"files":[{"upload":%q,"name":"a.txt"}]}`, ann, try(200, "POST /upload bytes").text("id"))
	try(200, `POST /notify {"to":%q,"channel":"work","message":"Done"}`, annsMail)
	try(200, `POST /action {"channel":"work","action":"archive","sender":%q,"sinceMinutes":90}`, annsMail)
	try(200, `POST /do {"name":"schwab.accounts"}`)
	try(200, `POST /schwab/action {"type":"order","payload":{}}`)
	rule := try(200, `POST /filter/create {"channel":"work","from":"news@example.com","action":"archive"}`).text("filter.id")
	rule = try(200, `PATCH /filter/update {"channel":"work","id":%q,"action":"markRead"}`, rule).text("filter.id")
	try(200, "GET /filter/list?channel=work")
	try(200, "GET /filter/get?channel=work&id=%s", rule)

	try(403, `POST /send {"recipient":%q,"text":"Hello"}`, stranger)
	try(403, `POST /notify {"to":%q,"message":"Hello"}`, stranger)
	try(403, `POST /filter/create {"channel":"work","from":"a@example.com","action":"forward","forwardTo":%q}`, gmailtest.ForwardingAddress)
	try(403, `PATCH /filter/update {"channel":"work","id":%q,"action":"delete"}`, rule)
	try(403, `POST /calendar/create {"channel":"work","subject":"Talk","start":"2099-03-01T09:00","attendees":["bob@example.com"]}`)
	held := try(403, `POST /do {"name":"schwab.order","payload":{"amount":5}}`).text("request.id")
	try(200, "GET /request?id=%s", held)
	s.Decide(held, hub.Decision{Approve: true})
	try(200, "GET /requests")
	try(200, "DELETE /filter/delete?channel=work&id=%s", rule)

	try(403, "GET /read?sender=%s", stranger)
	try(400, `POST /send {"darft":true}`)
	try(404, `POST /calendar/create {"channel":"work","calendar":"none","subject":"A","start":"2099-03-01"}`)
	try(501, "GET /chats?channel=fax")
	for _, route := range routes(api.ForAgents) {
		d.agrees(s.anonymous().do(route.Method + " " + route.Path).is(401))
	}

	for _, route := range publicRoutes() {
		if !d.seen[route.Path] {
			t.Errorf("no success of %s was checked; add one", route.Path)
		}
	}
	for what, described := range d.seen {
		if !described {
			t.Errorf("%s, which the file does not say", what)
		}
	}
}
