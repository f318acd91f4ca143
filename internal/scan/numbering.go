package scan

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// The tables of this file give each distinct key the next free ID, from 0 on. They hold no pointers,
// and take about a third of the time and the memory of a map. Their hashes are seeded, and the IDs do not depend on the seeds.
var (
	numberSeed = rand.Uint64()
	textSeed   = maphash.MakeSeed()
)

// slotsFor returns how many slots a table needs for so many keys, which is a power of two. A small table stays sparse, to be quick.
func slotsFor(keys int) int {
	const fewestSlots, smallTable = 64, 1 << 14
	if keys < smallTable {
		keys *= 4
	}
	return max(fewestSlots, 1<<bits.Len(uint(2*keys)))
}

// numberIDs gives IDs to integers.
type numberIDs struct {
	// slots has one more than an ID, or 0 where it is free.
	slots []int32
	keys  []int64
	// room is how many keys the slots can take.
	room int
}

func hashNumber(key int64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(uint64(key)^numberSeed, golden)
	high, low = bits.Mul64(high^low, golden)
	return high ^ low
}

func (t *numberIDs) id(key int64) int32 {
	if len(t.keys) >= t.room {
		t.grow()
	}
	mask := uint64(len(t.slots) - 1)
	for at := hashNumber(key) & mask; ; at = (at + 1) & mask {
		switch id := t.slots[at]; {
		case id == 0:
			t.keys = append(roomFor(t.keys, 1), key)
			t.slots[at] = int32(len(t.keys))
			return t.slots[at] - 1
		case t.keys[id-1] == key:
			return id - 1
		}
	}
}

func (t *numberIDs) grow() {
	former := t.slots
	t.slots, t.room = make([]int32, slotsFor(len(t.keys))), 1<<bits.Len(uint(len(t.keys)))
	mask := uint64(len(t.slots) - 1)
	for _, id := range former {
		if id == 0 {
			continue
		}
		at := hashNumber(t.keys[id-1]) & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = id
	}
}

// skip uses up an ID, which no key will have.
func (t *numberIDs) skip() int32 {
	t.keys = append(t.keys, 0)
	return int32(len(t.keys) - 1)
}

func (t *numberIDs) bytes() int { return 4*len(t.slots) + 8*cap(t.keys) }

// pair makes one key of two IDs.
func pair(a, b int32) int64 { return int64(a)<<32 | int64(b) }

// textIDs gives IDs to strings of bytes.
type textIDs struct {
	// slots has the upper half of a hash and one more than an ID, or 0 where it is free.
	slots []uint64
	// data has the keys one after another, and ends says where each ends.
	data []byte
	ends []uint32
	room int
	// fetched is the sum of the slots that fetch has read, which keeps the compiler from leaving those reads out.
	fetched uint64
}

func hashText(key []byte) uint64 { return maphash.Bytes(textSeed, key) >> 32 }

// outgrewCache reports whether most slots have to come from main memory.
func (t *textIDs) outgrewCache() bool {
	const cachedSlots = 1 << 16
	return len(t.slots) > cachedSlots
}

// fetch brings the slots of some hashes into the processor's cache. It waits for many of them at once, where id waits for one at a time.
func (t *textIDs) fetch(hashes []uint64) {
	mask, sum := uint64(len(t.slots)-1), uint64(0)
	for _, hash := range hashes {
		sum += t.slots[hash&mask]
	}
	t.fetched = sum
}

// id gives a wrong answer once the table holds more than maxMemory, rather than grow any further.
func (t *textIDs) id(key []byte) int32 {
	if len(t.ends) >= t.room {
		t.grow()
	}
	mask, hash := uint64(len(t.slots)-1), hashText(key)
	for at := hash & mask; ; at = (at + 1) & mask {
		switch slot := t.slots[at]; {
		case slot == 0 && len(t.data) > maxMemory:
			return 0
		case slot == 0:
			t.data = append(roomFor(t.data, len(key)), key...)
			t.slots[at] = hash<<32 | uint64(t.skip()+1)
			return int32(len(t.ends) - 1)
		case slot>>32 == hash && bytes.Equal(t.key(int32(slot)-1), key):
			return int32(slot) - 1
		}
	}
}

func (t *textIDs) key(id int32) []byte {
	if id == 0 {
		return t.data[:t.ends[0]]
	}
	return t.data[t.ends[id-1]:t.ends[id]]
}

func (t *textIDs) grow() {
	former := t.slots
	t.slots, t.room = make([]uint64, slotsFor(len(t.ends))), 1<<bits.Len(uint(len(t.ends)))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range former {
		if slot == 0 {
			continue
		}
		at := slot >> 32 & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = slot
	}
}

// skip uses up an ID, whose key is whatever has been added to data since the last one.
func (t *textIDs) skip() int32 {
	t.ends = append(roomFor(t.ends, 1), uint32(len(t.data)))
	return int32(len(t.ends) - 1)
}

func (t *textIDs) bytes() int { return 8*len(t.slots) + cap(t.data) + 4*cap(t.ends) }

// roomFor doubles a slice that cannot take so many more elements. Append grows a large one by a quarter, and so copies it far more often.
func roomFor[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return append(make([]T, 0, max(2*cap(s), len(s)+more)), s...)
}

// lengthened returns a slice with zeros added up to some length.
func lengthened[T any](s []T, length int) []T {
	if length <= len(s) {
		return s
	}
	return roomFor(s, length-len(s))[:length]
}
