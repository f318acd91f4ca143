package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// textAudit holds the free texts to their seals, and those that are gone to the redactions on record.
type textAudit struct {
	report *Report
	// blank holds the texts that read as redacted, and recorded those that an entry says were.
	blank, recorded map[textPlace]bool
}

type textPlace struct {
	seq   int64
	field string
}

func (a *textAudit) add(record Record) {
	for _, field := range slices.Sorted(maps.Keys(record.Texts)) {
		if record.Seals[field] == nil {
			a.report.add(FaultText, record.Seq, "The text %q was added to entry %d afterwards.", field, record.Seq)
		}
	}
	for _, field := range slices.Sorted(maps.Keys(record.Seals)) {
		text, present := record.Texts[field]
		salt := record.Salts[field]
		switch {
		case len(salt) == 0 && text == Redacted:
			a.blank[textPlace{record.Seq, field}] = true
		case !present:
			a.report.add(FaultText, record.Seq, "The text %q of entry %d is missing.", field, record.Seq)
		case !bytes.Equal(seal(salt, text), record.Seals[field]):
			a.report.add(FaultText, record.Seq, "The text %q of entry %d is not what was written.", field, record.Seq)
		}
	}
	var redaction Redaction
	if record.Type != TypeRedacted || json.Unmarshal(record.Data, &redaction) != nil {
		return
	}
	for _, field := range redaction.Fields {
		a.recorded[textPlace{redaction.Seq, field}] = true
	}
}

func (a *textAudit) finish() {
	a.report.Redactions = len(a.recorded)
	for _, place := range onlyIn(a.blank, a.recorded) {
		a.report.add(FaultText, place.seq, "The text %q of entry %d is gone, and no redaction is on record.", place.field, place.seq)
	}
	for _, place := range onlyIn(a.recorded, a.blank) {
		a.report.add(FaultText, place.seq, "The text %q of entry %d was redacted, and no longer reads so.", place.field, place.seq)
	}
}

func onlyIn(these, others map[textPlace]bool) []textPlace {
	places := slices.DeleteFunc(slices.Collect(maps.Keys(these)), func(p textPlace) bool { return others[p] })
	slices.SortFunc(places, func(x, y textPlace) int { return cmp.Or(cmp.Compare(x.seq, y.seq), cmp.Compare(x.field, y.field)) })
	return places
}
