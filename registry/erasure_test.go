package registry

import (
	"fmt"
	"testing"
)

const moves = `
{kind: event, name: moved, module: commerce, id: e, time: at, compatibility: NONE, personal: [address], schema: {type: record, name: M, fields: [
  {name: e, type: string}, {name: at, type: {type: long, logicalType: timestamp-millis}}, {name: who, type: long}, {name: address, type: string}]}}
---
{kind: object, name: home, module: commerce, key: [who], table: {refresh: stream, keep_snapshots: 1d},
 fields: [{name: who, type: long}, {name: address, type: string, rule: latest}], feeds: [{event: moved, set: {who: who, address: address}}]}`

func withErasure(t *testing.T, c *Catalog, subject, field string) Change {
	t.Helper()
	return edited(t, c, "event/moved", `"personal":`, fmt.Sprintf(`"erasure":[{"of":"member","subject":%q,"fields":[%q]}],"personal":`, subject, field))
}

func TestAStoredPersonalFieldThatNoErasureListsIsAHazardOnce(t *testing.T) {
	t.Parallel()
	c := factory(t)
	wantFindings(t, c.Plan(changesOf(t, moves), anyone), "hazard personal-not-erasable")
	wantFindings(t, c.Plan(changesOf(t, moves)[:1], anyone))
	c = applied(t, c, changesOf(t, moves)...)
	wantFindings(t, c.Plan([]Change{edited(t, c, "object/home", `"1d"`, `"2d"`)}, anyone))
	if got := fmt.Sprint(c.Unerasable(func(string) bool { return false })); got != "[{moved commerce [address] moved [home]}]" {
		t.Errorf("what no erasure reaches is %s", got)
	}

	unlisted := edited(t, c, "event/moved")
	listed := applied(t, c, withErasure(t, c, "who", "address"))
	if left := listed.Unerasable(func(string) bool { return false }); len(left) > 0 {
		t.Errorf("no erasure reaches %v", left)
	}
	wantFindings(t, listed.Plan([]Change{unlisted}, anyone), "hazard personal-not-erasable")

	kept := applied(t, c, changesOf(t, "{kind: register, name: moves, module: commerce, event: moved, batch_interval: 1m, retention: 1y, erasure: [{of: member, subject: who, fields: [address]}]}")...)
	wantFindings(t, kept.Plan([]Change{deleting(t, "register/moves")}, anyone), "hazard personal-not-erasable", "hazard register-deleted")
}

func TestAnEventsErasureIsChecked(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, moves)...)
	for _, entry := range [][2]string{{"whom", "address"}, {"at", "address"}, {"who", "street"}} {
		wantFindings(t, c.Plan([]Change{withErasure(t, c, entry[0], entry[1])}, anyone), "error event-erasure-invalid")
	}
	wantFindings(t, c.Plan([]Change{withErasure(t, c, "e", "address")}, anyone), "note erasure-cannot-find-rows")

	// The field leaves the event, and stays listed for the sake of the table.
	c = applied(t, c, withErasure(t, c, "who", "address"))
	wantFindings(t, c.Plan([]Change{
		edited(t, c, "event/moved", `,{"name":"address","type":"string"}`, ``, `"personal":["address"]`, `"personal":[]`),
		edited(t, c, "object/home", `"address":"address"`, `"address":"e"`),
	}, anyone), "hazard table-feed-changed")
}

func TestARegisterErasesWhatItsEventLists(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, moves)...)
	c = applied(t, c, withErasure(t, c, "who", "address"))
	for listed, want := range map[string]string{
		"none": "[{member who [address]}]",
		"[{of: member, subject: who, fields: [address]}]": "[{member who [address]}]",
		"[{of: tenant, subject: who, fields: [address]}]": "[{tenant who [address]} {member who [address]}]",
	} {
		_, layout := applied(t, c, changesOf(t, "{kind: register, name: moves, module: commerce, event: moved, batch_interval: 1m, retention: 1y, erasure: "+listed+"}")...).Register("moves")
		if got := fmt.Sprint(layout.Erasure); got != want {
			t.Errorf("with %s it erases %s", listed, got)
		}
	}
}
