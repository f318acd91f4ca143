package statetables

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"countersign/internal/avro"
	"countersign/internal/declared"
	"countersign/ontology"
)

// conversion writes the SQL that gives a value its declared type, as package declared does in Go.
// None of it fails: where a value does not fit, the result is null or out of range, and fits tells.
type conversion struct {
	// raw is the value as the reader has it, and schema its Avro type.
	raw    string
	schema *avro.Schema
	to     declared.Type
}

// needed is false where the reader has the declared type already.
func (c conversion) needed() bool {
	same := c.schema.Logical == avro.Decimal && c.to.Precision == c.schema.Precision && c.to.Scale == c.schema.Scale
	return c.to.Kind != "" && !c.to.IsTimeOfDay() && !same
}

// sql gives microseconds or days as a BIGINT, a DECIMAL, or for a decimal of any size its text.
func (c conversion) sql() string {
	switch {
	case c.to.Kind == declared.Decimal:
		return c.decimal()
	case c.schema.Logical == avro.Date:
		return c.fromWhole(daysOf(c.raw))
	case c.schema.Kind == avro.Int || c.schema.Kind == avro.Long:
		return c.fromWhole(cast(c.raw, "BIGINT"))
	case c.schema.Kind != avro.String:
		return c.fromFloating()
	case c.to.Unit() != 0:
		return c.fromDigits()
	}
	return c.fromISO()
}

// fits tests the result of sql.
func (c conversion) fits(result string) string {
	if c.to.Kind == declared.Decimal {
		return result + " IS NOT NULL"
	}
	first, last := c.bounds()
	return fmt.Sprintf("(%s BETWEEN %s AND %s) IS TRUE", result, first, last)
}

func (c conversion) bounds() (first, last string) {
	least, _ := c.to.Infinity(math.MinInt64)
	greatest, _ := c.to.Infinity(math.MaxInt64)
	return bigint(least), bigint(greatest)
}

func bigint(n int64) string { return cast(strconv.FormatInt(n, 10), "BIGINT") }

func daysOf(date string) string {
	return cast("TIMESTAMPDIFF(DAY, DATE '1970-01-01', "+date+")", "BIGINT")
}

func dateOf(days string) string {
	return "TIMESTAMPADD(DAY, " + cast(days, "INT") + ", DATE '1970-01-01')"
}

// cases writes a CASE from conditions and results in turn. It is null if none holds, unless the last condition is TRUE.
func cases(pairs ...string) string {
	var text strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i] == "TRUE" {
			text.WriteString(" ELSE " + pairs[i+1])
		} else {
			fmt.Fprintf(&text, " WHEN %s THEN %s", pairs[i], pairs[i+1])
		}
	}
	return "CASE" + text.String() + " END"
}

func extract(text, pattern string, group int) string {
	return fmt.Sprintf("REGEXP_EXTRACT(%s, %s, %d)", text, literal(pattern), group)
}

func tryCast(expression, to string) string { return "TRY_" + cast(expression, to) }

// infiniteNumber and infiniteText are the cases in which a database's infinity becomes the first or the last value.
func infiniteNumber(n string, kind declared.Kind, first, last string) []string {
	least := int64(declared.InfiniteTime)
	if kind == declared.Date {
		least = declared.InfiniteDay
	}
	return []string{fmt.Sprintf("%s >= %d", n, least), last, fmt.Sprintf("%s <= -%d", n, least), first}
}

func infiniteText(text, first, last string) []string {
	sign := extract(text, declared.InfinityPattern, 1)
	return []string{sign + " = '-'", first, sign + " = " + literal(declared.NegativeWord), first, sign + " IS NOT NULL", last}
}

// farOut is beyond every time that fits, in microseconds, and yet far from overflowing.
const farOut = 2 * declared.LastMicros

func (c conversion) fromWhole(n string) string {
	first, last := c.bounds()
	within, scaled := "TRUE", n
	switch unit := c.to.Unit(); {
	case unit == time.Nanosecond:
		scaled = thousands(n)
	case unit > time.Microsecond:
		factor := int64(unit / time.Microsecond)
		within, scaled = fmt.Sprintf("ABS(%s) < %d", n, farOut/factor), fmt.Sprintf("%s * %d", n, factor)
	}
	return cases(append(infiniteNumber(n, c.to.Kind, first, last), within, scaled)...)
}

func (c conversion) fromFloating() string {
	first, last := c.bounds()
	micros := fmt.Sprintf("%s * %s", cast(c.raw, "DOUBLE"), strconv.FormatFloat(c.to.MicrosPerUnit(), 'E', -1, 64))
	text := cast(c.raw, "STRING")
	return cases(fmt.Sprintf("ABS(%s) < %d", micros, farOut), cast("FLOOR("+micros+" + 5E-1)", "BIGINT"),
		text+" = 'Infinity'", last, text+" = '-Infinity'", first)
}

func (c conversion) fromDigits() string {
	first, last := c.bounds()
	count := tryCast(extract(c.raw, declared.NumberPattern, 1), "DECIMAL(28, 9)")
	micros := fmt.Sprintf("%s * %s", count, strconv.FormatFloat(c.to.MicrosPerUnit(), 'f', -1, 64))
	pairs := append(infiniteNumber(count, c.to.Kind, first, last), fmt.Sprintf("ABS(%s) < %d", micros, farOut), cast("FLOOR("+micros+")", "BIGINT"))
	return cases(append(pairs, infiniteText(c.raw, first, last)...)...)
}

func (c conversion) fromISO() string {
	const microsPerDay = "86400000000"
	first, last := c.bounds()
	group := func(i int) string { return extract(c.raw, declared.ISOPattern, i) }
	number := func(i int) string { return "COALESCE(" + cast(group(i), "BIGINT") + ", 0)" }
	days := daysOf(tryCast(group(1)+" || '-' || "+group(2)+" || '-' || "+group(3), "DATE"))
	clock := fmt.Sprintf("(((%s * 60 + %s) * 60 + %s) * 1000000 + %s)", number(4), number(5), number(6), cast("RPAD(COALESCE("+group(7)+", '0'), 6, '0')", "BIGINT"))
	pairs := infiniteText(c.raw, first, last)
	if c.to.Kind == declared.Date {
		return cases(append(pairs, clock+" = 0", days)...)
	}
	offset := fmt.Sprintf("CASE WHEN %s = '-' THEN -60000000 ELSE 60000000 END * (%s * 60 + %s)", group(8), number(9), number(10))
	return cases(append(pairs, number(4)+" < 24 OR "+clock+" = "+microsPerDay, days+" * "+microsPerDay+" + "+clock+" - "+offset)...)
}

// readsDigits reports whether a job reads a decimal as its bare digits, because the schema gives Flink no type that it has.
func readsDigits(s *avro.Schema) bool {
	_, unscaled := declared.ScaleOf(s)
	return declared.IsVariableDecimal(s) || unscaled && (s.Logical == "" || s.Precision > ontology.MaxPrecision)
}

func (c conversion) decimalType() string {
	return sqlType(ontology.Type{Kind: ontology.Decimal, Precision: c.to.Precision, Scale: c.to.Scale})
}

// rounded reads text at the declared scale. It goes by the widest type, which Flink parses exactly.
func (c conversion) rounded(text string) string {
	return tryCast(tryCast(text, fmt.Sprintf("DECIMAL(%d, %d)", ontology.MaxPrecision, c.to.Scale)), c.decimalType())
}

func (c conversion) decimal() string {
	if readsDigits(c.schema) {
		return c.fromUnscaled()
	}
	largest := strings.Repeat("9", c.to.Precision-c.to.Scale) + "." + strings.Repeat("9", c.to.Scale)
	text := cast(c.raw, "STRING")
	pairs := infiniteText(text, cast(literal("-"+largest), c.decimalType()), cast(literal(largest), c.decimalType()))
	number := extract(text, declared.DecimalPattern, 1)
	result := c.rounded(number)
	switch c.schema.Kind {
	case avro.Float:
		return cases(append(pairs, cast(result, "FLOAT")+" = "+c.raw, result)...)
	case avro.Double:
		return cases(append(pairs, fmt.Sprintf("ABS(%s - %s) <= ABS(%[2]s) * %[3]G", cast(result, "DOUBLE"), c.raw, declared.FloatTolerance), result)...)
	}
	// The first test finds digits that rounding would lose in plain text, and the second in text with an exponent.
	finest := tryCast(number, fmt.Sprintf("DECIMAL(%d, %d)", ontology.MaxPrecision, ontology.MaxPrecision-c.to.Precision+c.to.Scale))
	exact := fmt.Sprintf("NOT REGEXP(%s, %s) AND %s = %s", number, literal(fmt.Sprintf(`\.[0-9]{%d,}[1-9]0*$`, c.to.Scale)), result, finest)
	return cases(append(pairs, exact, result)...)
}

func (c conversion) fromUnscaled() string {
	fixedScale, _ := declared.ScaleOf(c.schema)
	unscaled, scale := c.raw, "("+strconv.Itoa(fixedScale)+")"
	if c.schema.Kind == avro.Record {
		unscaled, scale = c.raw+".`value`", c.raw+".`scale`"
	}
	digits := cast("ABS("+unscaled+")", "STRING")
	scientific := cast(unscaled, "STRING") + " || 'E' || " + cast("-"+scale, "STRING")
	if c.to.Precision > 0 {
		exact := fmt.Sprintf("%s <= %d OR REGEXP(RIGHT(%s, %[1]s - %[2]d), '^0*$')", scale, c.to.Scale, digits)
		return cases(exact, c.rounded(scientific))
	}
	sign := fmt.Sprintf("REPEAT('-', CASE WHEN %s < 0 THEN 1 ELSE 0 END)", unscaled)
	whole := fmt.Sprintf("CASE WHEN CHAR_LENGTH(%[1]s) > %[2]s THEN LEFT(%[1]s, CHAR_LENGTH(%[1]s) - %[2]s) ELSE '0' END", digits, scale)
	fraction := fmt.Sprintf("LPAD(RIGHT(%s, %s), %[2]s, '0')", digits, scale)
	return cases(scale+" > 0", sign+" || "+whole+" || '.' || "+fraction, "TRUE", cast(tryCast(scientific, "DECIMAL(38, 0)"), "STRING"))
}

// converted joins each row that a query calls e with its converted values, which it then calls v.
// In a list of columns, Flink would compute a conversion again wherever the value is used.
func converted(names, expressions []string) string {
	return fmt.Sprintf("\nCROSS JOIN UNNEST(ARRAY[ROW%s]) AS v(%s)", block(expressions), joinMapped(names, identifier, ", "))
}
