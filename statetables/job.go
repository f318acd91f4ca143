package statetables

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/ontology"
)

// job writes the Flink SQL that fills one table. Each event becomes a Kafka
// table, each feed a view of it, and one INSERT takes the union of the views,
// because two INSERTs would be two writers that fight over compaction.
type job struct {
	layout *Layout
	object *ontology.Object
	config Config
	inputs []*ontology.Input
}

func (j job) sql() string {
	l := j.layout
	statements := slices.Concat([]string{j.heading() + j.settings()}, j.config.openCatalog(), j.openRegisters())
	if !j.config.Served {
		statements = append(statements, mapped(l.Definitions(), createTable)...)
	}
	var rows, diverted []string
	for _, in := range j.inputs {
		statements = append(statements, j.source(in)...)
		for _, feed := range in.Feeds {
			statements = append(statements, j.feedView(in, feed))
			if j.backfilled(in) {
				statements = append(statements, j.backfillViews(in, feed)...)
			}
			rows = append(rows, j.rows(in, feed))
			if len(nullableKey(j.object, feed)) > 0 {
				diverted = append(diverted, j.divertedRows(in, feed))
			}
		}
	}
	if len(rows) == 0 {
		return script(statements)
	}
	if l.recomputes() {
		rows = append(rows, slices.DeleteFunc(mapped(l.sums(), j.sumCorrections), func(query string) bool { return query == "" })...)
	}
	fill := insert(j.table(), mapped(l.Columns, columnName), rows)
	if len(diverted) == 0 {
		return script(append(statements, fill))
	}
	return script(append(statements, "EXECUTE STATEMENT SET BEGIN\n\n"+script([]string{fill, insert(l.divertedTable(), nil, diverted)})+"\nEND"))
}

// table is the name by which the job goes to its table.
func (j job) table() string {
	if j.config.Served {
		return GenerationName(j.layout.Object, j.layout.Generation)
	}
	return j.layout.Table
}

func insert(table string, columns, queries []string) string {
	into := "INSERT INTO " + qualified(table)
	if columns != nil {
		into += " " + block(columns)
	}
	return into + "\n" + strings.Join(queries, "\nUNION ALL\n")
}

func (j job) heading() string {
	l := j.layout
	heading := comment("Fills the state table %s. Derived from object %s: change that, not this file.", l.Table, l.Object)
	switch {
	case !l.streams():
		heading += comment("A batch job. Run it every %s, one run at a time.", l.Refresh)
	case l.resumes():
		heading += comment("Its state holds the ids that the sums have counted, so always start it from its last checkpoint or savepoint.")
	}
	if len(j.object.Signals) > 0 {
		heading += comment("Start the signal job too. It writes to the topic %s.", j.config.SignalTopic(l.Object))
	}
	return heading
}

func (j job) settings() string {
	settings := map[string]string{"pipeline.name": "countersign." + j.layout.Table}
	if j.layout.streams() {
		settings["execution.checkpointing.interval"] = "10 s"
		settings["execution.checkpointing.externalized-checkpoint-retention"] = "RETAIN_ON_CANCELLATION"
	}
	if j.layout.resumes() {
		settings["table.exec.state.ttl"] = "0 ms"
	}
	settings = j.config.jobSettings(settings, j.layout.streams())
	settings["table.exec.sink.upsert-materialize"] = "NONE" // No Config changes this either.
	return setStatements(settings)
}

// eventsName is the temporary table of an event. No event's name has a slash.
func (j job) eventsName(in *ontology.Input) string { return j.layout.Table + "/" + in.Event.Name }

// distinctName is what feeds read. Only a sum is changed by a repeat, so only its events need
// remembering. Those that come from a register too are remembered once both have been fed.
func (j job) distinctName(in *ontology.Input) string {
	if feedsSum(j.object, in) && !j.backfilled(in) {
		return j.eventsName(in) + "/once"
	}
	return j.eventsName(in)
}

func (j job) feedName(in *ontology.Input, feed *ontology.Feed) string {
	return strings.TrimSuffix(j.eventsName(in)+"/feed-"+feed.Name, "-")
}

func (j job) source(in *ontology.Input) []string {
	r := newReader(in)
	columns := append(r.columns(),
		identifier(kafkaPartition)+" INT METADATA FROM 'partition' VIRTUAL",
		identifier(kafkaOffset)+" BIGINT METADATA FROM 'offset' VIRTUAL")
	if j.layout.streams() {
		columns = append(columns, identifier(arrivedAt)+" AS PROCTIME()")
	}
	events, distinct := j.eventsName(in), j.distinctName(in)
	statements := []string{"CREATE TEMPORARY TABLE " + identifier(events) + " " + block(columns) + " WITH " + optionList(j.sourceOptions(in, r))}
	if distinct == events {
		return statements
	}
	return append(statements, createView(distinct, j.firstCopies(identifier(events), feedExpressions{input: in}.raw(in.ID))))
}

// firstCopies drops the repeats, which a sum would count, among some rows that are called e.
// Keeping the first by processing time keeps a stream free of retractions.
func (j job) firstCopies(rows, identity string) string {
	order := kafkaOffset
	if j.layout.streams() {
		order = arrivedAt
	}
	return fmt.Sprintf("SELECT * FROM (\n  SELECT e.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY e.%s ASC) AS `copy-number`\n  FROM %s AS e\n) WHERE `copy-number` = 1",
		identity, identifier(order), rows)
}

func (j job) sourceOptions(in *ontology.Input, r reader) map[string]string {
	options := j.config.topicOptions(j.layout.ConsumerGroup)
	options["scan.startup.mode"] = "earliest-offset"
	if j.layout.resumes() {
		// A job that has lost its state then forgets ids, but does not count every event again.
		options["scan.startup.mode"], options["properties.auto.offset.reset"] = "group-offsets", "earliest"
	}
	if !j.layout.streams() {
		options["scan.bounded.mode"] = "latest-offset"
	}
	maps.Copy(options, j.config.SourceOptions)
	options["connector"], options["topic"] = "kafka", j.config.TopicPrefix+in.Event.TopicName()
	options["format"], options["avro-confluent.schema"] = "avro-confluent", r.schema()
	return options
}

// feedColumns has one for each field that the feed sets, and the age of the event.
func (j job) feedColumns(x feedExpressions) []string {
	var columns []string
	for _, f := range j.object.Fields {
		if source, set := x.feed.Set[f.Name]; set {
			columns = append(columns, as(x.value(f, source), f.Name))
		}
	}
	return append(columns, as(x.micros(x.input.Time), eventTime), as(x.id(), eventID), as(x.source(), eventSource))
}

func (j job) feedView(in *ontology.Input, feed *ontology.Feed) string {
	x := feedExpressions{input: in, feed: feed}
	columns := append(j.feedColumns(x), "e."+identifier(kafkaPartition), "e."+identifier(kafkaOffset))
	return createView(j.feedName(in, feed), "SELECT"+lines(columns)+"FROM "+x.from(identifier(j.distinctName(in))))
}

// nullableKey names the parts of the key for which a feed may give null, which would fail the job.
func nullableKey(obj *ontology.Object, feed *ontology.Feed) []string {
	var names []string
	for _, f := range obj.Key {
		if feed.Set[f.Name].Nullable() {
			names = append(names, f.Name)
		}
	}
	return names
}

// keyedRows is a feed's view without the rows that are diverted.
func (j job) keyedRows(in *ontology.Input, feed *ontology.Feed) string {
	from, parts := identifier(j.feedName(in, feed)), nullableKey(j.object, feed)
	if j.backfilled(in) {
		// An erasure may have taken any part of the key from a register's row.
		from, parts = identifier(j.feedName(in, feed)+"/all"), j.layout.PrimaryKey
	}
	if len(parts) > 0 {
		from += " WHERE " + joinMapped(parts, func(name string) string { return identifier(name) + " IS NOT NULL" }, " AND ")
	}
	return from
}

func (j job) rows(in *ontology.Input, feed *ontology.Feed) string {
	cells := map[string]string{}
	for _, c := range j.layout.Columns {
		cells[c.Name] = j.cell(c, feed)
	}
	return j.selectRow(cells) + "FROM " + j.keyedRows(in, feed)
}

// selectRow gives a value for every column of the table: null, where cells has none.
func (j job) selectRow(cells map[string]string) string {
	var list []string
	afterNull := false
	for _, c := range j.layout.Columns {
		if cell := cells[c.Name]; cell != "" {
			list, afterNull = append(list, as(cell, c.Name)), false
		} else if null := cast("NULL", c.Type); afterNull && len(list[len(list)-1]) < 90 {
			list[len(list)-1] += ", " + null
		} else {
			list, afterNull = append(list, null), true
		}
	}
	return "SELECT" + lines(list)
}

var ageExpressions = map[Role]string{
	roleTime: identifier(eventTime), roleNegatedTime: "-" + identifier(eventTime),
	roleID: identifier(eventID), roleSource: identifier(eventSource),
}

// cell is what a feed writes into a column, or nothing. Paimon skips a field whose hidden columns are null.
func (j job) cell(c Column, feed *ontology.Feed) string {
	name := c.Name
	if c.Hidden() {
		if name = c.Of; name == "" {
			return ageExpressions[c.Role]
		}
	}
	f := j.object.Field(name)
	source, set := feed.Set[name]
	switch {
	case !set, f.Rule.Traits().CountsRepeats && j.layout.recomputes():
		return ""
	case !c.Hidden():
		return identifier(name)
	case source.Nullable() && !f.TakesNull():
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", identifier(name), ageExpressions[c.Role])
	default:
		return ageExpressions[c.Role]
	}
}

func (j job) divertedRows(in *ontology.Input, feed *ontology.Feed) string {
	parts := nullableKey(j.object, feed)
	isNull := func(name string) string { return identifier(name) + " IS NULL" }
	named := func(name string) string {
		return fmt.Sprintf("CASE WHEN %s THEN %s END", isNull(name), cast(literal(name), "STRING"))
	}
	return fmt.Sprintf("SELECT %s, %s, %s, CONCAT_WS(', ', %s)\nFROM %s WHERE %s",
		identifier(eventSource), identifier(kafkaPartition), identifier(kafkaOffset), joinMapped(parts, named, ", "),
		identifier(j.feedName(in, feed)), joinMapped(parts, isNull, " OR "))
}
