package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"countersign/internal/document"
	"countersign/internal/finding"
)

func TestFindings(t *testing.T) {
	t.Parallel()
	c := factory(t)
	edit := func(ref string, replacements ...string) []Change { return []Change{edited(t, c, ref, replacements...)} }
	newEvent := func(keys string) []Change { return changesOf(t, "{kind: event, name: e, schema: string, "+keys+"}") }
	based := func(base int, changes []Change) []Change { changes[0].Base = &base; return changes }
	const receipt = "event/goods-receipt"
	for name, test := range map[string]struct {
		changes []Change
		want    []string
	}{
		"a harmless field":           {edit(receipt, `{"name":"lot"`, `{"name":"carrier","type":["null","string"],"default":null},{"name":"lot"`), nil},
		"an empty change":            {[]Change{{}}, []string{"error change-invalid"}},
		"one document twice":         {append(edit(receipt), deleting(t, receipt)), []string{"error change-repeated"}},
		"the present base":           {based(1, edit(receipt, "dock", "gate")), nil},
		"a base from the future":     {based(2, edit(receipt, "dock", "gate")), []string{"error stale-base"}},
		"creating what exists":       {based(0, edit(receipt)), []string{"error stale-base"}},
		"deleting what does not":     {[]Change{deleting(t, "event/none")}, []string{"error delete-missing"}},
		"deleting a fed event":       {[]Change{deleting(t, "event/order-shipped")}, []string{"error still-used"}},
		"deleting a module in use":   {[]Change{deleting(t, "module/pager")}, []string{"error still-used"}},
		"deleting it with its users": {[]Change{deleting(t, "module/pager"), deleting(t, "subscription/pager-hold")}, nil},
		"an unknown module":          {newEvent("module: nobody"), []string{"error module-unknown"}},
		"an unknown writer":          {edit("object/assembly_order", `"writers":[`, `"writers":["nobody",`), []string{"error module-unknown"}},
		"an agent as approver":       {edit("module/pager", "pager-owner", "ops-agent"), []string{"error approver-invalid"}},
		"a schema that is no Avro":   {edit(receipt, `"type":"int"`, `"type":"integer"`), []string{"error schema-invalid"}},
		"an unknown personal field":  {edit(receipt, `["confirmed_by"]`, `["confirmed_by","name"]`), []string{"error event-path-unknown"}},
		"a mark that is taken off":   {edit(receipt, `"personal":["confirmed_by"]`, `"topic":"goods-receipt"`), []string{"hazard personal-mark-removed"}},
		"another's subject":          {newEvent("module: warehouse, subject: goods-receipt-value"), []string{"error subject-taken"}},
		"another's topic":            {newEvent("module: pager, topic: goods-receipt, subject: mine"), []string{"error topic-taken", "error topic-shared"}},
		"the key of another's topic": {newEvent("module: pager, subject: goods-receipt-key"), []string{"error topic-taken"}},
		"the key of one's own topic": {newEvent("module: warehouse, topic: goods-receipt, subject: goods-receipt-key"), nil},
		"sharing a table's topic":    {newEvent("module: warehouse, topic: goods-receipt, subject: mine"), []string{"error topic-shared"}},
		"a new subject":              {edit(receipt, `"id":`, `"subject":"receipts","id":`), []string{"hazard event-moved"}},
		"a weaker level":             {edit(receipt, `"id":`, `"compatibility":"FULL","id":`), []string{"note compatibility-weakened"}},
		"an unknown source":          {changesOf(t, "{kind: subscription, name: s, module: pager, event: goods}"), []string{"error source-unknown"}},
		"an unknown read field":      {edit("subscription/payroll-hours", `["hours"]`, `["huors"]`), []string{"error subscribed-field-missing"}},
		"a signal that is renamed":   {edit("object/assembly_order", `"on_hold"`, `"held"`), []string{"error source-unknown"}},
		"a reader that cannot read":  {edit("subscription/finance-goods-receipt", `"long"`, `"string"`), []string{"error type-mismatch"}},
	} {
		t.Run(name, func(t *testing.T) { wantFindings(t, c.Plan(test.changes, anyone), test.want...) })
	}
}

func TestDroppingAFieldNamesAllThatItBreaks(t *testing.T) {
	t.Parallel()
	c := factory(t)
	plan := c.Plan([]Change{edited(t, c, "event/goods-receipt", `{"name":"received_qty","type":"int"},`, ``)}, anyone)
	for _, victim := range []string{"Version 1", "finance-goods-receipt", "commerce-goods-receipt", "table supplier_deliveries"} {
		if !slices.ContainsFunc(finding.Of(finding.Error, plan.Findings), func(f finding.Finding) bool {
			return strings.Contains(f.Message, victim) && strings.Contains(f.Message, "received_qty")
		}) {
			t.Errorf("no error names %s: %+v", victim, plan.Findings)
		}
	}
}

func TestSubjectsAndTopicsOutliveTheirEvent(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, "{kind: event, name: e, module: pager, schema: string}")...)
	handedOver := applied(t, c, edited(t, c, "event/e", "pager", "board"))
	c = applied(t, c, deleting(t, "event/e"))
	onTopic := func(module string) []Change {
		return changesOf(t, "{kind: event, name: f, module: "+module+", topic: e, subject: f, schema: string}")
	}
	wantFindings(t, c.Plan(changesOf(t, "{kind: event, name: f, module: pager, subject: e-value, schema: string}"), anyone), "error subject-taken")
	wantFindings(t, c.Plan(onTopic("board"), anyone), "error topic-taken")
	wantFindings(t, c.Plan(onTopic("pager"), anyone))
	wantFindings(t, handedOver.Plan(onTopic("board"), anyone))
	wantFindings(t, handedOver.Plan(onTopic("pager"), anyone), "error topic-taken")
}

func TestAListOfFieldsIsCheckedForTypes(t *testing.T) {
	t.Parallel()
	c := applied(t, oneModule(t), event(t, document.None, "{name: a, type: int}"),
		changesOf(t, "{kind: subscription, name: s, module: m, event: e, fields: [a]}")[0])
	for avroType, want := range map[string][]string{
		"long": {"note subscribed-field-widened"}, `["null", int]`: {"note subscribed-field-widened"}, "boolean": {"hazard subscribed-field-retyped"},
	} {
		wantFindings(t, c.Plan([]Change{event(t, document.None, "{name: a, type: "+avroType+"}")}, anyone), want...)
	}
}

func TestAStandingHazardDoesNotFireAgain(t *testing.T) {
	t.Parallel()
	const reader = "{kind: subscription, name: s, module: m, event: e, reader: {type: record, name: E, fields: [{name: a, type: float}]}}"
	c := applied(t, oneModule(t), event(t, document.Full, "{name: a, type: long}"))
	if len(finding.Of(finding.Hazard, c.Plan(changesOf(t, reader), anyone).Findings)) == 0 {
		t.Fatal("reading a long as a float raised no hazard")
	}
	c = applied(t, c, changesOf(t, reader)...)
	wantFindings(t, c.Plan([]Change{event(t, document.Full, "{name: a, type: long}, {name: b, type: int, default: 0}")}, anyone))
}

// Tables and registers compare paths as text, so a mark in another spelling would protect nothing.
func TestAPersonalPathHasOneSpelling(t *testing.T) {
	t.Parallel()
	const event = `{kind: event, name: e, module: m, personal: [%q], schema: {type: record, name: E, fields: [
  {name: lines, type: {type: array, items: {type: record, name: Line, fields: [{name: buyer, type: string}]}}}]}}`
	c := oneModule(t)
	wantFindings(t, c.Plan(changesOf(t, fmt.Sprintf(event, "lines[].buyer")), anyone))
	for _, path := range []string{"lines[]buyer", "lines.[].buyer"} {
		wantFindings(t, c.Plan(changesOf(t, fmt.Sprintf(event, path)), anyone), "error event-path-unknown")
	}
}

func TestARenameCannotShedThePersonalMark(t *testing.T) {
	t.Parallel()
	c := applied(t, oneModule(t), changesOf(t, "{kind: event, name: e, module: m, compatibility: BACKWARD, personal: [who], schema: {type: record, name: E, fields: [{name: who, type: string}]}}")...)
	renamed := edited(t, c, "event/e", `"name":"who"`, `"name":"note","aliases":["who"]`, `"personal":["who"]`, `"doc":"E."`)
	if plan := c.Plan([]Change{renamed}, anyone); !slices.ContainsFunc(plan.Findings, func(f finding.Finding) bool { return f.Rule == rulePersonalRemoved.ID && f.Path == "note" }) {
		t.Errorf("%+v", plan.Findings)
	}
}

func TestLayoutsAreEvolvedAndNotDerivedAfresh(t *testing.T) {
	t.Parallel()
	c := factory(t)
	change := edited(t, c, "event/goods-receipt", `{"name":"supplier_id"`, `{"name":"carrier","type":["null","string"],"default":null},{"name":"supplier_id"`)
	plan := c.Plan([]Change{change}, anyone)
	if len(plan.Tables) != 0 || len(plan.Registers) != 1 {
		t.Fatalf("%d tables and %d registers change", len(plan.Tables), len(plan.Registers))
	}
	ids := func(c *Catalog) map[string]int {
		_, layout := c.Register("goods_receipts")
		byName := map[string]int{}
		for _, column := range layout.Columns {
			byName[column.Name] = column.ID
		}
		return byName
	}
	before, after := ids(c), ids(applied(t, c, change))
	if before["carrier"] != 0 || after["supplier_id"] != before["supplier_id"] || after["carrier"] <= before["confirmed_by"] {
		t.Errorf("the field IDs went from %v to %v", before, after)
	}
}

func TestOnlyThreeSettingsAreRoutine(t *testing.T) {
	t.Parallel()
	c := factory(t)
	for _, test := range []struct {
		ref, old, new string
		routine       bool
	}{
		{"object/item", `"7d"`, `"7d","buckets":8`, true},
		{"object/item", `"7d"`, `"7d","compact_every":"1h"`, true},
		{"register/goods_receipts", `"10y"`, `"10y","sort":["supplier_id"]`, true},
		{"register/goods_receipts", `"10y"`, `"10y","sort":["nothing"]`, false},
		{"register/goods_receipts", `"10y"`, `"10y","partition":"year"`, false},
		{"register/goods_receipts", `"10y"`, `"11y"`, false},
		{"register/goods_receipts", `"1m"`, `"2m"`, false},
		{"object/item", `"7d"`, `"8d"`, false},
		{"object/item", `bought`, `made`, false},
		{"object/item", ``, ``, false},
	} {
		if plan := c.Plan([]Change{edited(t, c, test.ref, test.old, test.new)}, anyone); plan.Routine != test.routine {
			t.Errorf("%s: routine is %v: %+v", test.new, plan.Routine, plan.Findings)
		}
	}
}

func TestPlanningIsRepeatableAndLeavesTheCatalogAlone(t *testing.T) {
	t.Parallel()
	c := factory(t)
	changes := []Change{
		edited(t, c, "event/goods-receipt", "timestamp-millis", "timestamp-micros", `{"name":"lot","type":"string"},`, ``),
		edited(t, c, "object/assembly_order", `"rule":"min"`, `"rule":"max"`),
		deleting(t, "object/item"), deleting(t, "subscription/payroll-hours"),
	}
	first := string(marshal(c.Plan(changes, anyone)))
	for range 10 {
		slices.Reverse(changes)
		if again := string(marshal(c.Plan(changes, anyone))); again != first {
			t.Fatalf("got\n%s\nand then\n%s", first, again)
		}
	}
}

func TestOnlyAMisspeltFieldGetsASuggestion(t *testing.T) {
	t.Parallel()
	c := factory(t)
	for want, change := range map[string]Change{
		"Keep the field":              edited(t, c, "event/goods-receipt", `{"name":"received_qty","type":"int"},`, ``),
		`Did you mean "received_qty"`: edited(t, c, "subscription/commerce-goods-receipt", "received_qty", "receved_qty"),
	} {
		findings := c.Plan([]Change{change}, anyone).Findings
		if !slices.ContainsFunc(findings, func(f finding.Finding) bool {
			return f.Rule == ruleReadFieldMissing.ID && strings.HasPrefix(f.Fix, want)
		}) {
			t.Errorf("no fix starts with %q: %+v", want, findings)
		}
	}
}

func TestAnEditThatMakesNoSchemaVersionIsStillShown(t *testing.T) {
	t.Parallel()
	c := factory(t)
	change := edited(t, c, "event/order-shipped", `"type":"string"`, `"type":{"type":"string","avro.java.string":"String"}`)
	if got := c.Plan([]Change{change}, anyone).Documents; len(got) != 1 || got[0].SchemaVersion != 0 || len(got[0].Diff) != 1 {
		t.Errorf("got %+v", got)
	}
}
