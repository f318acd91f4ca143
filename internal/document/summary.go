package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/jsontree"
	"countersign/internal/textcut"
)

// settings puts each key into plain words. A key inside a list is written "list.key", and %s is the entry's name.
var settings = map[string]string{
	"module": "the owner", "doc": "the description",
	"approvers": "the approvers", "quorum": "the number of signatures needed",
	"auto_accept": "automatic acceptance of routine changes", "review": "who may approve a proposal",
	"compatibility": "the compatibility level", "id": "the field that identifies an event",
	"time": "the field that gives the event's time", "topic": "the topic", "subject": "the subject",
	"personal": "the fields that hold personal data", "envelope": "the envelope that its records come in",
	"format":  "the format of its schema",
	"lenient": "the mark of an imported schema that is not valid Avro",
	"accept":  "the standing approval", "unreviewed": "the fields that await review",
	"event": "the event that it receives", "object": "the object that it reads", "signal": "the signal that it follows",
	"fields": "the fields that it reads", "reader": "the fields of its reader schema",
	"key":            "the key that identifies it",
	"batch_interval": "the time that events may wait to be written", "retention": "the time that events are kept",
	"erasure": "erasure on request", "sort": "the sort order", "partition": "the span of one partition",

	"table.refresh": "the table's refresh", "table.keep_snapshots": "the time that the table's history is kept",
	"table.engine": "the table's merge engine", "table.changelog": "the table's changelog",
	"table.buckets": "the table's number of buckets", "table.compact_every": "the time between the table's compactions",
	"table.writer": "who fills the table", "table.generation": "the table's generation",

	"fields.type": "the type of %s", "fields.doc": "the description of %s", "fields.rule": "what %s holds",
	"fields.module": "the owner of %s", "fields.writers": "the other modules that may write %s",
	"fields.was":       "the former name of %s",
	"fields.skip_null": "whether %s keeps its value when an event has none",
	"feeds.when":       "the condition on %s", "feeds.each": "the list that is read from %s", "feeds.delete": "whether %s deletes the row",
	"links.to": "the target of the link %s", "links.via": "the fields of the link %s",
	"signals.field": "the field of the signal %s", "signals.becomes": "the value that raises the signal %s",
	"erasure.subject": "the field that identifies each %s", "erasure.fields": "the fields erased at the request of any %s",
	"references.version": "the version of the types taken from %s",
}

// glosses explain the values that a person who signs may not know.
var glosses = map[string]map[string]string{
	"review": {
		"sponsor":     "sponsor (any approver but the author)",
		"independent": "independent (neither the author nor an agent's sponsor)",
		"self":        "self (even the author)",
	},
	"accept":        {string(Additive): "additive (new fields that default to null need no signature from it)"},
	"compatibility": {string(None): "NONE (no check against earlier versions)"},
	"envelope":      {string(Debezium): "Debezium's (each record is a change to a row of a database)"},
	"id":            {Content: "the whole record (records with the same values are one event)", Offset: "the record's place in Kafka"},
	"time":          {Timestamp: "the time of the Kafka record, or of its arrival"},
	"refresh":       {"stream": "continuous"},
	"writer":        {string(ServerWriter): "the server", string(FlinkWriter): "a Flink job"},
}

var entryNouns = map[string]string{
	"fields": "the field", "feeds": "the feed from", "links": "the link", "signals": "the signal",
	"erasure": "erasure at the request of any", "references": "the types taken from",
}

func summarize(path []string, before, after *jsontree.Node) string {
	top, last := path[0], path[len(path)-1]
	switch {
	case len(path) == 1 && top == "table" && after == nil:
		return "Removes the state table."
	case len(path) == 1 && top == "table" && after.Get("writer").Text() == string(ServerWriter):
		return fmt.Sprintf("Adds a state table that the server fills (refresh: %s; history kept: %s).", inWords(after.Get("refresh")), inWords(after.Get("keep_snapshots")))
	case top == "table" && last == "writer" && after == nil && before.Text() == string(ServerWriter):
		return "Changes who fills the table from the server to a Flink job."
	case len(path) == 1 && top == "table":
		return fmt.Sprintf("Adds a state table (refresh: %s; history kept: %s).", inWords(after.Get("refresh")), inWords(after.Get("keep_snapshots")))
	case len(path) == 2 && top == "types":
		return settingChanged("the meaning of "+last, before, after)
	case len(path) == 1 || top == "table":
		return settingChanged(cmp.Or(settings[strings.Join(path, ".")], last), before, after)
	case len(path) == 2 && after == nil:
		return fmt.Sprintf("Removes %s %s.", entryNouns[top], last)
	case len(path) == 2:
		return fmt.Sprintf("Adds %s %s%s.", entryNouns[top], last, entryInWords(top, after))
	case len(path) == 4 && after == nil:
		return fmt.Sprintf("%s no longer sets %s.", path[1], last)
	case len(path) == 4 && before == nil:
		return fmt.Sprintf("%s now sets %s to %s.", path[1], last, sourceInWords(after))
	case len(path) == 4:
		return fmt.Sprintf("%s now sets %s to %s, instead of %s.", path[1], last, sourceInWords(after), sourceInWords(before))
	}
	return settingChanged(fmt.Sprintf(cmp.Or(settings[top+"."+last], "the "+last+" of %s"), path[1]), before, after)
}

func settingChanged(setting string, before, after *jsontree.Node) string {
	switch {
	case after == nil && before.Shape == jsontree.Boolean:
		return fmt.Sprintf("Sets %s to no.", setting)
	case after == nil:
		return fmt.Sprintf("Clears %s (until now: %s).", setting, inWords(before))
	case before == nil:
		return fmt.Sprintf("Sets %s to %s.", setting, inWords(after))
	case inWords(before) == inWords(after):
		return fmt.Sprintf("Changes %s.", setting)
	}
	return fmt.Sprintf("Changes %s from %s to %s.", setting, inWords(before), inWords(after))
}

func entryInWords(listName string, entry *jsontree.Node) string {
	switch listName {
	case "fields":
		words := " (" + entry.Get("type").Text() + ")"
		if rule := entry.Get("rule"); rule != nil {
			words += ", which holds " + inWords(rule)
		}
		if owner := entry.Get("module").Text(); owner != "" {
			words += ", owned by " + owner
		}
		if writers := entry.Get("writers"); writers != nil {
			words += ", also written by " + inWords(writers)
		}
		return words
	case "feeds":
		var targets []string
		for _, target := range entry.Get("set").All() {
			targets = append(targets, target.Key)
		}
		words := ", which sets " + joined(targets)
		if entry.Get("delete") != nil {
			words = ", which deletes the row with its " + joined(targets)
		}
		if when := entry.Get("when"); when != nil {
			words += " when " + inWords(when)
		}
		return words
	case "links":
		return fmt.Sprintf(" to %s, by %s", entry.Get("to").Text(), inWords(entry.Get("via")))
	case "signals":
		return fmt.Sprintf(", raised when %s becomes %s", entry.Get("field").Text(), inWords(entry.Get("becomes")))
	case "erasure":
		return fmt.Sprintf(" (identified by %s): %s", entry.Get("subject").Text(), inWords(entry.Get("fields")))
	default:
		return ", version " + inWords(entry.Get("version"))
	}
}

func sourceInWords(source *jsontree.Node) string {
	switch {
	case source.Shape == jsontree.Text:
		return "its " + source.Value
	case source.Get("value") != nil:
		return "the constant " + string(source.Get("value").JSON())
	}
	return "minus its " + source.Get("field").Text()
}

var durationKeys = []string{"refresh", "keep_snapshots", "compact_every", "batch_interval", "retention"}

func inWords(n *jsontree.Node) string {
	switch {
	case n == nil:
		return "nothing"
	case n.Key == "doc":
		return strconv.Quote(textcut.Bytes(strings.TrimSpace(n.Value), maxTextBytes))
	case n.Key == "rule":
		return cmp.Or(Rule(n.Value).Traits().Words, n.Value)
	case n.Key == "when":
		return n.Get("field").Text() + " is " + strings.ReplaceAll(inWords(cmp.Or(n.Get("equals"), n.Get("in"))), ", ", " or ")
	case n.Shape == jsontree.Mapping && n.Get("fields") != nil:
		return inWords(n.Get("fields"))
	case n.Shape == jsontree.Mapping:
		return cmp.Or(n.Get("name").Text(), textcut.Bytes(string(n.JSON()), 80))
	case n.Shape == jsontree.List:
		var words []string
		for _, item := range n.Children {
			words = append(words, inWords(item))
		}
		return joined(words)
	case n.Shape == jsontree.Boolean && n.Value == "true" && (n.Key == "auto_accept" || n.Key == "skip_null" || n.Key == "delete"):
		return "yes"
	}
	if slices.Contains(durationKeys, n.Key) {
		if d, err := ParseDuration(n.Value); err == nil {
			return d.Words()
		}
	}
	return cmp.Or(glosses[n.Key][n.Value], n.Value)
}
