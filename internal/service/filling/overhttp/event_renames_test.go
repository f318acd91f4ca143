package overhttp_test

import (
	"fmt"
	"net/http"
	"testing"

	"countersign/internal/auth"
	"countersign/internal/service/servicetest"
)

const stays = `{kind: event, name: stayed, module: shop, compatibility: BACKWARD, id: id, time: at, personal: [guest, tip],
  erasure: [{of: guest, subject: guest, fields: [guest, tip]}], schema: {type: record, name: Stayed, fields: [{name: id, type: long},
  {name: at, type: timestamp}, {name: room, type: string}, {name: nights, type: int}, {name: guest, type: string}, {name: tip, type: int}]}}
---
{kind: register, name: stays, module: shop, event: stayed, batch_interval: 1h, retention: forever, erasure: none}
---
{kind: object, name: room, module: shop, key: [room], table: {writer: server, refresh: 1h, keep_snapshots: 1d, buckets: 1},
  fields: [{name: room, type: string}, {name: used, type: long, rule: sum}, {name: tips, type: long, rule: sum}, {name: guests, type: string, rule: collect}],
  feeds: [{event: stayed, set: {room: room, used: nights, tips: tip, guests: guest}}]}`

func TestATableGoesOnWhenItsEventRenamesEveryField(t *testing.T) {
	t.Parallel()
	s := withModules(t, []string{"shop"})
	s.Apply(s.Changes(stays)...)
	awaitFill(s, "room", 1)
	owner := s.As("shop-owner")
	stay := func(id int, guest string) {
		line := fmt.Sprintf(`{"id": %d, "at": "2020-10-20T09:00:00Z", "room": "a", "nights": 2, "guest": %q, "tip": 5}`, id, guest)
		owner.Send(http.MethodPost, "/api/v1/events/stayed/records", servicetest.JsonLines, []byte(line)).Want(http.StatusOK)
	}
	wantRow := func(row string) {
		t.Helper()
		owner.Post("/api/v1/tables/room/flush", nil).Want(http.StatusOK)
		owner.Get("/api/v1/tables/room/row?key=a").Want(http.StatusOK, row)
	}
	stay(1, "ann")
	wantRow(`{"room":"a","used":2,"tips":5,"guests":["ann"]}`)
	stay(2, "bo")

	inEvent := []string{`"id":"id"`, `"id":"id2"`, `"time":"at"`, `"time":"at2"`, `"personal":["guest","tip"]`, `"personal":["guest2","tip2"]`,
		`"subject":"guest","fields":["guest","tip"]`, `"subject":"guest2","fields":["guest2","tip2"]`}
	for _, name := range []string{"id", "at", "room", "nights", "guest", "tip"} {
		inEvent = append(inEvent, fmt.Sprintf(`"name":%q`, name), fmt.Sprintf(`"name":"%s2","aliases":[%[1]q]`, name))
	}
	renamed := s.Apply(s.Edit("event/stayed", inEvent...), s.Edit("object/room", `"room":"room"`, `"room":"room2"`, `"nights"`, `"nights2"`, `"tip"`, `"tip2"`, `"guest"`, `"guest2"`))
	if steps := renamed.Plan.Tables[0].Migration.Steps; len(steps) != 1 || renamed.Hazards > 0 {
		t.Errorf("the steps are %+v, and the findings %+v", steps, renamed.Plan.Findings)
	}
	stay(2, "bo")
	stay(3, "cy")
	wantRow(`{"room":"a","used":6,"tips":15,"guests":["ann","bo","cy"]}`)

	eraser := s.With(s.Add(auth.Principal{Name: "privacy", Kind: auth.Service}, auth.ScopeRead, auth.ScopeErase))
	eraser.Post("/api/v1/erasures", `{"of": "guest", "subject": "ann"}`).Want(http.StatusCreated)
	wantRow(`{"room":"a","used":6,"tips":10,"guests":["bo","cy"]}`)

	s.Apply(s.Edit("object/room", `{"name":"used"`, `{"name":"again","type":"long","rule":"sum"},{"name":"used"`, `"used":"nights2"`, `"used":"nights2","again":"nights2"`))
	awaitFill(s, "room", 1)
	wantRow(`{"room":"a","again":6,"used":6,"tips":10,"guests":["bo","cy"]}`)
}
