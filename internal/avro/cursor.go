package avro

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// Cursor reads Avro's binary form without allocating. The first fault sticks:
// every later read gives a zero value, so a caller checks Err once for each
// datum. The slices that it returns point into its data.
type Cursor struct {
	data []byte
	// values counts the items announced and the values skipped since Reset.
	values int
	err    *Error
}

// Reset starts on a datum, with a fresh allowance of maxValues.
func (c *Cursor) Reset(data []byte) { *c = Cursor{data: data} }

// Rest is the data that has not been read.
func (c *Cursor) Rest() []byte { return c.data }

// Err is the first fault.
func (c *Cursor) Err() error { return c.err.orNil() }

// end is like Err, but also refuses data that is left over.
func (c *Cursor) end() error {
	if len(c.data) > 0 {
		c.fail(errorf("%d bytes are left over after the value", len(c.data)))
	}
	return c.Err()
}

func (c *Cursor) fail(err *Error) {
	if c.err == nil {
		c.err, c.data = err, nil
	}
}

func (c *Cursor) truncated() {
	if c.err == nil {
		c.fail(errorf("the data ends in the middle of a value"))
	}
}

// ReadLong reads a long.
func (c *Cursor) ReadLong() int64 {
	n, size := binary.Varint(c.data)
	switch {
	case size == 0:
		c.truncated()
	case size < 0:
		c.fail(errorf("a number is longer than 64 bits"))
	default:
		c.data = c.data[size:]
	}
	return n
}

// ReadInt reads an int.
func (c *Cursor) ReadInt() int32 {
	n := c.ReadLong()
	if n < math.MinInt32 || n > math.MaxInt32 {
		c.fail(errorf("%d is too large for an int", n))
		return 0
	}
	return int32(n)
}

// ReadIndex reads which of n branches or symbols was written. After a fault it is 0.
func (c *Cursor) ReadIndex(n int) int {
	i := c.ReadLong()
	if c.err == nil && (i < 0 || i >= int64(n)) {
		c.fail(errorf("the data picks choice %d of a union or enum that has %d", i, n))
		return 0
	}
	return int(i)
}

// ReadBool reads a boolean.
func (c *Cursor) ReadBool() bool {
	b := c.ReadFixed(1)
	if b != nil && b[0] > 1 {
		c.fail(errorf("the byte %d is not a boolean", b[0]))
	}
	return b != nil && b[0] == 1
}

// ReadFloat reads a float.
func (c *Cursor) ReadFloat() float32 {
	if b := c.ReadFixed(4); b != nil {
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
	return 0
}

// ReadDouble reads a double.
func (c *Cursor) ReadDouble() float64 {
	if b := c.ReadFixed(8); b != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// ReadFixed reads so many bytes. After a fault it is nil.
func (c *Cursor) ReadFixed(size int) []byte {
	if size < 0 || size > len(c.data) {
		c.truncated()
		return nil
	}
	b := c.data[:size:size]
	c.data = c.data[size:]
	return b
}

// ReadBytes reads bytes, or a string without looking at it.
func (c *Cursor) ReadBytes() []byte {
	size := c.ReadLong()
	if size < 0 || size > int64(len(c.data)) {
		c.fail(errorf("the data announces %d bytes, but %d are left", size, len(c.data)))
		return nil
	}
	return c.ReadFixed(int(size))
}

// ReadString reads a string, which must be UTF-8.
func (c *Cursor) ReadString() []byte {
	b := c.ReadBytes()
	if !utf8.Valid(b) {
		c.fail(errorf("a string is not UTF-8"))
		return nil
	}
	return b
}

// ReadBlock reads how many items of an array or a map follow. Call it again
// after those, until it gives 0, as it also does after a fault.
func (c *Cursor) ReadBlock() int {
	count := c.ReadLong()
	if count < 0 {
		count = -count
		c.ReadLong() // the block's size in bytes
	}
	if count < 0 || count > maxValues {
		count = maxValues + 1
	}
	if !c.spend(int(count), 0) {
		return 0
	}
	return int(count)
}

func tooManyValues() *Error { return errorf("the datum exceeds the limit of %d values", maxValues) }

func valueTooDeep() *Error {
	return errorf("values are nested more than %d deep, which is the limit", maxValueDepth)
}

// spend counts values against the limits, and reports whether reading may go on.
func (c *Cursor) spend(values, depth int) bool {
	c.values += values
	switch {
	case c.err != nil:
	case c.values > maxValues:
		c.fail(tooManyValues())
	case depth > maxValueDepth:
		c.fail(valueTooDeep())
	}
	return c.err == nil
}

// Skip passes over one value, and checks it as Decode would.
func (c *Cursor) Skip(s *Schema) { c.skip(s, 0) }

func (c *Cursor) skip(s *Schema, depth int) {
	switch s.Kind {
	case Boolean:
		c.ReadBool()
	case Int:
		c.ReadInt()
	case Long:
		c.ReadLong()
	case Float:
		c.ReadFloat()
	case Double:
		c.ReadDouble()
	case Bytes:
		c.ReadBytes()
	case String:
		c.ReadString()
	case Fixed:
		c.ReadFixed(s.Size)
	case Enum:
		c.ReadIndex(len(s.Symbols))
	case Union:
		if i := c.ReadIndex(len(s.Branches)); c.err == nil {
			c.skip(s.Branches[i], depth)
		}
	case Record:
		c.eachField(s, depth, func(f *Field) { c.skip(f.Type, depth+1) })
	case Array, Map:
		c.eachItem(s, depth, func([]byte) { c.skip(s.Element, depth+1) })
	}
}

func (c *Cursor) eachField(s *Schema, depth int, read func(*Field)) {
	if !c.spend(len(s.Fields), depth) {
		return
	}
	for _, f := range s.Fields {
		if read(f); c.err != nil {
			c.err = c.err.under(f.Name)
			return
		}
	}
}

func (c *Cursor) eachItem(s *Schema, depth int, read func(key []byte)) {
	for count := c.ReadBlock(); count > 0 && c.spend(0, depth); count = c.ReadBlock() {
		for range count {
			var key []byte
			if s.Kind == Map {
				key = c.ReadString()
			}
			if read(key); c.err != nil {
				c.err = c.err.under(s.ElementStep())
				return
			}
		}
	}
}
