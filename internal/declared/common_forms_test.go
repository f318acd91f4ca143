package declared

import (
	"math/rand/v2"
	"testing"
)

// A space before a text means nothing, and keeps it from being in a common form.
func TestCommonFormsReadAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	damaged := func(text string) string {
		const alphabet = "0123456924-+:.,TZ"
		changed := []byte(text)
		for range random.IntN(3) {
			changed[random.IntN(len(changed))] = alphabet[random.IntN(len(alphabet))]
		}
		return string(changed)
	}
	times := []string{"2026-10-19T14:30:00Z", "1969-12-31T23:59:59.9999999+23:50", "0001-01-01T00:00:00-04:00", "9999-12-31T20:59:59.5-02:00"}
	decimals := []string{"12.50", "-0.1", "999999999999999999", "1234567890123456.789", "7"}
	iso, money := Type{Kind: TimestampISO}, Type{Kind: Decimal, Precision: 20, Scale: 2}
	for range 20_000 {
		text := damaged(times[random.IntN(len(times))])
		got, err := iso.FromText(text)
		if want, wantErr := iso.FromText(" " + text); got != want || (err == nil) != (wantErr == nil) {
			t.Fatalf("%s: got %d, %v, want %d, %v", text, got, err, want, wantErr)
		}
		text = damaged(decimals[random.IntN(len(decimals))])
		number, err := money.DecimalFromText(text)
		if want, wantErr := money.DecimalFromText(" " + text); (err == nil) != (wantErr == nil) || err == nil && number.String() != want.String() {
			t.Fatalf("%s: got %v, %v, want %v, %v", text, number, err, want, wantErr)
		}
	}
}
