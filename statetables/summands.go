package statetables

import (
	"fmt"
	"slices"
	"strings"

	"countersign/ontology"
)

// A batch job has no state, and reads its topics from the start in every run.
// Adding their amounts again would count them twice, and overwriting the table
// would lose the events that Kafka has dropped. So each run first records what
// each event adds in a second table, where a repeat only overwrites itself, and
// then adds to each sum the difference to its true total. A run that fails
// half-way is mended by the next.

const (
	summandField  = "summand__field"
	summandEvent  = "summand__event"
	summandID     = "summand__id"
	summandAmount = "summand__amount"
)

func (j job) keepsSummands() bool { return !j.layout.streams() && j.layout.hasSums() }

func (j job) keyList() string { return joinMapped(j.layout.PrimaryKey, identifier, ", ") }

func (j job) recordSummands() []string {
	l := j.layout
	var columns []Column
	for _, name := range l.PrimaryKey {
		columns = append(columns, Column{Name: name, Type: l.column(name).Type})
	}
	columns = append(columns,
		Column{Name: summandField, Type: "INT NOT NULL", Doc: "The ID of the column."},
		Column{Name: summandEvent, Type: "STRING NOT NULL"},
		Column{Name: summandID, Type: "STRING NOT NULL"},
		Column{Name: summandAmount, Type: "STRING", Doc: "As text, since sums differ in type."})
	key := append(slices.Clone(l.PrimaryKey), summandField, summandEvent, summandID)
	statements := []string{tableDefinition(l.summandsTable(), "What each event has added to the sums of "+l.Table+".",
		columns, key, map[string]string{optionBucket: defaultBuckets})}
	var queries []string
	for _, c := range l.sums() {
		for _, in := range j.inputs {
			if in.Feeding(j.object.Field(c.Name)) {
				queries = append(queries, j.summands(c, in))
			}
		}
	}
	if len(queries) > 0 {
		statements = append(statements, insert(l.summandsTable(), nil, queries))
	}
	return statements
}

// summands adds up the feeds of one event, so that renaming a feed does not make it count again.
func (j job) summands(c Column, in *ontology.Input) string {
	var feeds []string
	for _, feed := range in.Feeds {
		if _, set := feed.Set[c.Name]; set {
			feeds = append(feeds, fmt.Sprintf("SELECT %s, %s, %s FROM %s", j.keyList(), identifier(eventID), columnName(c), j.keyedRows(in, feed)))
		}
	}
	return fmt.Sprintf("SELECT %[1]s, %[2]d, %[3]s, %[4]s, CAST(SUM(%[5]s) AS STRING) FROM (\n  %[6]s\n) WHERE %[5]s IS NOT NULL GROUP BY %[1]s, %[4]s",
		j.keyList(), c.ID, cast(literal(in.Event.Name), "STRING"), identifier(eventID), columnName(c), strings.Join(feeds, "\n  UNION ALL\n  "))
}

func (j job) sumCorrections(c Column) string {
	l := j.layout
	// Flink rounds a difference that could have more than 38 digits, so the terms get one fewer.
	term := storedType(j.object.Field(c.Name).Type, c.Rule)
	term.Precision = max(term.Precision-1, term.Scale)
	total, stored := "s."+identifier(summandAmount), "t."+columnName(c)
	cells := map[string]string{
		c.Name: cast(cast(total, sqlType(term))+" - "+cast("COALESCE("+stored+", 0)", sqlType(term)), c.Type),
	}
	for _, name := range l.PrimaryKey {
		cells[name] = "s." + identifier(name)
	}
	for _, name := range l.ageColumns(c.Name) {
		cells[name] = cast("0", "BIGINT")
	}
	totals := fmt.Sprintf("SELECT %[1]s, SUM(%[2]s) AS %[3]s\n  FROM %[4]s WHERE %[5]s = %[6]d GROUP BY %[1]s",
		j.keyList(), cast(identifier(summandAmount), c.Type), identifier(summandAmount), qualified(l.summandsTable()), identifier(summandField), c.ID)
	return j.selectRow(cells) + fmt.Sprintf("FROM (\n  %s\n) AS s LEFT JOIN %s AS t ON %s\nWHERE %[4]s IS NULL OR %[4]s <> %[5]s",
		totals, qualified(l.Table), l.sameKey(), stored, total)
}

// sameKey joins summands, called s, with the table, called t.
func (l *Layout) sameKey() string {
	return joinMapped(l.PrimaryKey, func(name string) string { return "s." + identifier(name) + " = t." + identifier(name) }, " AND ")
}
