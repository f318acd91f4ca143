package ontology

import (
	"cmp"
	"fmt"
	"math"

	"countersign/internal/document"
	"countersign/internal/mergerule"
)

// IDDigits is the width to which a numeric event id is padded, so that it sorts as text.
const IDDigits = longDigits

// age places one contribution among all that an object can get.
type age struct {
	time     int64
	id       string
	event    string
	feed     string
	position int
}

// sortableID lets one text column order the ids of all events, whether they are strings or numbers.
func sortableID(id Value) string {
	number, isNumber := id.(int64)
	switch {
	case !isNumber:
		return id.(string)
	case number < 0:
		return fmt.Sprintf("-%0*d", IDDigits, number+math.MaxInt64+1)
	default:
		return fmt.Sprintf("%0*d", IDDigits, number)
	}
}

// beats reports whether a contribution of this age replaces one of the other. A tie goes to the greater under both rules.
func (a age) beats(other age, rule document.Rule) bool {
	byTime := cmp.Compare(a.time, other.time)
	if rule.Traits().Order == mergerule.OldestWins {
		byTime = -byTime
	}
	return cmp.Or(byTime, cmp.Compare(a.id, other.id), cmp.Compare(a.event, other.event),
		cmp.Compare(a.feed, other.feed), cmp.Compare(a.position, other.position)) > 0
}
