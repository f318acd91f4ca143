package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// maxXZDictionary is what the highest level of xz uses.
const maxXZDictionary = 64 << 20

var errXZFraming = errors.New("a block is not a whole xz stream")

func inflateXZ(stored []byte, limit int) ([]byte, error) {
	stream, err := fitXZ(stored, limit)
	if err != nil {
		return nil, err
	}
	r, err := xz.ReaderConfig{DictCap: lzma.MinDictCap, SingleStream: true}.NewReader(bytes.NewReader(stream))
	if err != nil {
		return nil, err
	}
	return readAtMost(r, limit)
}

// fitXZ returns a copy of a stream in which no block asks for a larger dictionary than its content needs.
//
// The library allocates whatever a block's header asks for: 8 MiB as a rule, for an Avro block
// of a few kilobytes, and up to 4 GiB. The stream's framing gives the real sizes without decoding.
func fitXZ(stored []byte, limit int) ([]byte, error) {
	stream := bytes.Clone(stored)
	c := &Cursor{data: stream}
	streamHeader := c.ReadFixed(xz.HeaderLen)
	if streamHeader == nil {
		return nil, errXZFraming
	}
	checkBytes := 0
	if kind := int(streamHeader[7] & 0x0f); kind > 0 {
		checkBytes = 4 << ((kind - 1) / 3)
	}
	// The index, which follows the last block, starts with a zero.
	for total, chunks := 0, 0; len(c.data) > 0 && c.data[0] != 0; {
		header := c.ReadFixed(4 * (int(c.data[0]) + 1))
		size, count := skipLZMA2(c)
		padding := (len(c.data) - len(stream)) & 3
		c.ReadFixed(padding + checkBytes)
		total, chunks = total+size, chunks+count
		switch {
		case c.err != nil:
			return nil, errXZFraming
		case total > limit:
			return nil, ErrTooLarge
		case chunks > 16+total/leastCostlyBlock:
			return nil, errors.New("an xz stream is cut into too many small parts")
		}
		if err := shrinkDictionary(header, size); err != nil {
			return nil, err
		}
	}
	if len(c.data) == 0 {
		return nil, errXZFraming
	}
	return stream, nil
}

// skipLZMA2 passes over the chunks of one block, and returns the size of their content and their number, the end mark included.
func skipLZMA2(c *Cursor) (size, chunks int) {
	number := func(length int) (n int) {
		for _, b := range c.ReadFixed(length) {
			n = n<<8 | int(b)
		}
		return n
	}
	const compressed, withProperties = 0x80, 0xc0
	for control := number(1); control != 0; control = number(1) {
		content := number(2) + 1
		stored := content
		if control >= compressed {
			content, stored = content+(control&0x1f)<<16, number(2)+1
		}
		if control >= withProperties {
			// The decoder's tables double with each of these bits, of which LZMA2 allows four.
			if properties := number(1); properties%9+properties/9%5 > 4 {
				c.fail(errorf("the LZMA2 properties are out of range"))
			}
		}
		c.ReadFixed(stored)
		size, chunks = size+content, chunks+1
	}
	return size, chunks + 1
}

// shrinkDictionary rewrites a block's header in place.
func shrinkDictionary(header []byte, content int) error {
	body, checksum := header[:len(header)-crc32.Size], header[len(header)-crc32.Size:]
	if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(checksum) {
		return errors.New("the checksum of an xz header is wrong")
	}
	flags, filter := body[1], body[2:]
	for _, sizeIsGiven := range []bool{flags&0x40 != 0, flags&0x80 != 0} {
		if _, length := binary.Uvarint(filter); sizeIsGiven && length > 0 {
			filter = filter[length:]
		}
	}
	const lzma2 = "\x21\x01" // The filter's ID, and the length of its one property.
	if flags&3 != 0 || len(filter) <= len(lzma2) || !bytes.HasPrefix(filter, []byte(lzma2)) {
		return errors.New("an xz stream uses another filter than LZMA2")
	}
	dictionary := &filter[len(lzma2)]
	*dictionary = min(*dictionary, lzma.EncodeDictCap(int64(content)))
	if size, err := lzma.DecodeDictCap(*dictionary); err != nil || size > maxXZDictionary {
		return fmt.Errorf("an xz stream needs a dictionary of more than %d MiB", maxXZDictionary>>20)
	}
	binary.LittleEndian.PutUint32(checksum, crc32.ChecksumIEEE(body))
	return nil
}
