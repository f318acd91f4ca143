package ontology

import (
	"cmp"
	"fmt"
	"math"

	"countersign/internal/mergerule"
)

// IDDigits is the width to which a numeric event id is padded, so that it sorts as text.
const IDDigits = longDigits

// age places one contribution among all that an object can get.
type age struct {
	// time is the event time and id its id or, for a field that a database's log orders, the two parts of the position there.
	time     int64
	id       string
	event    string
	feed     string
	position int
}

// sortableNumber pads a number so that it sorts as text.
func sortableNumber(number int64) string {
	if number < 0 {
		return fmt.Sprintf("-%0*d", IDDigits, number+math.MaxInt64+1)
	}
	return fmt.Sprintf("%0*d", IDDigits, number)
}

// beats reports whether a contribution of this age replaces one of the other in a field.
// A tie goes to the greater under both rules. In a log, the id is a part of the position, and no mere tie-breaker.
func (a age) beats(other age, f *Field) bool {
	byTime, byID := cmp.Compare(a.time, other.time), cmp.Compare(a.id, other.id)
	if f.Rule.Traits().Order == mergerule.OldestWins {
		byTime = -byTime
		if f.Log != "" {
			byID = -byID
		}
	}
	return cmp.Or(byTime, byID, cmp.Compare(a.event, other.event), cmp.Compare(a.feed, other.feed), cmp.Compare(a.position, other.position)) > 0
}
