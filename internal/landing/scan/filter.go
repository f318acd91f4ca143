package scan

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"countersign/internal/landing/datafile"
	"countersign/internal/landing/row"
	"countersign/register"
)

// operator is the set of outcomes of a comparison that pass.
type operator uint8

const (
	less operator = 1 << iota
	equal
	greater
	isNull
	isNotNull

	notEqual = less | greater
)

var operators = map[string]operator{
	"=": equal, "in": equal, "!=": notEqual, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
	"is_null": isNull, "is_not_null": isNotNull,
}

// outcome turns the -1, 0 or 1 of a comparison into less, equal or greater.
func outcome(order int) operator { return less << (order + 1) }

func (op operator) passes(order int) bool { return op&outcome(order) != 0 }

type filter struct {
	column *register.Column
	op     operator
	// place and other are places in the plan's columns. Other is -1 unless two columns are compared.
	place, other int
	// values are sorted. There are several only for `in`.
	values  []row.Value
	compare func(a, b row.Value) int
}

// comparison orders a value of one column and one of another, neither null. It is nil if their types do not compare.
func comparison(a, b *register.Column) func(x, y row.Value) int {
	switch {
	case approximate(a.Type) || approximate(b.Type):
		if !numeric(a.Type) || !numeric(b.Type) {
			return nil
		}
		left, right := asFloat(a.Type), asFloat(b.Type)
		return func(x, y row.Value) int { return compareFloats(left(x), right(y)) }
	case whole(a.Type) && whole(b.Type):
		return func(x, y row.Value) int { return cmp.Compare(x.Int, y.Int) }
	case a.Type == b.Type:
		return datafile.Order(a)
	case numeric(a.Type) && numeric(b.Type):
		left, right := unit(a.Type), unit(b.Type)
		return func(x, y row.Value) int {
			return new(big.Int).Mul(x.Digits(), right).Cmp(new(big.Int).Mul(y.Digits(), left))
		}
	}
	return nil
}

// compareFloats puts NaN above every number, as query engines do.
func compareFloats(x, y float64) int {
	if math.IsNaN(x) || math.IsNaN(y) {
		return cmp.Compare(y, x)
	}
	return cmp.Compare(x, y)
}

// unit is the digits that stand for 1 in an integer or a decimal.
func unit(t register.Type) *big.Int {
	_, scale, _ := t.Decimal()
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
}

func asFloat(t register.Type) func(row.Value) float64 {
	if approximate(t) {
		return row.Value.Float64
	}
	one := unit(t)
	return func(v row.Value) float64 {
		f, _ := new(big.Rat).SetFrac(v.Digits(), one).Float64()
		return f
	}
}

// keep narrows a selection of rows to those that pass. As in SQL, a null passes no comparison.
func (f *filter) keep(selected []int, columns [][]row.Value) []int {
	own := columns[f.place]
	return slices.DeleteFunc(selected, func(i int) bool {
		switch v := own[i]; {
		case v.Form == row.Null || f.op >= isNull:
			return (v.Form == row.Null) != (f.op == isNull)
		case f.other >= 0:
			other := columns[f.other][i]
			return other.Form == row.Null || !f.op.passes(f.compare(v, other))
		case len(f.values) > 1:
			_, found := slices.BinarySearchFunc(f.values, v, f.compare)
			return !found
		default:
			return !f.op.passes(f.compare(v, f.values[0]))
		}
	})
}

// verdict is what statistics prove about some rows.
type verdict uint8

const (
	somePass verdict = iota
	nonePass
	allPass
)

func (f *filter) judge(e datafile.Extent) verdict {
	switch {
	case e.Nulls == e.Count && f.op == isNull, e.Nulls == 0 && f.op == isNotNull:
		return allPass
	case e.Nulls == e.Count, e.Nulls == 0 && f.op == isNull:
		return nonePass
	case len(f.values) == 0 || e.Lower.Form == row.Null || e.Upper.Form == row.Null || e.Lower.Form == row.Float:
		return somePass
	}
	result := nonePass
	for _, v := range f.values {
		var possible operator
		for order := f.compare(e.Lower, v); order <= f.compare(e.Upper, v); order++ {
			possible |= outcome(order)
		}
		switch {
		case possible&f.op == 0:
		case possible&^f.op == 0 && e.Nulls == 0:
			return allPass
		default:
			result = somePass
		}
	}
	return result
}

// intersect returns the rows that lie in both lists of spans.
func intersect(a, b []datafile.Span) []datafile.Span {
	var both []datafile.Span
	for len(a) > 0 && len(b) > 0 {
		if span := (datafile.Span{First: max(a[0].First, b[0].First), End: min(a[0].End, b[0].End)}); span.First < span.End {
			both = append(both, span)
		}
		if a[0].End < b[0].End {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}
