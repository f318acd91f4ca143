package compatibility

import (
	"fmt"
	"strings"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

const feeType = `{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}`

func withFee(t *testing.T, typ, fallback string) *avro.Schema {
	t.Helper()
	field := ""
	if typ != "" {
		field = fmt.Sprintf(`,{"name":"fee","type":%s,"default":%s}`, typ, fallback)
	}
	s, err := avro.Parse(`{"type":"record","name":"R","fields":[{"name":"id","type":"long"}` + field + `]}`)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDefaultThatWasMeantOtherwiseIsAHazardWithItsFix(t *testing.T) {
	const millis = `{"type":"long","logicalType":"timestamp-millis"}`
	before := withFee(t, "", "")
	for _, c := range []struct{ typ, fallback, read, fixed string }{
		{feeType, `"0.00"`, "8083333.60", "0.00"},
		{feeType, `"0"`, "0.48", "0.00"},
		{feeType, `"-1,5"`, "7581973.01", "-1.50"},
		{feeType, `"AA=="`, "10947945.57", "0.00"},
		{feeType, `"\\u0000"`, "1016583893934.56", "0.00"},
		{`[` + feeType + `,"null"]`, `"9.99"`, "9593306.17", "9.99"},
		{`{"type":"array","items":` + feeType + `}`, `["1","\u0001"]`, "[0.49,0.01]", "[1.00,0.01]"},
		{`{"type":"record","name":"Fee","fields":[{"name":"net","type":` + feeType + `},{"name":"n","type":"int","default":3}]}`, `{"net":"2"}`, `{"net":0.50,"n":3}`, `{"net":2.00,"n":3}`},
		{`{"type":"fixed","name":"F","size":4,"logicalType":"decimal","precision":9,"scale":2}`, `"0.00"`, "8083333.60", "0.00"},
		{`{"type":"bytes","logicalType":"big-decimal"}`, `"1.5"`, `"1.5" (which cannot be read)`, "1.5"},
		{millis, `1700000000`, `"1970-01-20T16:13:20Z"`, `"2023-11-14T22:13:20Z"`},
		{millis, `1700000000000000`, `"55840-11-08T22:13:20Z"`, `"2023-11-14T22:13:20Z"`},
		{`{"type":"int","logicalType":"date"}`, `20240101`, `"57385-07-07"`, `"2024-01-01"`},
		{`"bytes"`, `"0xff"`, "the bytes 0x30786666", "the bytes 0xff"},
		{`["string","null"]`, `"null"`, `"null"`, "null"},
	} {
		after := withFee(t, c.typ, c.fallback)
		if summary := Diff(before, after)[0].Summary; !strings.HasSuffix(summary, "it reads as "+c.read+".") {
			t.Errorf("%s: the diff says %q, want %s", c.fallback, summary, c.read)
		}
		for _, earlier := range [][]Version{nil, {{"version 1", before}}} {
			found := Check(document.Backward, after, earlier)
			if len(found) != 1 || found[0].Rule != defaultMisread.ID || found[0].Severity != finding.Hazard || found[0].Path != "fee" {
				t.Fatalf("%s: %+v", c.fallback, found)
			}
			fixed, err := avro.Parse(string(found[0].FixedSchema))
			if err != nil || fixed.Field("fee").DefaultText() != c.fixed {
				t.Errorf("%s is fixed as %s (%v), want %s", c.fallback, found[0].FixedSchema, err, c.fixed)
			}
		}
		if found := Check(document.Backward, after, []Version{{"version 2", after}}); len(found) > 0 {
			t.Errorf("%s is raised again: %+v", c.fallback, found)
		}
	}
}

func TestSoundDefaultIsShownAsItIsReadAndIsNoHazard(t *testing.T) {
	for _, c := range []struct{ typ, fallback, read string }{
		{feeType, `"\u0000"`, "0.00"},
		{feeType, `"09"`, "123.45"},
		{strings.Replace(feeType, "{", `{"connect.name":"org.apache.kafka.connect.data.Decimal",`, 1), `"2"`, "0.50"},
		{`{"type":"int","logicalType":"date"}`, `2932896`, `"9999-12-31"`},
		{`{"type":"long","logicalType":"timestamp-micros"}`, `0`, `"1970-01-01T00:00:00Z"`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, `9223372036854775807`, `"infinity"`},
		{`{"type":"int","logicalType":"time-millis"}`, `1200`, `"00:00:01.2"`},
		{`{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`, `"\u0001\u0000\u0000\u0000\u0002\u0000\u0000\u0000\u0003\u0000\u0000\u0000"`, "1 months, 2 days and 3 milliseconds"},
		{`"float"`, `16777217`, "16777216"},
		{`"string"`, `"null"`, `"null"`},
	} {
		s := withFee(t, c.typ, c.fallback)
		if got := s.Field("fee").DefaultText(); got != c.read {
			t.Errorf("%s is shown as %s, want %s", c.fallback, got, c.read)
		}
		if found := Check(document.Full, s, nil); len(found) > 0 {
			t.Errorf("%s: %+v", c.fallback, found)
		}
	}
}

func TestChangedDefaultIsShownAsItIsRead(t *testing.T) {
	before, after := withFee(t, feeType, `"0.00"`), withFee(t, feeType, `"\u0000"`)
	if summary := Diff(before, after)[0].Summary; !strings.Contains(summary, "reads as 0.00 instead of 8083333.60") {
		t.Error(summary)
	}
	if found := Check(document.Backward, after, []Version{{"version 1", before}}); len(found) != 1 || !strings.Contains(found[0].Message, "8083333.60 with version 1, but as 0.00") {
		t.Errorf("%+v", found)
	}
	// The same bytes are another amount under another scale.
	rescaled := withFee(t, strings.Replace(feeType, `"scale":2`, `"scale":4`, 1), `"09"`)
	if changes := Diff(withFee(t, feeType, `"09"`), rescaled); len(changes) != 2 || !strings.Contains(changes[1].Summary, "reads as 1.2345 instead of 123.45") {
		t.Errorf("%+v", changes)
	}
}

func TestASubscribersOwnDefaultIsCheckedToo(t *testing.T) {
	findings := CheckReader("finance", withFee(t, feeType, `"0.00"`), withFee(t, "", ""))
	if len(findings) != 1 || findings[0].Rule != "default-misread" || !strings.Contains(findings[0].Message, "8083333.60") {
		t.Errorf("got %+v", findings)
	}
}
