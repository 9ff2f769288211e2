package api_test

import (
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
)

func TestSnazisShapes(t *testing.T) {
	s := serve(t)
	s.anonymous().do("GET /health").is(200, `"ok":true`).has("version")
	s.do("GET /list-new?channel=imessage&since=30&fresh=1").is(200, `"since_minutes":30`).
		has("channel senders.sender senders.message_count senders.latest_at senders.status senders.label senders.contact_name")
	s.do("GET /read?sender="+ann).is(200, `"direction":"incoming"`).
		has("sender channel status since_minutes contact_name messages.date messages.text messages.from_me")
	s.do("GET /check/?sender=%2B12025550142").is(200, `"status":"unknown"`, `"label":null`).has("channel sender contact_name")
	s.do(`POST /label {"sender":"(202) 555-0100","channel":"imessage","name":"Ann"}`).is(200, `"ok":true`).
		has("channel sender label result.sender.sender_address result.sender.channel_id result.sender.status")
	s.do("GET /resolve?name=ANN").is(200, ann).has("channel query matches.sender_address matches.label matches.status matches.contact_name")
	s.do(`POST /send {"recipient":"`+ann+`","channel":"imessage","text":"Yes"}`).is(200, `"ok":true`, `"recipient":"`+ann).has("channel")
	s.do(`POST /notify {"to":"` + sim.OwnerPhone + `","channel":"imessage","message":"Done"}`).is(200).has("ok channel recipient")
	if sends := s.Sends(); len(sends) != 2 || sends[0].Text != "Yes" || !strings.HasSuffix(sends[1].Text, "Done") {
		t.Errorf("Messages got %+v", sends)
	}

	s.do(`POST /action {"channel":"work","action":"markRead","sender":"`+annsMail+`","sinceMinutes":90}`).is(200, `"affected":1`).has("ok channel action")
	id := s.do(`POST /filter/create {"channel":"work","from":"news@example.com","action":"archive"}`).is(200).has("ok channel filter.summary filter.raw").text("filter.id")
	s.do("GET /filter/list?channel=work").is(200, `"count":1`).has("channel filters.id")
	s.do("GET /filter/get?channel=work&id=" + id).is(200).has("channel filter.id")
	id = s.do("PATCH /filter/update?channel=work&id=" + id + ` {"action":"markRead"}`).is(200).has("ok channel").text("filter.id")
	s.do("DELETE /filter/delete?channel=work&id="+id).is(200, `"deleted":true`).has("ok channel id")
	s.do("GET /calendar/list?channel=work").is(200).has("channel count calendars.id calendars.name")
	s.do(`POST /calendar/create {"channel":"work","subject":"Away","start":"2027-03-01","allDay":"true"}`).is(200).
		has("ok channel event.id event.subject event.start event.end event.allDay")
}

func TestSnazisRefusalsAndStatusCodes(t *testing.T) {
	s := serve(t)
	s.Block(config.IMessage, "+12025550143")
	const refusal = `{"status":"%","error":"Sender not approved. No messages for you."}`
	s.do("GET /read?sender="+stranger).is(403, strings.Replace(refusal, "%", "unknown", 1))
	s.do("GET /read?sender=+12025550143").is(403, strings.Replace(refusal, "%", "denied", 1))

	// The verb is checked first, then the token, and then the path.
	s.anonymous().do("PUT /read").is(405)
	unknown := s.as("wrong").do("GET /nowhere").is(401, `{"error":"Unauthorized."}`)
	for name, want := range map[string]string{"WWW-Authenticate": "Bearer", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"} {
		if got := unknown.header.Get(name); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	for request, status := range map[string]int{
		"GET /nowhere": 404, "GET /send": 404, "POST /read": 404,
		"GET /read": 400, "POST /send {": 400, `POST /send {"recipient":"` + ann + `"}`: 400,
		`POST /label {"sender":"` + stranger + `","name":"X"}`: 404,
		"GET /list-new?channel=fax":                            501,
		"GET /filter/list?channel=imessage":                    501,
		"GET /filter/get?channel=work&id=none":                 404,
	} {
		s.do(request).is(status)
	}
	s.do(`POST /calendar/create {"channel":"work","calendar":"none","subject":"A","start":"2027-03-01"}`).is(404).has("available")

	check(t, sim.Behave(s.Messages.Path(), sim.Behaviour{ScriptError: -1743}))
	s.do(`POST /send {"recipient":"`+ann+`","text":"Yes"}`).is(502, `"ok":false`, `"status":"failed"`)
}
