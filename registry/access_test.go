package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"countersign/internal/finding"
	"countersign/internal/lineage"
)

const signUps = `
{kind: event, name: signed-up, module: commerce, id: e, time: at, compatibility: NONE, personal: [email], schema: {type: record, name: S, fields: [
  {name: e, type: string}, {name: at, type: {type: long, logicalType: timestamp-millis}}, {name: who, type: long}, {name: note, type: string}, {name: email, type: string}]}}
---
{kind: register, name: signups, module: commerce, event: signed-up, batch_interval: 1m, retention: 1y, erasure: [{of: member, subject: who, fields: [email]}]}
---
{kind: object, name: member, module: commerce, key: [who], table: {refresh: stream, keep_snapshots: 1d, engine: partial-update},
 fields: [{name: who, type: long}, {name: note, type: string, rule: latest}, {name: email, type: string, rule: latest}],
 feeds: [{event: signed-up, set: {who: who, note: note, email: email}}]}
---
{kind: subscription, name: s, module: pager, event: signed-up}
---
{kind: subscription, name: all, module: pager, object: member}
---
{kind: subscription, name: mailer, module: board, object: member, fields: [who, email]}`

func withheld(access Access) string {
	var names []string
	for _, column := range access.Personal {
		if !column.Readable() {
			names = append(names, column.Name)
		}
	}
	return strings.Join(names, " ")
}

func only(module string) func(string) bool { return func(other string) bool { return other == module } }

func wantWithheld(t *testing.T, c *Catalog, holder, module, want string) {
	t.Helper()
	access := c.TableAccess(holder, only(module))
	if _, layout := c.Register(holder); layout != nil {
		access = c.RegisterAccess(layout, only(module))
	}
	if got := withheld(access); got != want {
		t.Errorf("%s withholds %q from %s, want %q", holder, got, module, want)
	}
}

func wantGain(t *testing.T, plan *Plan, severity finding.Severity, owner, sentence string) {
	t.Helper()
	if !slices.ContainsFunc(finding.Of(severity, plan.Findings), func(f finding.Finding) bool { return strings.HasPrefix(f.Message, sentence) }) {
		t.Errorf("no %s says %q: %+v", severity, sentence, plan.Findings)
	}
	if !slices.ContainsFunc(plan.Approvers, func(a Approver) bool {
		return a.Module == owner && strings.Contains(strings.Join(a.Reasons, " "), "would be able to read personal data")
	}) {
		t.Errorf("%s is not told: %+v", owner, plan.Approvers)
	}
}

func readerOf(t *testing.T, c *Catalog, field string) Change {
	t.Helper()
	return edited(t, c, "subscription/s", `"event":`, `"reader":{"type":"record","name":"S","fields":[{"name":"`+field+`","type":"string","default":""}]},"event":`)
}

func TestAFormerNameOpensAColumnOnlyWithItsOwner(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, signUps)...)
	rename := []Change{
		edited(t, c, "event/signed-up", `["email"]`, `["contact"]`, `"name":"email"`, `"name":"contact","aliases":["email"]`),
		edited(t, c, "object/member", `"email":"email"`, `"email":"contact"`),
	}
	wantFindings(t, c.Plan(rename, anyone))
	c = applied(t, c, rename...)
	wantWithheld(t, c, "signups", "pager", "contact")
	plan := c.Plan([]Change{readerOf(t, c, "email")}, anyone)
	wantGain(t, plan, finding.Hazard, "commerce", "pager would be able to read the personal field contact of the event signed-up.")
}

func TestAReaderThatWaitsForAFieldIsNamedWhenItComes(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, signUps)...)
	c = applied(t, c, readerOf(t, c, "phone"))
	plan := c.Plan([]Change{
		edited(t, c, "event/signed-up", `["email"]`, `["email","phone"]`, `{"name":"email"`, `{"name":"phone","type":"string","default":""},{"name":"email"`),
		edited(t, c, "register/signups", `["email"]`, `["email","phone"]`),
	}, anyone)
	wantFindings(t, plan, "hazard personal-access-widened")
	wantGain(t, plan, finding.Hazard, "commerce", "pager would be able to read the personal field phone")
}

func TestListingAPersonalFieldIsSaidWithoutAHazard(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, signUps)...)
	for _, name := range []string{"s", "all"} {
		plan := c.Plan([]Change{edited(t, c, "subscription/"+name, `"module":"pager"`, `"module":"pager","fields":["email"]`)}, anyone)
		wantFindings(t, plan)
		wantGain(t, plan, finding.Note, "commerce", "pager would be able to read the personal field email")
	}
}

func TestADroppedColumnStaysWithItsReaders(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, signUps)...)
	drop := []Change{
		edited(t, c, "object/member", `,{"name":"email","type":"string","rule":"latest"}`, ``, `"email":"email",`, ``),
		edited(t, c, "subscription/mailer", `,"email"`, ``),
	}
	wantFindings(t, c.Plan(drop[:1], anyone), "error subscribed-field-missing", "hazard table-column-dropped")
	wantFindings(t, c.Plan(drop, anyone), "hazard table-column-dropped", "note personal-values-remain")
	c = applied(t, c, drop...)
	wantWithheld(t, c, "member", "pager", "email")
	wantWithheld(t, c, "member", "board", "")

	ask := edited(t, c, "subscription/all", `"object":`, `"fields":["email"],"object":`)
	wantGain(t, c.Plan([]Change{ask}, anyone), finding.Note, "commerce", "pager would be able to read the personal field email of the table member")
	wantWithheld(t, applied(t, c, ask), "member", "pager", "")

	// A harmless field takes the name, and whoever lists it would get the old files too.
	c = applied(t, c, edited(t, c, "object/member", `"fields":[`, `"fields":[{"name":"email","type":"string","rule":"latest"},`, `"set":{`, `"set":{"email":"note",`))
	wantWithheld(t, c, "member", "pager", "email")
	wantGain(t, c.Plan([]Change{ask}, anyone), finding.Hazard, "commerce", "pager would be able to read the personal field email of the table member")
}

func TestAMarkCoversWhatAFieldLeftBehind(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, signUps)...)
	c = applied(t, c, edited(t, c, "object/member", `"note":"note"`, `"note":"e"`))
	c = applied(t, c, edited(t, c, "event/signed-up", `["email"]`, `["email","note"]`), edited(t, c, "register/signups", `["email"]`, `["email","note"]`))
	wantWithheld(t, c, "member", "board", "note")
	c = applied(t, c, edited(t, c, "event/signed-up", `,"note"]`, `]`, `{"name":"note","type":"string"},`, ``))
	wantWithheld(t, c, "member", "board", "note")
}

func TestTheSenderIsAskedWhenAnothersTablePassesItsValuesOn(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, strings.ReplaceAll(strings.Replace(signUps, "name: member, module: commerce", "name: member, module: finance", 1),
		"rule: latest", "rule: latest, writers: [commerce]"))...)
	plan := c.Plan([]Change{edited(t, c, "subscription/all", `"object":`, `"fields":["email"],"object":`)}, anyone)
	if got := signers(plan); got != "commerce finance pager" {
		t.Errorf("it is signed by %q", got)
	}
}

func TestOneBranchOfAUnionDoesNotOpenAnother(t *testing.T) {
	t.Parallel()
	const (
		last4 = `{name: last4, type: string}`
		card  = `{type: record, name: Card, namespace: pay, fields: [` + last4 + `, {name: number, type: string}]}`
		less  = `{type: record, name: Card, namespace: pay, fields: [` + last4 + `]}`
		cash  = `{type: record, name: Cash, fields: [{name: till, type: string}]}`
	)
	c := applied(t, factory(t), changesOf(t, `
{kind: event, name: paid, module: commerce, id: e, time: at, personal: [by.Card.number], schema: {type: record, name: P, fields: [
  {name: e, type: string}, {name: at, type: {type: long, logicalType: timestamp-millis}}, {name: who, type: long}, {name: by, type: [`+card+`, `+cash+`]}]}}
---
{kind: register, name: payments, module: commerce, event: paid, batch_interval: 1m, retention: 1y, erasure: [{of: member, subject: who, fields: [by.Card.number]}]}`)...)
	for declared, want := range map[string]string{
		`fields: [by.Cash, by.Card.last4]`: "by.Card.number",
		`fields: [by.Card.number]`:         "",
		`fields: [by]`:                     "",
		`reader: {type: record, name: P, fields: [{name: by, type: [` + less + `, ` + cash + `]}]}`: "by.Card.number",
		`reader: {type: record, name: P, fields: [{name: by, type: [` + card + `, ` + cash + `]}]}`: "",
	} {
		subscription := changesOf(t, "{kind: subscription, name: s, module: pager, event: paid, "+declared+"}")
		wantWithheld(t, applied(t, c, subscription...), "payments", "pager", want)
		said := slices.ContainsFunc(c.Plan(subscription, anyone).Findings, func(f finding.Finding) bool { return f.Path == "by.Card.number" })
		if said != (want == "") {
			t.Errorf("%s: the plan names the card's number: %t", declared, said)
		}
	}
}

const customerChanges = `
kind: event
name: customers
module: commerce
envelope: debezium
personal: [after.email]
schema:
  type: record
  name: Envelope
  fields:
    - {name: before, default: null, type: ["null", {type: record, name: Value, fields: [{name: id, type: long}, {name: email, type: string}]}]}
    - {name: after, default: null, type: ["null", Value]}
    - {name: source, type: {type: record, name: Source, namespace: io.debezium.connector.postgresql, fields: [
        {name: connector, type: string}, {name: ts_ms, type: long}, {name: snapshot, type: ["null", string], default: null},
        {name: sequence, type: ["null", string], default: null}, {name: lsn, type: ["null", long], default: null}]}}
    - {name: op, type: string}
    - {name: ts_ms, type: ["null", long], default: null}
`

func TestTheRowBeforeAChangeIsAsPersonalAsTheRowAfterIt(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, customerChanges+"---\n{kind: subscription, name: s, module: pager, event: customers}")...)
	plan := c.Plan([]Change{edited(t, c, "subscription/s", `"event":`, `"fields":["before.email"],"event":`)}, anyone)
	wantGain(t, plan, finding.Note, "commerce", "pager would be able to read the personal field before.email")

	c = applied(t, c, edited(t, c, "subscription/s", `"event":`, `"fields":["after.email"],"event":`), changesOf(t,
		"{kind: register, name: customers, module: commerce, event: customers, batch_interval: 1m, retention: 1y, erasure: [{of: customer, subject: after.id, fields: [after.email]}]}")[0])
	wantWithheld(t, c, "customers", "pager", "before.email")
	if _, layout := c.Register("customers"); fmt.Sprint(layout.Erasure) != "[{customer after.id [after.email before.email]} {customer before.id [before.email after.email]}]" {
		t.Errorf("it erases %v", layout.Erasure)
	}
}

func TestADeleteLeavesItsPersonalIDInTheFieldsThatItClears(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, strings.Replace(signUps, "feeds: [", "feeds: [{event: left, delete: true, set: {who: who}}, ", 1)+`
---
{kind: event, name: left, module: commerce, id: mail, time: at, schema: {type: record, name: L, fields: [
  {name: mail, type: string}, {name: at, type: {type: long, logicalType: timestamp-millis}}, {name: who, type: long}]}}`)...)
	c = applied(t, c, edited(t, c, "event/left", `"id":`, `"personal":["mail"],"erasure":[{"of":"member","subject":"who","fields":["mail"]}],"id":`))
	for _, column := range c.TableAccess("member", only("pager")).Personal {
		fromDelete := slices.ContainsFunc(column.sources, func(s lineage.Source) bool { return s.Event == "left" && s.Path == "mail" })
		if strings.HasSuffix(column.Name, "__id") && !fromDelete {
			t.Errorf("%s is not known to hold the id of a delete", column.Name)
		}
	}
	wantWithheld(t, c, "member", "pager", "email note__id email__id row__deleted__id")
}
