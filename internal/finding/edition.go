package finding

// Edition numbers the present set of rules. It rises with a release that adds a hazard which documents of an earlier release can have.
const Edition = 2

// editions has the edition of each rule that is not of the first.
var editions = map[string]int{}

// Since says in which edition a rule came. Call it only to initialise a package-level variable.
func (r Rule) Since(edition int) Rule {
	editions[r.ID] = edition
	return r
}

// AsOf turns the hazards of later editions into notes, in findings that have been settled.
// An approval lapses when a plan gains a hazard, and an upgrade must not do that to a draft that is under review.
func AsOf(edition int, findings []Finding) []Finding {
	for i, f := range findings {
		if f.Severity == Hazard && editions[f.Rule] > edition {
			findings[i].Severity = Note
		}
	}
	sortByGravity(findings)
	return findings
}
