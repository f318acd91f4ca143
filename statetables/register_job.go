package statetables

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"countersign/internal/avro"
	"countersign/internal/declared"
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
	// NoJob says why Flink cannot read the event, if it cannot. There is no SQL then.
	NoJob string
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
	layout   *register.Layout
	event    *document.Event
	config   Config
	reader   reader
	omitted  []string
	declared *declared.Event
	// converts lists the paths whose values get a declared type.
	converts []string
}

// RenderRegister writes the job for a layout that was derived from an event and its schema. The event must have its topic to itself.
func RenderRegister(layout *register.Layout, event *document.Event, schema *avro.Schema, config Config) RegisterJob {
	j := &appendJob{layout: layout, event: event, config: config.withDefaults(), reader: emptyReader(schema), declared: declared.Of(event, schema)}
	j.config.Served = false // The server's catalog has only the state tables.
	j.admit("", j.reader.root, false)
	if why := j.obstacle(); why != "" {
		return RegisterJob{NoJob: why}
	}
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

// obstacle says why there can be no job.
func (j *appendJob) obstacle() string {
	switch {
	case j.declared.IDForm() == declared.ByContent:
		return "its id is $content, and Flink SQL cannot hash a record"
	case len(j.reader.fields(j.reader.root)) == 0:
		return "its schema is no record with a field that Flink's Avro format has a type for"
	}
	for _, path := range slices.Concat(j.event.ID.Fields(), j.declared.Time().Fields()) {
		if _, s := j.reach(path); s == nil {
			return "its id or time is in " + path + ", for which Flink's Avro format has no type"
		}
	}
	return ""
}

// admit has the reader read every field below a type that Flink can hold, and reports whether it can hold the type itself.
func (j *appendJob) admit(path string, s *avro.Schema, repeated bool) bool {
	if c := j.conversion(path, s); !repeated && c.needed() {
		j.reader.declare(c.schema, c.to)
		j.converts = append(j.converts, path)
		return true
	}
	switch s, _ = s.Optional(); s.Kind {
	case avro.Null, avro.Union:
		return false
	case avro.Array, avro.Map:
		return j.admit(path, s.Element, true)
	case avro.Record:
		for _, f := range s.Fields {
			place := avro.JoinPath(path, f.Name)
			if j.reader.read[f] = j.admit(place, f.Type, repeated); !j.reader.read[f] && f.Type.Kind != avro.Null {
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
		return columnDefinition(Column{Name: f.Name, Type: j.storedType(f.Name, f.Type), Doc: f.Doc})
	})
	for _, added := range j.addedColumns() {
		columns = append(columns, identifier(added.name)+" "+added.sqlType)
	}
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
	columns := slices.Concat(j.reader.columns(), kafkaPlaceColumns, []string{kafkaTimestampColumn, identifier(arrivedAt) + " AS PROCTIME()"})
	return "CREATE TEMPORARY TABLE " + j.events() + " " + block(columns) + " WITH " + optionList(options)
}

func (j *appendJob) fill() string {
	fields := j.reader.fields(j.reader.root)
	names := mapped(fields, func(f *avro.Field) string { return identifier(f.Name) })
	values := mapped(fields, func(f *avro.Field) string { return j.stored(f.Name, f.Type) })
	for _, added := range j.addedColumns() {
		names, values = append(names, identifier(added.name)), append(values, added.value)
	}
	millis := thousands(j.eventTime())
	names = append(names, j.partitionColumn())
	values = append(values, fmt.Sprintf("DATE_FORMAT(TO_TIMESTAMP_LTZ(%s, 3), %s)", millis, literal(partitionings[j.layout.Partition.Transform].written)))
	rows := j.typedEvents()
	var kept []string
	if identity := j.identity(); len(identity) > 0 {
		rows = fmt.Sprintf("(\n  SELECT e.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY e.%s ASC) AS `copy-number`\n  FROM %s AS e\n)", strings.Join(identity, ", "), identifier(arrivedAt), rows)
		kept = append(kept, "e.`copy-number` = 1")
	}
	if j.layout.Retention != document.Forever {
		kept = append(kept, fmt.Sprintf("%s >= UNIX_TIMESTAMP() * 1000 - %d", millis, time.Duration(j.layout.Retention).Milliseconds()))
	}
	return fmt.Sprintf("INSERT INTO %s %s\nSELECT%sFROM %s AS e%s", j.table(), block(names), lines(values), rows, where(kept))
}
