//go:build engines

package paimonwriter_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"countersign/internal/enginetest"
	"countersign/internal/enginetest/paimonjava"
	"countersign/internal/memory"
	"countersign/internal/paimonwriter"
)

// TestBenchmarkProgramCompiles has the compiler check the Java that only the benchmark runs.
func TestBenchmarkProgramCompiles(t *testing.T) {
	enginetest.CompileJava(t, paimonjava.Classpath(t), "testdata/Commits.java")
}

// cpuOf returns the CPU seconds that this process takes for some work, in all its threads and in the kernel.
func cpuOf(b *testing.B, work func()) float64 {
	used := func() float64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	before := used()
	work()
	return used() - before
}

// collectAsTheServer gives the garbage collector the pace that `countersign serve` does.
func collectAsTheServer(b *testing.B) {
	const percent, floorBytes = 20, 192 << 20
	before, release := debug.SetGCPercent(percent), memory.HeapFloor(floorBytes)
	b.Cleanup(func() {
		debug.SetGCPercent(before)
		release()
	})
}

// commitAndCompact does all that a batch leads to.
func (o *orders) commitAndCompact(block paimonwriter.Block) {
	o.commit(block)
	o.compact()
}

// BenchmarkMillionEvents commits a million events over 100,000 keys in ten batches, with the changelog. Run it with -benchtime 1x.
// Paimon's Java writer gets the same partial rows, already decoded, and must give the same table.
func BenchmarkMillionEvents(b *testing.B) {
	const keys, batches, perBatch = 100_000, 10, 100_000
	collectAsTheServer(b)
	ours, folder := newOrders(b), b.TempDir()
	var decoding, writing float64
	var files []string
	for i := range batches {
		records := ours.among(keys, perBatch)
		var block paimonwriter.Block
		decoding += cpuOf(b, func() { block = ours.decode(records) })
		writing += cpuOf(b, func() { ours.commitAndCompact(block) })
		files = append(files, filepath.Join(folder, fmt.Sprint("block-", i)))
		check(b, os.WriteFile(files[i], block.Rows, 0o600))
	}
	b.Run("ours", func(b *testing.B) {
		b.ReportMetric(decoding, "decoding-cpu-s")
		b.ReportMetric(writing, "writing-cpu-s")
		b.ReportMetric(float64(ours.figures().Bytes)/1e6, "table-MB")
	})
	b.Run("java", func(b *testing.B) {
		theirs := newOrders(b)
		classpath := enginetest.CompileJava(b, paimonjava.Classpath(b), "testdata/Commits.java")
		arguments := append([]string{"-XX:TieredStopAtLevel=4", "-Xms3g", "-Xmx3g", "Commits", theirs.folder}, files...)
		java, err := strconv.ParseFloat(strings.TrimSpace(enginetest.Output(b, enginetest.Java(b, classpath, arguments...))), 64)
		check(b, err)
		wantSame(b, "rows", ours.lines(), theirs.lines())
		b.ReportMetric(java, "cpu-s")
		b.ReportMetric(100*(decoding+writing)/java, "%-ours-of-java")
		b.ReportMetric(float64(theirs.figures().Bytes)/1e6, "table-MB")
	})
}

// load gives the table so many orders, each from one event. Later events for some of them leave rows in the lower levels too.
func (o *orders) load(count int) {
	const perBatch = 100_000
	for first := 0; first < count; first += perBatch {
		var records []record
		for order := first; order < first+perBatch; order++ {
			records = append(records, o.record(pick(o.random, orderEvents), order))
		}
		o.commitAndCompact(o.decode(records))
	}
	o.commitAndCompact(o.decode(o.among(count, count/100)))
}

// smallCommits returns the mean CPU seconds of a commit of some random keys, with the compaction that it leads to.
func (o *orders) smallCommits(b *testing.B, orders, keys, commits int, prepare func()) (seconds float64) {
	for range commits {
		block := o.decode(o.among(orders, keys))
		seconds += cpuOf(b, func() {
			prepare()
			o.commitAndCompact(block)
		})
	}
	return seconds / float64(commits)
}

// peakMegabytes returns the most memory that this process has had resident since the last call.
func peakMegabytes(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	check(b, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	kibibytes, err := strconv.ParseFloat(strings.Fields(peak)[0], 64)
	check(b, err)
	debug.FreeOSMemory()
	const forgetPeak = "5"
	check(b, os.WriteFile("/proc/self/clear_refs", []byte(forgetPeak), 0))
	return kibibytes * 1024 / 1e6
}

// BenchmarkSmallCommit compares a table of ten million rows with one of a million. Run it with -benchtime 1x, on Linux.
// The two share a cache of the default size, as they would in a server.
func BenchmarkSmallCommit(b *testing.B) {
	const million = 1_000_000
	collectAsTheServer(b)
	peakMegabytes(b)
	small, large := newOrders(b), newOrders(b)
	large.reader = small.reader
	large.restart()
	small.load(million)
	loading := cpuOf(b, func() { large.load(10 * million) })
	b.Run("loading", func(b *testing.B) {
		b.ReportMetric(peakMegabytes(b), "peak-MB")
		b.ReportMetric(loading, "cpu-s")
		b.ReportMetric(float64(large.figures().Bytes)/1e6, "table-MB")
	})
	for _, c := range []struct {
		name          string
		keys, commits int
		restarts      bool
	}{{"1", 1, 100, false}, {"100", 100, 50, false}, {"1000", 1000, 5, false}, {"100-after-restart", 100, 5, true}} {
		b.Run(c.name, func(b *testing.B) {
			measure := func(o *orders, count int) float64 {
				return o.smallCommits(b, count, c.keys, c.commits, func() {
					if c.restarts {
						o.reader.Forget()
						o.restart()
					}
				})
			}
			onSmall, onLarge := measure(small, million), measure(large, 10*million)
			b.ReportMetric(1000*onSmall, "million-cpu-ms")
			b.ReportMetric(1000*onLarge, "ten-million-cpu-ms")
			b.ReportMetric(onLarge/onSmall, "ratio")
			b.ReportMetric(float64(large.figures().SortedRuns), "runs")
			b.ReportMetric(peakMegabytes(b), "peak-MB")
		})
	}
}
