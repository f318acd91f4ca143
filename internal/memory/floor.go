package memory

import (
	"runtime"
	"strings"
)

// HeapFloor makes the garbage collector count so many more bytes of heap, until the result is called. They take addresses and no memory.
func HeapFloor(bytes int) (release func()) {
	// A Builder does not clear its buffer. A slice from make is cleared, and so made resident, if any part of it has been used before.
	floor := new(strings.Builder)
	floor.Grow(bytes)
	return func() { runtime.KeepAlive(floor) }
}
