package statetables

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/ontology"
	"countersign/register"
)

// registerDatabase holds the registers: in the server's Iceberg catalog, and in Paimon those that RenderRegister fills.
const registerDatabase = "register"

// RegisterJob is a Flink job that lands a register's events in a Parquet append table
// on Paimon, for an event that comes faster than one server can land it.
type RegisterJob struct {
	// SQL is the whole job. Upkeep is what must be run beside it, in sessions that have its catalog.
	SQL    string
	Upkeep []Query
	// Omitted lists the fields that Flink has no type for.
	Omitted []string
}

// File is the job, followed by its upkeep as comments.
func (j RegisterJob) File() string {
	file := j.SQL
	for _, q := range j.Upkeep {
		file += commentedOut(comment("%s:", q.Name), q.Text)
	}
	return file
}

// appendJob writes a RegisterJob.
type appendJob struct {
	layout  *register.Layout
	event   *document.Event
	config  Config
	reader  reader
	omitted []string
}

// RenderRegister writes the job for a layout that was derived from an event and its schema. The event must have its topic to itself.
func RenderRegister(layout *register.Layout, event *document.Event, schema *avro.Schema, config Config) RegisterJob {
	j := &appendJob{layout: layout, event: event, config: config.withDefaults(), reader: reader{root: schema, read: map[*avro.Field]bool{}}}
	j.config.Served = false // The server's catalog has only the state tables.
	j.admit("", schema)
	heading := comment("Lands the events of register %s on Paimon. Derived from that register: change it, not this file.", layout.Name) +
		comment("Its state holds the ids that it has seen, so always start it from its last checkpoint or savepoint.")
	if len(j.omitted) > 0 {
		heading += comment("Flink has no type for these fields, so the table lacks them: %s.", strings.Join(j.omitted, ", "))
	}
	sql := script([]string{
		heading + j.settings(), j.config.openCatalog()[0], "CREATE DATABASE IF NOT EXISTS " + identifier(catalogName) + "." + identifier(registerDatabase),
		j.createTable(), j.source(), j.fill(),
	})
	return RegisterJob{SQL: sql, Upkeep: j.upkeep(), Omitted: j.omitted}
}

// admit has the reader read every field below a type that Flink can hold, and reports whether it can hold the type itself.
func (j *appendJob) admit(path string, s *avro.Schema) bool {
	switch s, _ = s.Optional(); s.Kind {
	case avro.Null, avro.Union:
		return false
	case avro.Array, avro.Map:
		return j.admit(path, s.Element)
	case avro.Record:
		for _, f := range s.Fields {
			place := avro.JoinPath(path, f.Name)
			if j.reader.read[f] = j.admit(place, f.Type); !j.reader.read[f] && f.Type.Kind != avro.Null {
				j.omitted = append(j.omitted, place)
			}
		}
		return len(j.reader.fields(s)) > 0
	}
	return s.Precision <= ontology.MaxPrecision && (s.Kind != avro.Fixed || s.Size > 0)
}

func (j *appendJob) table() string {
	return registerIn(catalogName, j.layout.Name)
}

func (j *appendJob) events() string {
	return identifier(registerDatabase + "/" + j.layout.Name + "/events")
}

func (j *appendJob) settings() string {
	settings := map[string]string{
		"pipeline.name":                    "countersign.register." + j.layout.Name,
		"execution.checkpointing.interval": fmt.Sprintf("%d ms", time.Duration(j.layout.BatchInterval).Milliseconds()),
		"execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
		"table.exec.state.ttl": "7 d",
	}
	return setStatements(j.config.jobSettings(settings, true))
}

// partitioning names a partition after its first day or hour, which is what Paimon can parse to expire it.
type partitioning struct {
	written, parsed string
	longest         time.Duration
}

var partitionings = map[string]partitioning{
	"hour":  {"yyyy-MM-dd-HH", "yyyy-MM-dd-HH", time.Hour},
	"day":   {"yyyy-MM-dd", "yyyy-MM-dd", 24 * time.Hour},
	"month": {"yyyy-MM-01", "yyyy-MM-dd", 31 * 24 * time.Hour},
	"year":  {"yyyy-01-01", "yyyy-MM-dd", 366 * 24 * time.Hour},
}

func (j *appendJob) partitionColumn() string {
	name := strings.ReplaceAll(j.layout.Time, ".", "_") + "_" + j.layout.Partition.Transform
	for j.layout.Find(name) != nil {
		name += "_"
	}
	return identifier(name)
}

func (j *appendJob) createTable() string {
	columns := mapped(j.reader.fields(j.reader.root), func(f *avro.Field) string {
		return columnDefinition(Column{Name: f.Name, Type: j.storedType(f.Type), Doc: f.Doc})
	})
	options := map[string]string{optionBucket: "-1", "file.format": "parquet", "file.compression": "zstd"}
	if j.layout.Retention != document.Forever {
		// Paimon counts from a partition's start, by the clock of the machine's own zone. The margin keeps its last row for long enough in any zone.
		const zoneMargin = 15 * time.Hour
		partition := partitionings[j.layout.Partition.Transform]
		options["partition.expiration-time"] = fmt.Sprintf("%d h", time.Duration(j.layout.Retention)/time.Hour+(partition.longest+zoneMargin)/time.Hour)
		options["partition.timestamp-formatter"] = partition.parsed
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s PARTITIONED BY (%s) WITH %s",
		j.table(), block(append(columns, j.partitionColumn()+" STRING")), j.partitionColumn(), optionList(options))
}

// storedType is the reader's, but for timestamps. Those in an array or a map stay numbers, since SQL cannot reach them there.
func (j *appendJob) storedType(s *avro.Schema) string {
	switch s, _ = s.Optional(); register.TypeOf(s) {
	case register.TimestampTZ:
		return "TIMESTAMP_LTZ(6)"
	case register.Timestamp:
		return "TIMESTAMP(6)"
	case register.Struct:
		return "ROW<" + joinMapped(j.reader.fields(s), func(f *avro.Field) string { return identifier(f.Name) + " " + j.storedType(f.Type) }, ", ") + ">"
	}
	return j.reader.sqlType(s)
}

// stored turns a value as it is read into its storedType.
func (j *appendJob) stored(raw string, s *avro.Schema) string {
	s, _ = s.Optional()
	switch {
	case j.storedType(s) == j.reader.sqlType(s):
		return raw
	case s.Kind == avro.Record:
		return j.rebuilt(raw, s, func(f *avro.Field, raw string) string { return j.stored(raw, f.Type) })
	case s.Logical.Unit() == time.Millisecond:
		return cast("TO_TIMESTAMP_LTZ("+raw+", 3)", j.storedType(s))
	case s.Logical.Unit() == time.Nanosecond:
		raw = thousands(raw)
	}
	return cast(cast("TO_TIMESTAMP_LTZ("+thousands(raw)+", 3)", "STRING")+" || "+padded(belowThousand(raw), 3), j.storedType(s))
}

// rebuilt makes a record of new values for its fields. One that is null stays null.
func (j *appendJob) rebuilt(raw string, record *avro.Schema, value func(f *avro.Field, raw string) string) string {
	values := joinMapped(j.reader.fields(record), func(f *avro.Field) string { return value(f, raw+"."+identifier(f.Name)) }, ", ")
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", raw, cast("ROW("+values+")", j.storedType(record)))
}

// reach reads a path of the layout from the row that a query calls e. The type is nil if the path passes through an array, a map or an omitted field.
func (j *appendJob) reach(path string) (raw string, s *avro.Schema) {
	raw, s = "e", j.reader.root
	for name := range strings.SplitSeq(path, ".") {
		record, _ := s.Optional()
		f := record.Field(name)
		if !j.reader.read[f] {
			return "", nil
		}
		raw, s = raw+"."+identifier(name), f.Type
	}
	return raw, s
}

func (j *appendJob) source() string {
	// A job that has lost its state goes on from the offsets of its group, and does not land the whole topic again.
	options := j.config.topicOptions("countersign.register." + j.layout.Name)
	options["scan.startup.mode"], options["properties.auto.offset.reset"] = "group-offsets", "earliest"
	maps.Copy(options, j.config.SourceOptions)
	maps.Copy(options, map[string]string{
		"connector": "kafka", "topic": j.config.TopicPrefix + j.event.TopicName(), "format": "avro-confluent", "avro-confluent.schema": j.reader.schema(),
	})
	return "CREATE TEMPORARY TABLE " + j.events() + " " + block(append(j.reader.columns(), identifier(arrivedAt)+" AS PROCTIME()")) + " WITH " + optionList(options)
}

func (j *appendJob) fill() string {
	fields := j.reader.fields(j.reader.root)
	names := append(mapped(fields, func(f *avro.Field) string { return identifier(f.Name) }), j.partitionColumn())
	values := mapped(fields, func(f *avro.Field) string { return j.stored("e."+identifier(f.Name), f.Type) })
	id, _ := j.reach(j.layout.ID)
	raw, timeType := j.reach(j.layout.Time)
	timeType, _ = timeType.Optional()
	millis := raw
	for unit := timeType.Logical.Unit(); unit < time.Millisecond; unit *= 1000 {
		millis = thousands(millis)
	}
	values = append(values, fmt.Sprintf("DATE_FORMAT(TO_TIMESTAMP_LTZ(%s, 3), %s)", millis, literal(partitionings[j.layout.Partition.Transform].written)))
	kept := "e.`copy-number` = 1"
	if j.layout.Retention != document.Forever {
		kept += fmt.Sprintf(" AND %s >= UNIX_TIMESTAMP() * 1000 - %d", millis, time.Duration(j.layout.Retention).Milliseconds())
	}
	return fmt.Sprintf("INSERT INTO %s %s\nSELECT%sFROM (\n  SELECT e.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY e.%s ASC) AS `copy-number`\n  FROM %s AS e\n) AS e\nWHERE %s",
		j.table(), block(names), lines(values), id, identifier(arrivedAt), j.events(), kept)
}
