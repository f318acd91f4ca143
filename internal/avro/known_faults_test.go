package avro_test

import (
	"encoding/binary"
	"runtime"
	"strings"
	"sync"
	"testing"

	"countersign/compatibility"
	"countersign/internal/avro"
)

// These inputs make hamba/avro v2.31.0 answer wrongly or run out of memory. The rest of its known
// faults are in TestDamagedDataIsRefused, TestReferences, TestSchemaLimits and the cases from Java.

func parsed(t *testing.T, text string) *avro.Schema {
	t.Helper()
	s, err := avro.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func recordWith(t *testing.T, fields string) *avro.Schema {
	t.Helper()
	return parsed(t, `{"type":"record","name":"R","namespace":"outer","fields":[`+fields+`]}`)
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAVerdictDependsOnNoOtherCheck(t *testing.T) {
	writer := recordWith(t, "")
	withDefault, without := recordWith(t, `{"name":"a","type":"int","default":0}`), recordWith(t, `{"name":"a","type":"int"}`)
	var checks sync.WaitGroup
	for range 8 {
		checks.Go(func() {
			for range 250 {
				if !compatibility.Compatible(withDefault, writer) || compatibility.Compatible(without, writer) {
					t.Error("two schemas that differ only in a default got the same verdict, or the wrong one")
					return
				}
			}
		})
	}
	checks.Wait()
}

func TestCheckingTheDeepestSchemaTakesLittleMemory(t *testing.T) {
	arraysOf := func(item string) *avro.Schema {
		return parsed(t, strings.Repeat(`{"type":"array","items":`, 255)+item+strings.Repeat("}", 255))
	}
	longs, ints := arraysOf(`"long"`), arraysOf(`"int"`)
	bytes := allocatedBy(func() {
		if !compatibility.Compatible(longs, ints) || compatibility.Compatible(ints, longs) {
			t.Error("only a long can read an int")
		}
	})
	if bytes > 1<<20 {
		t.Errorf("it allocated %d bytes", bytes)
	}
}

func TestAnAnnouncedSizeIsNotAllocated(t *testing.T) {
	for _, text := range []string{
		`{"type":"array","items":"long"}`, `{"type":"map","values":"long"}`, `"string"`, `{"type":"fixed","name":"F","size":2000000000}`,
	} {
		s := parsed(t, text)
		for _, size := range []int64{1_000_000, 100_000_000, 10_000_000_000} {
			var err error
			if bytes := allocatedBy(func() { _, err = avro.Decode(s, binary.AppendVarint(nil, size)) }); err == nil || bytes > 1<<20 {
				t.Errorf("%s of %d: it allocated %d bytes, and gave %v", text, size, bytes, err)
			}
		}
	}
	if _, err := avro.Parse(`{"type":"fixed","name":"F","size":4000000000}`); err == nil {
		t.Error("a fixed of 4 GB was accepted")
	}
}

func TestALongDefaultKeepsEveryDigit(t *testing.T) {
	for text, want := range map[string]int64{"9007199254740993": 1<<53 + 1, "9223372036854775807": 1<<63 - 1} {
		if got, err := recordWith(t, `{"name":"a","type":"long","default":`+text+`}`).Fields[0].DefaultValue(); err != nil || got != want {
			t.Errorf("%s became %v (%v)", text, got, err)
		}
	}
}

func TestAnEmptyNamespaceIsNotInherited(t *testing.T) {
	if name := recordWith(t, `{"name":"a","type":{"type":"fixed","name":"F","namespace":"","size":1}}`).Fields[0].Type.Name; name != "F" {
		t.Errorf("the full name is %s", name)
	}
}

func TestAFieldThatMatchesTwoOfTheWritersIsIncompatible(t *testing.T) {
	if compatibility.Compatible(recordWith(t, `{"name":"b","aliases":["a"],"type":"int"}`), recordWith(t, `{"name":"a","type":"int"},{"name":"b","type":"int"}`)) {
		t.Error("the first match was taken")
	}
}

func TestNewerLogicalTypesAreKnown(t *testing.T) {
	for text, want := range map[string]avro.Logical{
		`{"type":"long","logicalType":"timestamp-nanos"}`:            avro.TimestampNanos,
		`{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`: avro.UUID,
	} {
		if got := parsed(t, text).Logical; got != want {
			t.Errorf("%s is %q", text, got)
		}
	}
}
