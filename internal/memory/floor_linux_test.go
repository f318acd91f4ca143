package memory

import (
	"fmt"
	"os"
	"runtime"
	"testing"
)

func residentBytes(t *testing.T) int {
	t.Helper()
	text, err := os.ReadFile("/proc/self/statm")
	var size, resident int
	if err == nil {
		_, err = fmt.Sscan(string(text), &size, &resident)
	}
	if err != nil {
		t.Fatal(err)
	}
	return resident * os.Getpagesize()
}

func TestAHeapFloorTakesNoMemoryWhereTheHeapHasBeenUsedBefore(t *testing.T) {
	const size = 128 << 20
	for range 8 {
		before, release := residentBytes(t), HeapFloor(size)
		runtime.GC()
		var heap runtime.MemStats
		runtime.ReadMemStats(&heap)
		if taken := residentBytes(t) - before; taken > size/2 || heap.HeapAlloc < size {
			t.Fatalf("it takes %d MiB, and the heap counts %d MiB", taken>>20, heap.HeapAlloc>>20)
		}
		release()
		runtime.GC()
	}
}
