package document

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

// Duration is a positive length of time, written as people write it: 30s, 5m, 7d, 10y, P7D.
type Duration time.Duration

// Refresh is how often a table is brought up to date: Stream, or a batch interval.
type Refresh Duration

// Stream is the Refresh of a table that a streaming job keeps current.
const Stream Refresh = -1

// Retention is how long a register keeps an event: Forever, or a duration.
type Retention Duration

// Forever is the Retention of a register that drops nothing.
const Forever Retention = -1

const (
	day   = 24 * time.Hour
	month = 30 * day
	year  = 365 * day

	longest = 250 * year
)

var units = map[string]time.Duration{
	"ms": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": day, "day": day,
	"w": 7 * day, "wk": 7 * day, "week": 7 * day,
	"mo": month, "month": month,
	"y": year, "yr": year, "year": year,
}

var durationTerm = regexp.MustCompile(`^(\d{1,15}(?:\.\d{1,9})?)\s*([A-Za-z]+)\s*`)

// ParseDuration reads 30s, 1h30m, "7 days" or P7D. A month is 30 days and a year 365.
func ParseDuration(written string) (Duration, error) {
	rest := strings.TrimSpace(written)
	if iso, ok := strings.CutPrefix(strings.ToLower(rest), "p"); ok {
		date, clock, _ := strings.Cut(iso, "t")
		rest = strings.ReplaceAll(date, "m", "mo") + clock
	}
	total := new(big.Rat)
	for first := true; first || rest != ""; first = false {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, fmt.Errorf("%s is not a duration: it needs a number and a unit, such as 30s, 5m, 1h, 7d or 10y", quote(written))
		}
		if term[2] == "M" {
			return 0, fmt.Errorf("%s could mean minutes or months: write %sm or %smo", quote(written), term[1], term[1])
		}
		name := strings.ToLower(term[2])
		unit := cmp.Or(units[name], units[strings.TrimSuffix(name, "s")])
		if unit == 0 {
			return 0, fmt.Errorf("%s is not a unit of time: use ms, s, m, h, d, w, mo or y", quote(term[2]))
		}
		amount, _ := new(big.Rat).SetString(term[1])
		total.Add(total, amount.Mul(amount, big.NewRat(unit.Milliseconds(), 1)))
		rest = rest[len(term[0]):]
	}
	switch {
	case total.Cmp(big.NewRat(longest.Milliseconds(), 1)) > 0:
		return 0, fmt.Errorf("%s is longer than %s", quote(written), Duration(longest))
	case total.Sign() == 0 || !total.IsInt():
		return 0, fmt.Errorf("%s is not a whole number of milliseconds above zero", quote(written))
	}
	return Duration(time.Duration(total.Num().Int64()) * time.Millisecond), nil
}

// inUnits gives the largest unit that measures the duration exactly.
func (d Duration) inUnits() (count int64, short, long string) {
	for _, long := range []string{"year", "day", "hour", "minute", "second"} {
		if unit := Duration(units[long]); d%unit == 0 && (d != 0 || long == "second") {
			return int64(d / unit), long[:1], long
		}
	}
	return time.Duration(d).Milliseconds(), "ms", "millisecond"
}

func (d Duration) String() string {
	count, unit, _ := d.inUnits()
	return fmt.Sprint(count, unit)
}

// Words writes the duration for a sentence: "7 days".
func (d Duration) Words() string {
	count, _, unit := d.inUnits()
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", count, unit)
}

func (r Refresh) String() string {
	if r == Stream {
		return "stream"
	}
	return Duration(r).String()
}

// Outlasts reports whether it is the longer of the two.
func (r Retention) Outlasts(other Retention) bool {
	return other != Forever && (r == Forever || r > other)
}

func (r Retention) String() string {
	if r == Forever {
		return "forever"
	}
	return Duration(r).String()
}

// MarshalText writes what String does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// MarshalText writes what String does.
func (r Refresh) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// MarshalText writes what String does.
func (r Retention) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText wrote, the zero value included.
func (d *Duration) UnmarshalText(written []byte) (err error) {
	if *d = 0; string(written) != d.String() {
		*d, err = ParseDuration(string(written))
	}
	return err
}

// UnmarshalText reads what MarshalText wrote.
func (r *Refresh) UnmarshalText(written []byte) error {
	if *r = Stream; string(written) == r.String() {
		return nil
	}
	return (*Duration)(r).UnmarshalText(written)
}

// UnmarshalText reads what MarshalText wrote.
func (r *Retention) UnmarshalText(written []byte) error {
	if *r = Forever; string(written) == r.String() {
		return nil
	}
	return (*Duration)(r).UnmarshalText(written)
}
