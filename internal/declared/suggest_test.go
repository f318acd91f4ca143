package declared

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
)

const millisType = `{"type": "long", "logicalType": "timestamp-millis"}`

// recordText makes a record of fields that are written "name=TYPE" or "name=TYPE=doc".
func recordText(name string, fields ...string) string {
	var texts []string
	for _, field := range fields {
		parts := append(strings.SplitN(field, "=", 3), "")
		if !strings.ContainsAny(parts[1], "{[") {
			parts[1] = `"` + parts[1] + `"`
		}
		texts = append(texts, fmt.Sprintf(`{"name": %q, "type": %s, "doc": %q}`, parts[0], parts[1], parts[2]))
	}
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(texts, ","))
}

// suggestFor also checks that the suggestion is one that registers and feeds take.
func suggestFor(t *testing.T, text string) Suggestion {
	t.Helper()
	schema, err := avro.Parse(text)
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	s := Suggest(schema)
	doc := &document.Event{ID: s.ID, Time: s.Time, Types: map[string]string{}}
	for path, meant := range s.Types {
		doc.Types[path] = meant.String()
	}
	if e := Of(doc, schema); len(e.Check()) > 0 || e.IDProblem() != nil || e.TimeProblem(false) != nil {
		t.Errorf("%+v is refused: %v %v %v", s, e.Check(), e.IDProblem(), e.TimeProblem(false))
	}
	return s
}

func TestTypesAreSuggestedFromNamesDocsAndProperties(t *testing.T) {
	// A question mark follows a type that must be reported as a guess.
	for field, want := range map[string]string{
		"seen=double=When it was seen, in seconds since the epoch.": "timestamp-seconds",
		"seen=long=Milliseconds since 1970.":                        "timestamp-millis",
		"seen=string=Microseconds since the Unix epoch":             "timestamp-micros",
		"readTime=double=The meter's timestamp in UTC (ns).":        "timestamp-nanos",
		"seen=double=Unix time.":                                    "timestamp-seconds",
		"seen=long=Unix time.":                                      "timestamp-millis?",
		"paidAtMs=long":                                             "timestamp-millis",
		"paid_ts_us=long":                                           "timestamp-micros",
		"paid_epoch_seconds=long":                                   "timestamp-seconds",
		"paid_at=long":                                              "timestamp-millis?",
		"paid_at=int":                                               "timestamp-seconds?",
		"paid_at=string":                                            "timestamp-iso?",
		"paid=string=In ISO 8601.":                                  "timestamp-iso",
		"paid=string=The date and time, as RFC 3339 has it.":        "timestamp-iso",
		"paid=string=As yyyy-MM-dd HH:mm:ss":                        "timestamp-iso",
		"day=string=As YYYY-MM-DD.":                                 "date",
		"day=int=Days since the epoch.":                             "date",
		"price=string=A decimal(12, 2).":                            "decimal(12,2)",
		`a={"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}`: "timestamp-micros",
		`a={"type": "int", "connect.name": "io.debezium.time.Date"}`:            "date",
		`a={"type": "int", "connect.name": "io.debezium.time.Time"}`:            "",
		`a={"type": "string", "logicalType": "date"}`:                           "date",
		`a=["null", "long"], "logicalType": "timestamp-micros"`:                 "timestamp-micros",
		"response_time_ms=long":                      "",
		"pickup_time=long":                           "",
		"elapsed_time=long":                          "",
		"awakeTime=int=Time awake, in seconds.":      "",
		"utc_offset=int=Seconds from Unix time.":     "",
		"leader_epoch=int":                           "",
		"length=string=An ISO 8601 duration.":        "",
		"opens_at=string=As HH:mm.":                  "",
		"paid_at=string=As dd/MM/yyyy.":              "",
		"paid_at=string=Local time, in ISO 8601.":    "",
		"format=string":                              "",
		"paid_at=" + millisType:                      "",
		"time=double=Time since the last start (s).": "",
	} {
		s := suggestFor(t, recordText("R", "occurred_at="+millisType, field))
		name, _, _ := strings.Cut(field, "=")
		got := s.Types[name].String()
		if slices.Contains(s.Guessed, name) {
			got += "?"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", field, got, want)
		}
	}
}

func TestTheIDAndTheTimeAreSuggested(t *testing.T) {
	at, optional := "at="+millisType, `["null", `+millisType+`]`
	paused, resumed := recordText("Paused", "event_id=string", at), recordText("Resumed", "event_id=string", "resumed_at="+millisType)
	for _, c := range []struct{ schema, id, time string }{
		{recordText("OrderPlaced", "order_id=long", "eventId=string", "created_at="+millisType, "placed_at="+millisType), "eventId", "placed_at"},
		{recordText("R", "metadata="+recordText("M", "message_id=string", at)), "metadata.message_id", "metadata.at"},
		{recordText("R", "id=string=Unique identifier of this event.", at), "id", "at"},
		{"[" + paused + "," + resumed + "]", "[Paused.event_id, Resumed.event_id]", "[Paused.at, Resumed.resumed_at]"},
		{"[" + paused + "," + recordText("Lost", "n=int") + "]", "$offset", "[Paused.at, $timestamp]"},
		{recordText("R", "body=["+paused+","+resumed+"]"), "$offset", "[body.Paused.at, body.Resumed.resumed_at]"},

		// The id of a thing is shared by all of its events.
		{recordText("Order", "id=string=Unique identifier of the order.", "order_id=string", "uuid=string", at), "$content", "at"},
		{recordText("MessageRead", "message_id=string", at), "$content", "at"},
		{recordText("Sold", "event_id=string", "seat=string", at), "$content", "at"},
		{recordText("Comment", "comment_id=string", "event_id=string", at), "$content", "at"},
		{recordText("R", "cause="+recordText("Cause", "event_id=string"), at), "$content", "at"},
		{recordText("R", `event_id=["null", "string"]`, "order_id=long", at), "$content", "at"},

		// Without a fine time of their own and the id of a thing, two clicks can have the same values.
		{recordText("Click", "page=string"), "$offset", "$timestamp"},
		{recordText("Click", "user_id=long", "ts=long=Seconds since the epoch."), "$offset", "ts"},
		{recordText("Click", "user="+recordText("User", "id=long", "created_at="+millisType)), "$offset", "user.created_at"},

		{recordText("R", "timeReceived=double=Unix time.", "time=double=Unix time."), "$offset", "time"},
		{recordText("R", "at="+optional), "$offset", "[at, $timestamp]"},
		{recordText("R", "created_at="+millisType, "updated_at="+optional), "$offset", "[updated_at, created_at]"},
		{recordText("R", "expires_at="+millisType, `times={"type": "array", "items": `+millisType+"}"), "$offset", "$timestamp"},
		{recordText("R", "pickup_time=long"), "$offset", "pickup_time"},
		{recordText("R", `at={"type": "long", "logicalType": "local-timestamp-micros"}`), "$offset", "at"},
		{recordText("Node", `next=["null", "Node"]`, at), "$offset", "at"},
		{`"string"`, "$offset", "$timestamp"},
	} {
		if s := suggestFor(t, c.schema); s.ID.String() != c.id || s.Time.String() != c.time {
			t.Errorf("got %s and %s, want %s and %s for %s", s.ID, s.Time, c.id, c.time, c.schema)
		}
	}
}

func TestSuggestionsReachNestedFields(t *testing.T) {
	line := recordText("Line", "sent=long=Epoch millis.", "name=string", "phone_model=string")
	buyer := recordText("db.buyers.Value", "name=string", "emailAddress=string", "has_email=boolean")
	s := suggestFor(t, recordText("R", "loaded_at="+millisType, "sealed_at="+millisType, `lines={"type": "array", "items": `+line+"}", `who=["string", `+buyer+"]"))
	if got, want := fmt.Sprint(s.Types, s.OtherTimes, s.Personal), "map[lines[].sent:timestamp-millis] [sealed_at] [who.Value.name who.Value.emailAddress]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFindingShowsTheUnitThatTheDocGives(t *testing.T) {
	schema, err := avro.Parse(recordText("R", "seen=long=In seconds."))
	if err != nil {
		t.Fatal(err)
	}
	e := Of(&document.Event{Time: document.Path("seen")}, schema)
	if fix := e.TimeProblem(true).Fix; !strings.Contains(fix, "`types: {seen: timestamp-seconds}`") {
		t.Errorf("got %s", fix)
	}
	if fix := e.IDProblem().Fix; !strings.Contains(fix, "`id: $offset`") || strings.Contains(fix, "share it") {
		t.Errorf("got %s", fix)
	}
}
