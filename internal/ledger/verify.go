package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// maxSuspects bounds the places in which a failed entry is tried, since each try costs a signature check.
const maxSuspects = 8

// Trust is what the person who verifies knows from elsewhere. Without any,
// a ledger is only held to the key that it names itself.
type Trust struct {
	// Head was saved earlier. The ledger must continue it.
	Head *Head
	// Key must have signed the ledger. The default is the key of Head.
	Key string
}

// Verifier checks records as they pass, and keeps none of them.
type Verifier struct {
	preface Preface
	report  Report
	anchors []anchor
	keys    map[string]note.Verifier

	tree frontier
	// sound holds while every record so far is as it was signed, and in its place.
	// Past that point roots and replay could only repeat the first fault in other words.
	sound bool
	// runs are the ranges of numbers seen, in the order of their coming.
	runs []run
	// suspects are the numbers of the first entries whose signature failed.
	suspects []int64
	texts    textAudit
	replay   *replay
}

// anchor is a head whose root the entries must give.
type anchor struct {
	Head
	name string
}

type run struct{ first, last int64 }

// NewVerifier starts a verification. It fails only if the trust itself is unusable.
func NewVerifier(preface Preface, trust Trust) (*Verifier, error) {
	v := &Verifier{
		preface: preface,
		report:  Report{Head: preface.Head, Problems: []Problem{}},
		keys:    map[string]note.Verifier{},
		tree:    frontier{hashes: map[int64]tlog.Hash{}},
		sound:   true,
	}
	v.texts = textAudit{report: &v.report, blank: map[textPlace]bool{}, recorded: map[textPlace]bool{}}
	v.replay = newReplay(&v.report)
	if trust.Head != nil {
		if err := trust.Head.Check(trust.Head.Key); err != nil {
			return nil, fmt.Errorf("the saved head cannot be used: %w", err)
		}
		trust.Key = cmp.Or(trust.Key, trust.Head.Key)
	}
	if trust.Key != "" {
		if _, err := verifierOf(trust.Key); err != nil {
			return nil, fmt.Errorf("the key cannot be used: %w", err)
		}
		if trust.Key != preface.Head.Key {
			v.report.add(FaultKey, 0, "The ledger names the key %s, and the trusted key is %s. "+
				"Trust the new one only if whoever runs the server confirms that they replaced it.", preface.Head.Key, trust.Key)
		}
	}
	v.anchor("the ledger's own head", &preface.Head)
	v.anchor("the saved head", trust.Head)
	v.anchor("the head that the server remembers", preface.Remembered)
	return v, nil
}

func (v *Verifier) anchor(name string, head *Head) {
	switch {
	case head == nil:
	case head.Check(head.Key) != nil:
		v.report.add(FaultKey, 0, "The signature on %s, of %d entries, is not that of the key %s.", name, head.Size, head.Key)
	case head.Origin != v.preface.Head.Origin:
		v.report.add(FaultRewritten, 0, "This is the ledger %s, and %s is of another, %s.", v.preface.Head.Origin, name, head.Origin)
	default:
		v.anchors = append(v.anchors, anchor{Head: *head, name: name})
	}
}

// Add checks the next record.
func (v *Verifier) Add(record Record) {
	v.report.Entries++
	v.place(record.Seq)
	leaf := record.hash()
	if !v.signed(record, leaf) {
		v.explain(record)
		v.sound = false
		return
	}
	v.texts.add(record)
	if !v.sound {
		return
	}
	v.replay.add(record.Entry)
	v.tree.add(leaf)
	for _, anchor := range v.anchors {
		if anchor.Size == record.Seq && anchor.Root != v.tree.root() {
			v.report.add(FaultRewritten, 0, "The first %d entries are not those that %s was signed for.", anchor.Size, anchor.name)
		}
	}
}

func (v *Verifier) addLine(line []byte) {
	record, err := readRecord(line)
	if err != nil {
		v.report.add(FaultEdited, v.last()+1, "The line where entry %d belongs cannot be read: %v.", v.last()+1, err)
		v.sound = false
		return
	}
	v.Add(record)
}

func (v *Verifier) last() int64 {
	if len(v.runs) == 0 {
		return 0
	}
	return v.runs[len(v.runs)-1].last
}

// place notes a record's number. Whether a gap is a loss shows only at the end, since its entries may come late.
func (v *Verifier) place(seq int64) {
	last := v.last()
	if seq == last+1 && len(v.runs) > 0 {
		v.runs[len(v.runs)-1].last = seq
		return
	}
	v.runs = append(v.runs, run{seq, seq})
	v.sound = v.sound && seq == last+1
	if seq < last && last > 0 {
		v.report.add(FaultSwapped, seq, "Entry %d is out of order: it comes after entry %d.", seq, last)
	}
}

func (v *Verifier) signed(record Record, leaf tlog.Hash) bool {
	// The former keys need no trust. They only help to name an entry, and the root has the last word.
	key := v.preface.Head.Key
	if i := slices.IndexFunc(v.preface.FormerKeys, func(k FormerKey) bool { return record.Seq <= k.Until }); i >= 0 {
		key = v.preface.FormerKeys[i].Key
	}
	if v.keys[key] == nil {
		verifier, err := verifierOf(key)
		if err != nil {
			return false
		}
		v.keys[key] = verifier
	}
	return v.keys[key].Verify(leafStatement(v.preface.Head.Origin, leaf), record.Signature)
}

// explain reports a record whose signature fails. If it holds under another number, the record was moved.
func (v *Verifier) explain(record Record) {
	seq := record.Seq
	places := append([]int64{seq + 1, seq - 1}, v.suspects...)
	if len(v.suspects) < maxSuspects {
		v.suspects = append(v.suspects, seq)
	}
	if v.report.Unlisted > 0 {
		places = nil
	}
	for _, place := range places {
		if record.Seq = place; v.signed(record, record.hash()) {
			// Of two that changed places, the first could not yet be told from an edit.
			v.report.Problems = slices.DeleteFunc(v.report.Problems, func(p Problem) bool { return p.Fault == FaultEdited && p.Seq == place })
			v.report.add(FaultSwapped, place, "Entry %d was moved: it now has the number %d.", place, seq)
			return
		}
	}
	v.report.add(FaultEdited, seq, "Entry %d is not as it was signed.", seq)
}

// Finish makes the checks that need the end of the ledger.
func (v *Verifier) Finish() Report {
	end := v.checkNumbers()
	for _, anchor := range v.anchors {
		if end < anchor.Size {
			v.report.add(FaultTruncated, end+1, "%s missing from the end: %s has %d.", entriesAre(end+1, anchor.Size), anchor.name, anchor.Size)
		}
	}
	if size := v.preface.Head.Size; end > size {
		v.report.add(FaultAdded, size+1, "%s beyond the signed head.", entriesAre(size+1, end))
	}
	// A redaction or a change may be in the part that is lost.
	if v.sound && end == v.preface.Head.Size {
		v.texts.finish()
		v.replay.compare(v.preface.Revision, v.preface.Catalog)
	}
	v.report.OK = len(v.report.Problems) == 0 && v.report.Unlisted == 0
	return v.report
}

// checkNumbers reports gaps and repeats, and returns the highest number.
func (v *Verifier) checkNumbers() (end int64) {
	slices.SortFunc(v.runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	for _, r := range v.runs {
		switch {
		case r.first < 1:
			v.report.add(FaultAdded, 0, "An entry has the number %d, and numbers start at 1.", r.first)
		case r.first > end+1:
			v.report.add(FaultDropped, end+1, "%s missing.", entriesAre(end+1, r.first-1))
		case r.first <= end:
			v.report.add(FaultAdded, r.first, "%s there twice.", entriesAre(r.first, min(r.last, end)))
		}
		end = max(end, r.last)
	}
	return end
}
