package statetables

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/declared"
	"countersign/internal/document"
	"countersign/ontology"
)

// The columns that a register adds where no field of the event has the time or the id.
const (
	registerTime = "_event_time"
	registerID   = "_event_id"
)

// offsetID is declared.OffsetID for the record that a query calls e.
var offsetID = padded("e."+identifier(kafkaPartition), positionDigits) + " || '-' || " + padded("e."+identifier(kafkaOffset), ontology.IDDigits)

// time is the event time in microseconds.
func (x feedExpressions) time() string {
	when := x.input.Declared.Time()
	if x.inRegister && (when.List || when.Has(document.Timestamp)) {
		return microsOf("e." + identifier(registerTime))
	}
	return coalesce(mapped(when.Items, func(item string) string {
		if item == document.Timestamp {
			return microsOf("e." + identifier(kafkaTimestamp))
		}
		return x.micros(x.input.Place(item))
	}))
}

func coalesce(expressions []string) string {
	if len(expressions) == 1 {
		return expressions[0]
	}
	return "COALESCE(" + strings.Join(expressions, ", ") + ")"
}

func datedOnArrival(in *ontology.Input) bool { return in.Event.Time.Has(document.Timestamp) }

// mayBeUndated reports whether all the fields that could date a record may be null.
func mayBeUndated(in *ontology.Input) bool {
	return !datedOnArrival(in) && !slices.ContainsFunc(in.Declared.Time().Items, func(item string) bool {
		return !ontology.Source{Path: in.Place(item)}.Nullable()
	})
}

// id writes an event id as the text that ontology.Simulate compares. A table stores it, so it has no personal part of a list.
func (x feedExpressions) id() string {
	switch x.input.Declared.IDForm() {
	case declared.ByFields:
		return x.joined(slices.DeleteFunc(idParts(x.input), func(part *ontology.Path) bool { return part.Within(x.input.Event.PersonalPaths()...) }))
	case declared.ByOffset:
		if x.inRegister {
			return "e." + identifier(registerID)
		}
		return offsetID
	case declared.ByChange:
		return x.logTiebreak()
	}
	return x.idText(x.input.ID)
}

func idParts(in *ontology.Input) (parts []*ontology.Path) {
	for _, path := range in.Event.ID.Fields() {
		parts = append(parts, in.Place(path))
	}
	return parts
}

// identity is the same for a repeat, and for no other event. It is only ever in the job's state.
func (x feedExpressions) identity() string {
	switch x.input.Declared.IDForm() {
	case declared.ByFields:
		return x.joined(idParts(x.input))
	case declared.ByOffset:
		// A topic that is made again uses its offsets again.
		// A row that a register took under an earlier id has no offset, and is the repeat of no other.
		return "COALESCE(" + x.id() + ", UUID()) || ' ' || " + cast(x.time(), "STRING")
	case declared.ByChange:
		return cast(x.logPosition(), "STRING") + " || ' ' || " + x.id() + " || " + x.joined(x.input.Content)
	}
	return x.id()
}

func (x feedExpressions) joined(parts []*ontology.Path) string {
	if len(parts) == 0 {
		return cast("''", "STRING")
	}
	return "CONCAT_WS(" + literal(declared.PartSeparator) + ", " + joinMapped(parts, func(part *ontology.Path) string {
		return fmt.Sprintf("COALESCE(%s || %s, %s)", literal(declared.ValuePart), x.idText(part), literal(declared.NullPart))
	}, ", ") + ")"
}

func (x feedExpressions) idText(path *ontology.Path) string {
	switch value := x.read(path); path.Type.Kind {
	case ontology.String:
		return value
	case ontology.Int, ontology.Long:
		return sortable(value)
	case ontology.Timestamp:
		return sortable(x.micros(path)) + x.finer(path)
	case ontology.Date:
		return sortable(daysOf(value))
	case ontology.Boolean:
		return "LOWER(" + cast(value, "STRING") + ")"
	case ontology.Bytes:
		return "DECODE(" + cast(value, "BYTES") + ", 'ISO-8859-1')"
	default:
		return cast(value, "STRING")
	}
}

// finer appends what declared.Finer gives. A register has no such digits, so a job that reads one leaves them out everywhere.
func (x feedExpressions) finer(path *ontology.Path) string {
	pattern, raw := declared.FinerPattern(path.Declared, path.Schema), x.column(path)
	switch {
	case x.inRegister || x.besideRegister:
	case pattern != "":
		return " || COALESCE('.' || " + extract(raw, pattern, 1) + ", '')"
	case declared.CountsNanos(path.Declared, path.Schema):
		return " || COALESCE('.' || " + padded("NULLIF("+belowThousand(raw)+", 0)", 3) + ", '')"
	}
	return ""
}

func sortable(number string) string {
	shifted := cast(number, "BIGINT") + " + 9223372036854775807"
	return fmt.Sprintf("CASE WHEN %s < 0 THEN '-' || %s ELSE %s END", number, padded("("+shifted+") + 1", ontology.IDDigits), padded(number, ontology.IDDigits))
}

// logOrder is the Major of a change's declared.Log.OrderOf.
func (x feedExpressions) logOrder() string {
	lastCommit := x.input.Declared.Log().LastCommit
	if lastCommit == "" {
		return x.logPosition()
	}
	commit := cast(extract(x.raw(x.input.Place(lastCommit)), declared.LastCommitPattern, 1), "BIGINT")
	return fmt.Sprintf("GREATEST(%s, COALESCE(%s, %d))", x.logPosition(), commit, declared.NoPosition)
}

// logPosition is the Major of its PositionOf, and logTiebreak the Tiebreak of either.
func (x feedExpressions) logPosition() string {
	parts := mapped(x.input.Declared.Log().Major, func(text string) string {
		path := x.input.Place(text)
		if path.Type.Kind == ontology.String {
			return cast(extract(x.raw(path), declared.LastNumberPattern, 1), "BIGINT")
		}
		return x.raw(path)
	})
	return coalesce(append(parts, bigint(declared.NoPosition)))
}

func (x feedExpressions) logTiebreak() string {
	part := func(text string) string {
		path := x.input.Place(text)
		value := x.raw(path)
		switch path.Type.Kind {
		case ontology.String:
			return padded(fmt.Sprintf("REGEXP_REPLACE(LOWER(COALESCE(%s, '')), %s, '')", value, literal(declared.NotHexPattern)), declared.PartWidth)
		case ontology.Timestamp:
			value = x.micros(path) + " / 1000"
		}
		return padded("GREATEST(COALESCE("+value+", 0), 0)", declared.PartWidth)
	}
	rank := cast(fmt.Sprintf("COALESCE(POSITION(%s IN %s), 0)", x.op(), literal(declared.OpOrder)), "STRING")
	return strings.Join(append(mapped(x.input.Declared.Log().Minor, part), rank, part(declared.SourceTimePath)), " || ")
}

func (x feedExpressions) op() string { return x.raw(x.input.Place(declared.OpPath)) }

// reversed turns the order of log tie-breaks round, which have one length and only hexadecimal digits.
func reversed(tiebreak string) string {
	return "TRANSLATE(" + tiebreak + ", '0123456789abcdef', 'fedcba9876543210')"
}

func hasLog(in *ontology.Input) bool { return in.Declared.IDForm() == declared.ByChange }
