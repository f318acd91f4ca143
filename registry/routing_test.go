package registry

import "testing"

func TestRouting(t *testing.T) {
	t.Parallel()
	c := factory(t)
	edit := func(ref string, replacements ...string) []Change { return []Change{edited(t, c, ref, replacements...)} }
	const (
		order    = "object/assembly_order"
		receipt  = "event/goods-receipt"
		register = "register/goods_receipts"
		commerce = "subscription/commerce-goods-receipt"
		finance  = "subscription/finance-goods-receipt"
		everyone = "board pager payroll planning quality station warehouse"
	)
	for _, test := range []struct {
		name    string
		changes []Change
		want    string
	}{
		{"an event's doc", edit(receipt, "loading dock", "dock"), "commerce finance warehouse"},
		{"an event that feeds another's fields", edit("event/order-packed", "was packed", "is packed"), "planning warehouse"},
		{"an event with errors", edit(receipt, `"type":"record"`, `"type":"recod"`), "commerce finance warehouse"},
		{"an event that cannot be read", edit(receipt, `"personal"`, `"persnal"`), "commerce finance warehouse"},
		{"an event and the receiver that it drops", append(edit(receipt, "loading dock", "dock"), deleting(t, finance)), "commerce finance warehouse"},
		{"a new event and its subscriber", changesOf(t, "{kind: event, name: e, module: board, schema: string}\n---\n{kind: subscription, name: s, module: pager, event: e}"), "board pager"},
		{"an event that changes hands", edit("event/item-updated", `"module":"commerce"`, `"module":"board"`), "board commerce"},

		{"a new subscription", changesOf(t, "{kind: subscription, name: s, module: pager, event: goods-receipt}"), "pager warehouse"},
		{"a new subscription to an object", changesOf(t, "{kind: subscription, name: s, module: pager, object: item}"), "commerce pager"},
		{"a subscription's doc", edit(commerce, "back orders", "orders"), "commerce"},
		{"a subscription that narrows", edit(commerce, `"item_id",`, ``), "commerce"},
		{"a subscription that widens", edit(commerce, `"item_id"`, `"item_id","lot"`), "commerce warehouse"},
		{"a subscription that stops declaring", edit(commerce, `,"fields":["item_id","received_qty"]`, ``), "commerce warehouse"},
		{"a subscription that starts declaring", edit("subscription/board-all", `"object"`, `"fields":["hours"],"object"`), "board"},
		{"a reader that widens", edit(finance, `{"name":"item_id"`, `{"name":"lot","type":"string"},{"name":"item_id"`), "finance warehouse"},
		{"a reader that widens by an alias", edit(finance, `{"name":"item_id"`, `{"name":"item_id","aliases":["confirmed_by"]`), "finance warehouse"},
		{"a reader's type", edit(finance, `"long"`, `"int"`), "finance"},
		{"a subscription that points elsewhere", edit(commerce, `"event":"goods-receipt"`, `"event":"order-planned"`), "commerce planning"},
		{"a subscription that changes hands", edit(commerce, `"module":"commerce"`, `"module":"pager"`), "commerce pager warehouse"},
		{"a subscription that ends", []Change{deleting(t, commerce)}, "commerce"},

		{"an object's doc", edit(order, "One assembly order", "An order"), "planning"},
		{"a table's setting", edit(order, `"7d"`, `"9d"`), "planning"},
		{"a field with readers", edit(order, `"name":"hours"`, `"name":"hours","doc":"Worked."`), "board payroll planning station"},
		{"a field under a signal", edit(order, `"name":"status"`, `"name":"status","doc":"Where it is."`), "board pager planning"},
		{"a field that changes hands", edit(order, `"name":"quantity"`, `"name":"quantity","module":"finance","writers":["planning"]`), "board finance planning"},
		{"a feed", edit(order, `"value":"packed"`, `"value":"boxed"`), "board pager planning warehouse"},
		{"a new feed", edit(order, `"feeds":[`, `"feeds":[{"event":"goods-receipt","set":{"order_id":"lot","packed_qty":"received_qty"}},`), "board planning warehouse"},
		{"a feed that reads more", edit(order, `"status":{"value":"shipped"}`, `"status":"event_id"`), "board pager planning warehouse"},
		{"a feed that reads the same", edit(order, `"status":{"value":"shipped"}`, `"status":{"value":"gone"}`), "board pager planning"},
		{"a signal", edit(order, `"becomes":"held"`, `"becomes":"packed"`), "board pager planning"},
		{"a rebuild", edit(order, `"rule":"min"`, `"rule":"max"`), everyone},
		{"the key", edit(order, `"key":["order_id"]`, `"key":["order_id","item_id"]`), everyone},
		{"an object that is deleted", []Change{deleting(t, order)}, everyone},
		{"a new object", changesOf(t, "{kind: object, name: o, module: pager, key: [id], fields: [{name: id, type: string}, {name: n, type: int, module: board}], feeds: [{event: item-updated, set: {id: item_id}}]}"), "board commerce pager"},

		{"a new register", changesOf(t, "{kind: register, name: r, module: finance, event: order-packed, batch_interval: 1m, retention: 1y, erasure: none}"), "finance warehouse"},
		{"a register that changes hands", edit(register, `"module":"warehouse"`, `"module":"finance"`), "finance warehouse"},

		{"a module", edit("module/pager", "pager-owner", "board-owner"), "pager"},
		{"a new module", changesOf(t, "{kind: module, name: m, approvers: [someone]}"), "@admin"},
		{"a new module and its event", changesOf(t, "{kind: module, name: m, approvers: [someone]}\n---\n{kind: event, name: e, module: m, schema: string}"), "@admin m"},
		{"nothing", edit(receipt), ""},
	} {
		plan := c.Plan(test.changes, anyone)
		if got := signers(plan); got != test.want {
			t.Errorf("%s: got %q, want %q: %+v", test.name, got, test.want, plan.Approvers)
		}
	}
}

func TestRoutingOfAnotherModulesRegister(t *testing.T) {
	t.Parallel()
	c := factory(t)
	c = applied(t, c, edited(t, c, "register/goods_receipts", `"module":"warehouse"`, `"module":"board"`))
	for _, test := range [][3]string{
		{`"1m"`, `"5m"`, "board"},
		{`"10y"`, `"20y"`, "board warehouse"},
		{`"fields":["confirmed_by"]`, `"fields":["confirmed_by","lot"]`, "board warehouse"},
	} {
		if got := signers(c.Plan([]Change{edited(t, c, "register/goods_receipts", test[0], test[1])}, anyone)); got != test[2] {
			t.Errorf("%s: got %q, want %q", test[1], got, test[2])
		}
	}
	if got := signers(c.Plan([]Change{edited(t, c, "event/goods-receipt", "loading dock", "dock")}, anyone)); got != "board commerce finance warehouse" {
		t.Errorf("the event: got %q", got)
	}
}

func TestDeclaringAPersonalFieldIsWidening(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), changesOf(t, "{kind: subscription, name: s, module: pager, event: goods-receipt}")...)
	for field, want := range map[string]string{"lot": "pager", "confirmed_by": "pager warehouse"} {
		change := edited(t, c, "subscription/s", `"event"`, `"fields":["`+field+`"],"event"`)
		if got := signers(c.Plan([]Change{change}, anyone)); got != want {
			t.Errorf("%s: got %q, want %q", field, got, want)
		}
	}
}

func TestADeletedNameNeedsItsFormerOwner(t *testing.T) {
	t.Parallel()
	c := applied(t, factory(t), deleting(t, "subscription/pager-hold"))
	again := changesOf(t, "{kind: subscription, name: pager-hold, module: board, object: item}")
	if got := signers(c.Plan(again, anyone)); got != "board commerce pager" {
		t.Errorf("got %q", got)
	}
	c = applied(t, c, deleting(t, "module/pager"))
	if got := signers(c.Plan(again, anyone)); got != "@admin board commerce" {
		t.Errorf("once that module is gone: got %q", got)
	}
}

func TestAReaderThatWidensInsideAUnionAsksTheOwner(t *testing.T) {
	t.Parallel()
	const (
		last4 = `{name: last4, type: string}`
		card  = `{type: record, name: Card, fields: [` + last4 + `, {name: number, type: string}]}`
		less  = `{type: record, name: Card, fields: [` + last4 + `]}`
		cash  = `{type: record, name: Cash, fields: [{name: number, type: string}]}`
	)
	inField := func(union string) string {
		return `{type: record, name: Paid, fields: [{name: by, type: ` + union + `}]}`
	}
	for name, test := range map[string]struct{ event, wide, narrow, reads string }{
		"an event of several types": {"[" + card + "," + cash + "]", "[" + card + "," + cash + "]", "[" + less + "," + cash + "]", ""},
		"a field of several types":  {inField("[null," + card + "," + cash + "]"), inField("[null," + cash + "," + card + "]"), inField("[null," + less + "," + cash + "]"), "by"},
		"a union in the reader":     {card, "[" + card + ", string]", "[" + less + ", string]", "last4"},
	} {
		reading := func(reader string) []Change {
			return changesOf(t, "{kind: subscription, name: s, module: pager, event: e, reader: "+reader+"}")
		}
		c := applied(t, factory(t), append(reading(test.narrow), changesOf(t, "{kind: event, name: e, module: board, schema: "+test.event+"}")...)...)
		if got := c.receivers(eventRef("e"), "")[0].Fields; len(got) != 1 || got[0] != test.reads {
			t.Errorf("%s: it reads %q, want %q", name, got, test.reads)
		}
		if got := signers(c.Plan(reading(test.wide), anyone)); got != "board pager" {
			t.Errorf("%s: widening is signed by %q", name, got)
		}
		if got := signers(applied(t, c, reading(test.wide)...).Plan(reading(test.narrow), anyone)); got != "pager" {
			t.Errorf("%s: narrowing is signed by %q", name, got)
		}
	}
}
