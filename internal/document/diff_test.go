package document

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestDiffInPlainWords(t *testing.T) {
	saved, err := os.ReadFile("testdata/every_key.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, edited, want string }{
		{"quorum: 2\n", "", "quorum: Changes the number of signatures needed from 2 to 1."},
		{"auto_accept: true", "auto_accept: false", "auto_accept: Sets automatic acceptance of routine changes to no."},
		{"[driver, driver_phone]\n", "[driver]\n", "personal: Changes the fields that hold personal data from driver, driver_phone to driver."},
		{"version: 2", "version: 3", "references.site.site.avsc.version: Changes the version of the types taken from site.site.avsc from 2 to 3."},
		{"[{name: id, type: string}]}", "[{name: at, type: long}]}", "reader: Changes the fields of its reader schema from id to at."},
		{"rule: sum", "rule: max", "fields.qty.rule: Changes what qty holds from the sum to the largest value."},
		{"feeds:\n", "  - {name: n, type: int, rule: min}\nfeeds:\n", "fields.n: Adds the field n (int), which holds the smallest value."},
		{", negate: true", "", "feeds.Stock.moved-v2.out.set.qty: Stock.moved-v2.out now sets qty to its $each.qty, instead of minus its $each.qty."},
		{", state: {value: counted}", "", "feeds.counted.set.state: counted no longer sets state."},
		{"[sale, loss]", "[sale]", "feeds.Stock.moved-v2.out.when: Changes the condition on Stock.moved-v2.out from reason is loss or sale to reason is sale."},
		{"  - {name: place, to: site, via: [site]}\n", "", "links.place: Removes the link place."},
		{"refresh: 5m", "refresh: stream", "table.refresh: Changes the table's refresh from 5 minutes to continuous."},
		{"retention: forever", "retention: 10y", "retention: Changes the time that events are kept from forever to 10 years."},
		{"\n  - {of: employee, subject: driver, fields: [driver, driver_phone]}", " none", "erasure.employee: Removes erasure at the request of any employee."},
		{"[from, at]", "[at, from]", "sort: Changes the sort order from from, at to at, from."},
	} {
		edited, findings := Read("t.yaml", []byte(strings.Replace(string(saved), c.old, c.edited, 1))).Decode()
		if len(findings) > 0 {
			t.Fatalf("%+v", findings)
		}
		var got []string
		for i, before := range everyKey(t) {
			changes := Diff(before, edited[i])
			if Equal(before, edited[i]) != (len(changes) == 0) {
				t.Errorf("%s: Equal and Diff disagree", before.Ref())
			}
			for _, change := range changes {
				got = append(got, change.Path+": "+change.Summary)
			}
		}
		if !slices.Equal(got, []string{c.want}) {
			t.Errorf("got %q\nwant %q", got, c.want)
		}
	}
}

func TestDiffOfNewAndDeletedDocuments(t *testing.T) {
	for _, doc := range everyKey(t) {
		created := Diff(nil, doc)
		if len(created) < 3 || created[0].Path != "" || slices.ContainsFunc(created, func(c Change) bool { return c.Kind != Added || c.Path == "schema" }) {
			t.Errorf("%s: %+v", doc.Ref(), created)
		}
		if deleted := Diff(doc, nil); len(deleted) != 1 || deleted[0].Kind != Removed {
			t.Errorf("%s: %+v", doc.Ref(), deleted)
		}
	}
}
