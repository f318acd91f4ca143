package register_test

import "testing"

func TestSortByAFallbackTypeIsNoted(t *testing.T) {
	for typ, noted := range map[string]bool{
		"{type: bytes, logicalType: decimal, precision: 64, scale: 2}": true,
		"{type: bytes, logicalType: big-decimal}":                      true,
		"{type: bytes, logicalType: decimal, precision: 38, scale: 2}": false,
		"string": false,
	} {
		_, _, findings := version{fields: "{name: v, type: " + typ + "}", register: "sort: [v]"}.evolve(t, nil)
		if got := len(findings) == 1 && findings[0].Rule == "register-sorted-as-stored"; got != noted {
			t.Errorf("%s: %+v", typ, findings)
		}
	}
}
