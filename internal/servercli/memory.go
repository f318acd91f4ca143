package servercli

import (
	"math"
	"os"
	"runtime/debug"
	"syscall"

	"countersign/internal/memory"
)

const (
	// gcPercent replaces Go's default of 100, which lets the heap double. That is wasteful here, since a large
	// heap is mostly schema text and cached pages, which stay for long and cost nothing to scan.
	gcPercent = 20
	// heapFloor keeps that percentage from making a small server collect all the time.
	heapFloor = 192 << 20
)

// configureCollector sets the garbage collector's pace once, unless the operator has. Call the result when the server ends.
//
// It sets no memory limit, because a catalog that outgrew a fixed limit would keep the collector running without a pause.
func configureCollector() (release func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	debug.SetGCPercent(gcPercent)
	if addressesAreCapped() {
		return func() {}
	}
	return memory.HeapFloor(heapFloor)
}

// addressesAreCapped reports whether the process runs under `ulimit -d`, which would count the floor as memory.
func addressesAreCapped() bool {
	var limit syscall.Rlimit
	return syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) == nil && limit.Cur < math.MaxInt64
}
