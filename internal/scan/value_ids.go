package scan

import (
	"slices"

	"countersign/internal/datafile"
	"countersign/internal/row"
)

// byCode remembers something for each code of the dictionary that was met last. Zero stands for a code that has not been met.
type byCode[T any] struct {
	dictionary datafile.Dictionary
	known      []T
}

// of returns an entry for each code of a vector.
func (c *byCode[T]) of(v *datafile.Vector) []T {
	if c.known == nil || v.Dictionary != nil && v.Dictionary != c.dictionary {
		codes := 1
		if c.dictionary = v.Dictionary; v.Dictionary != nil {
			codes = v.Dictionary.Len()
		}
		c.known = datafile.Resized(c.known, codes)
		clear(c.known)
	}
	return c.known
}

// valueIDs gives each distinct value of a column, null included, the next free ID from 0 on.
type valueIDs struct {
	column *column
	// textual says which of the two tables gives out the IDs.
	textual bool
	numbers numberIDs
	texts   textIDs
	// null is one more than the ID of null, or 0 before there has been one.
	null int32
	// others has the values of another form than the column's usual one, such as decimals of more than 18 digits.
	others     map[string]int32
	otherBytes int
	// codes has one more than the ID of each code.
	codes byCode[int32]
}

func newValueIDs(c *column) *valueIDs {
	return &valueIDs{column: c, textual: c.form == row.Bytes, others: map[string]int32{}}
}

// assign writes the ID of each selected row's value to that row's place in ids.
func (t *valueIDs) assign(ids []int32, v *datafile.Vector, selected []int) {
	if v.Form != row.Bytes && !t.textual {
		t.assignNumbers(ids, v, selected)
		return
	}
	if v.Form != row.Bytes {
		for _, i := range selected {
			ids[i] = t.id(v.At(i))
		}
		return
	}
	for some := range slices.Chunk(selected, fetchedAtOnce) {
		if t.texts.outgrewCache() {
			t.fetchSlots(v, some)
		}
		t.assignByCode(ids, v, some)
	}
}

// fetchedAtOnce is the number of rows whose slots are fetched together.
const fetchedAtOnce = 256

func (t *valueIDs) fetchSlots(v *datafile.Vector, selected []int) {
	hashes := make([]uint64, 0, fetchedAtOnce)
	for _, i := range selected {
		if v.Codes[i] == datafile.Uncoded {
			hashes = append(hashes, hashText(v.At(i).Data))
		}
	}
	t.texts.fetch(hashes)
}

func (t *valueIDs) assignByCode(ids []int32, v *datafile.Vector, selected []int) {
	known, codes := t.codes.of(v), v.Codes
	for _, i := range selected {
		switch code := codes[i]; {
		case code == datafile.Uncoded:
			ids[i] = t.id(v.At(i))
		case known[code] == 0:
			ids[i] = t.id(v.At(i))
			known[code] = ids[i] + 1
		default:
			ids[i] = known[code] - 1
		}
	}
}

func (t *valueIDs) assignNumbers(ids []int32, v *datafile.Vector, selected []int) {
	// Sorted rows often repeat the value before.
	last, lastID := int64(0), int32(-1)
	for _, i := range selected {
		if v.IsNull(i) {
			ids[i] = t.id(row.Value{})
			continue
		}
		if n := v.Numbers[i]; n != last || lastID < 0 {
			last, lastID = n, t.numbers.id(n)
		}
		ids[i] = lastID
	}
}

func (t *valueIDs) id(v row.Value) int32 {
	switch {
	case v.Form == row.Null:
		if t.null == 0 {
			t.null = t.skip() + 1
		}
		return t.null - 1
	case t.textual && v.Form == row.Bytes && t.column.meaning == asStored:
		return t.texts.id(v.Data)
	case t.textual && v.Form == row.Bytes:
		return t.texts.id(t.column.canonical(v).Data)
	case !t.textual && v.Form != row.Bytes:
		return t.numbers.id(v.Int)
	}
	const entryBytes = 64
	key := row.Append(nil, 0, v)
	id, known := t.others[string(key)]
	if !known {
		id = t.skip()
		t.others[string(key)] = id
		t.otherBytes += entryBytes + len(key)
	}
	return id
}

func (t *valueIDs) skip() int32 {
	if t.textual {
		return t.texts.skip()
	}
	return t.numbers.skip()
}

// count is the number of IDs that have been given out.
func (t *valueIDs) count() int { return len(t.numbers.keys) + len(t.texts.ends) }

func (t *valueIDs) bytes() int { return t.numbers.bytes() + t.texts.bytes() + t.otherBytes }
