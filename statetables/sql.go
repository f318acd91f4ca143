package statetables

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Database is the Paimon database that holds all state tables.
const Database = "state"

// catalogName is what the statements call the Paimon catalog in every engine.
const catalogName = "lake"

// inBatchMode makes each of the statements after it finish before the next begins.
var inBatchMode = []string{"SET 'execution.runtime-mode' = 'batch';", "SET 'table.dml-sync' = 'true';"}

// inBatchModeInUTC also fixes the zone in which they read and write timestamps.
var inBatchModeInUTC = append(slices.Clip(inBatchMode), "SET 'table.local-time-zone' = 'UTC';")

// allButNewest are the arguments with which expire_snapshots leaves only one.
const allButNewest = "retain_max => 1, retain_min => 1, max_deletes => 2147483647"

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func qualified(table string) string {
	return identifier(catalogName) + "." + identifier(Database) + "." + identifier(table)
}

// literal quotes text. Control characters are escaped, so that a statement means the same after any editor has saved it.
func literal(text string) string {
	text = strings.ReplaceAll(text, "'", "''")
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return "'" + text + "'"
	}
	var escaped strings.Builder
	for _, r := range text {
		if r == '\\' || unicode.IsControl(r) {
			fmt.Fprintf(&escaped, `\%04X`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return "U&'" + escaped.String() + "'"
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func comment(format string, arguments ...any) string {
	return "-- " + oneLine(fmt.Sprintf(format, arguments...)) + "\n"
}

// commentedOut writes a query as a comment. It drops the semicolons, at which a client might split the file.
func commentedOut(heading, query string) string {
	var text strings.Builder
	text.WriteString("\n" + heading)
	for line := range strings.Lines(query) {
		text.WriteString(strings.TrimRight("--   "+line, " ;\n") + "\n")
	}
	return text.String()
}

func mapped[T any](items []T, write func(T) string) []string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return written
}

func joinMapped[T any](items []T, write func(T) string, separator string) string {
	return strings.Join(mapped(items, write), separator)
}

// lines puts each item of a list on an indented line of its own.
func lines(items []string) string { return "\n  " + strings.Join(items, ",\n  ") + "\n" }

func block(items []string) string { return "(" + lines(items) + ")" }

func optionList(options map[string]string) string {
	return block(mapped(slices.Sorted(maps.Keys(options)), func(name string) string {
		return literal(name) + " = " + literal(options[name])
	}))
}

// where is empty without a condition.
func where(conditions []string) string {
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func script(statements []string) string { return strings.Join(statements, ";\n\n") + ";\n" }

func cast(expression, to string) string { return "CAST(" + expression + " AS " + to + ")" }

func as(expression, name string) string {
	if expression == identifier(name) {
		return expression
	}
	return expression + " AS " + identifier(name)
}

func columnName(c Column) string { return identifier(c.Name) }

func columnDefinition(c Column) string {
	definition := identifier(c.Name) + " " + c.Type
	if doc := oneLine(c.Doc); doc != "" {
		definition += " COMMENT " + literal(doc)
	}
	return definition
}

func setStatements(settings map[string]string) string {
	return joinMapped(slices.Sorted(maps.Keys(settings)), func(name string) string {
		return "SET " + literal(name) + " = " + literal(settings[name])
	}, ";\n")
}

func createView(name, query string) string {
	return "CREATE TEMPORARY VIEW " + identifier(name) + " AS\n" + query
}

// call runs one of Paimon's procedures on a state table.
func call(procedure, table, arguments string) string {
	return callIn(Database, procedure, table, arguments)
}

func callIn(database, procedure, table, arguments string) string {
	return fmt.Sprintf("CALL %s.sys.%s(`table` => %s, %s)", identifier(catalogName), procedure, literal(database+"."+table), arguments)
}
