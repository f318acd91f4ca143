package statetables

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/ontology"
)

// Erasure asks that what one event says about one person be removed.
type Erasure struct {
	Event string
	// Subject is the path in the event that identifies the person, and Value what it holds for them.
	Subject, Value string
	// Fields are the paths to erase.
	Fields []string
}

// Clearing is what an erasure means for one table.
type Clearing struct {
	// Fields are the object's fields that the erased paths feed.
	Fields []string `json:"fields"`
	// Statements are for one Flink session in which the catalog has been created. There
	// are none if the table does not say which of its rows are the person's.
	Statements []string `json:"statements"`
	Note       string   `json:"note,omitempty"`
}

// Erase writes the statements that clear a person's data from a table, and
// reports false if the erased paths feed none of its fields.
//
// They rewrite the table, which is the one way that works under every engine,
// and then expire the tags and the snapshots that still refer to the old files.
func Erase(layout *Layout, obj *ontology.Object, request Erasure) (Clearing, bool) {
	clearing := Clearing{Statements: []string{}}
	in := obj.Input(request.Event)
	if in == nil {
		return clearing, false
	}
	var matches []string
	identified := false
	for _, f := range obj.Fields {
		if layout.column(f.Name) == nil {
			continue
		}
		if fedFrom(in, f, request.Fields...) {
			clearing.Fields = append(clearing.Fields, f.Name)
		}
		if fedFrom(in, f, request.Subject) && !f.Rule.Traits().CountsRepeats {
			identified = true
			if person := personAs(f.Type, request.Value); person != nil {
				matches = append(matches, is("t."+identifier(f.Name), f.Type, person))
			}
		}
	}
	if !identified {
		clearing.Note = fmt.Sprintf("No field of %s is fed from %s, so the person's rows cannot be found. Rebuild the table once the topic no longer holds their events.",
			layout.Table, request.Subject)
	} else if len(matches) > 0 {
		clearing.Statements = layout.clear(clearing.Fields, "("+strings.Join(matches, " OR ")+") IS TRUE")
		clearing.Note = "Stop the table's job first. These find the rows that name the person now. They delete all its tags. A subscriber that lags keeps old snapshots, " +
			"and a job that reads the person's events again brings the values back, so the topic must drop them too."
	}
	return clearing, len(clearing.Fields) > 0 && clearing.Note != ""
}

func fedFrom(in *ontology.Input, f *ontology.Field, paths ...string) bool {
	return slices.ContainsFunc(in.Feeds, func(feed *ontology.Feed) bool {
		path := feed.Set[f.Name].Path
		return path != nil && path.Within(paths...)
	})
}

// FedFrom lists the columns that the layout's job sets from some paths of an event, or from what lies inside them.
func (l *Layout) FedFrom(event string, paths ...string) []Column {
	dotted := func(path string) string { return strings.ReplaceAll(path, "[]", "") + "." }
	return slices.DeleteFunc(slices.Clone(l.Columns), func(c Column) bool {
		return !slices.ContainsFunc(l.input(event).Feeds, func(feed Feed) bool {
			source := strings.Replace(strings.TrimPrefix(feed.Set[c.Name], "negated "), document.Each, feed.Each, 1)
			return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(dotted(source), dotted(path)) })
		})
	})
}

// personAs is nil if no value of the type can name the person.
func personAs(t ontology.Type, name string) ontology.Value {
	quoted, _ := json.Marshal(name) // a string always encodes
	for _, spelling := range [][]byte{quoted, []byte(name)} {
		if value, ok := t.Parse(spelling); ok {
			return value
		}
	}
	return nil
}

// clear nulls the fields in the rows of t that match or, if one is part of the key, removes those rows.
func (l *Layout) clear(fields []string, match string) []string {
	erased := func(name string) bool { return slices.Contains(fields, name) }
	wholeRow := slices.ContainsFunc(l.PrimaryKey, erased)
	statements := slices.Clone(inBatchModeInUTC)

	if wholeRow {
		return append(statements, overwrite(l.Table, fmt.Sprintf("SELECT * FROM %s AS t WHERE NOT (%s)", qualified(l.Table), match))...)
	}
	cells := mapped(l.Columns, func(c Column) string {
		if erased(c.Name) {
			return fmt.Sprintf("CASE WHEN NOT (%s) THEN t.%s END", match, columnName(c))
		}
		return "t." + columnName(c)
	})
	return append(statements, overwrite(l.Table, "SELECT"+lines(cells)+"FROM "+qualified(l.Table)+" AS t")...)
}

func overwrite(table, query string) []string {
	return []string{
		"INSERT OVERWRITE " + qualified(table) + "\n" + query + ";",
		call("expire_tags", table, "older_than => '9999-01-01 00:00:00'") + ";",
		call("expire_snapshots", table, allButNewest) + ";",
	}
}
