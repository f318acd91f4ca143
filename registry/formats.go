package registry

import (
	"fmt"
	"regexp"
	"strings"

	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/internal/formats"
	"countersign/internal/outline"
	"countersign/register"
)

var (
	ruleFormatChanged = finding.Define("format-changed", finding.Error,
		"An event's schema is in another format than its earlier versions. That holds after a deletion too, and no level or `breaking` allows it.")
	ruleNeedsAvro = finding.Define("needs-avro", finding.Error,
		"A feed, a register or a subscription's `reader` names an event that is in Protobuf or JSON Schema. They work only with Avro so far.")
)

// checkFormat refuses a format that the event's schemas do not have.
func (e *Entry) checkFormat(format document.Format) []finding.Finding {
	if len(e.Schemas) == 0 || e.Schemas[0].Format == format {
		return nil
	}
	return []finding.Finding{ruleFormatChanged.At("format",
		fmt.Sprintf("The schemas of %s are in %s, and this one is in %s.", e.event().Name, e.Schemas[0].Format.Title(), format.Title()),
		"Keep the format, or create another event, with a topic of its own, for the new one.")}
}

// checkTakesAvro refuses an object or a register that would take the data of an event in another format.
func (p *planner) checkTakesAvro(doc document.Document) (findings []finding.Finding) {
	check := func(name, key, taker, fix string) {
		if event := lookup[*document.Event](p.after, document.KindEvent, name); event != nil && event.Format != document.Avro {
			findings = append(findings, needsAvro(key, event, taker, fix))
		}
	}
	switch doc := doc.(type) {
	case *document.Register:
		check(doc.Event, "event", "a register", "Have a producer write the same records as an Avro event, and keep that one in the register.")
	case *document.Object:
		for _, feed := range doc.Feeds {
			check(feed.Event, "feeds."+feed.Event, "a feed", "Have a producer write the same records as an Avro event, and feed the object from that one.")
		}
	}
	return findings
}

func needsAvro(key string, event *document.Event, taker, fix string) finding.Finding {
	f := ruleNeedsAvro.At(key, fmt.Sprintf("The event %s is in %s, and %s can so far take only an Avro event.", event.Name, event.Format.Title(), taker), fix)
	f.Against = event.Ref().String()
	return f
}

var jsonSchemaText = regexp.MustCompile(`json-schema\.org|^\{"type":"object"|"properties":\{`)

// suggestFormat adds to the errors of an Avro schema that looks like a JSON Schema.
func suggestFormat(format document.Format, text string, findings []finding.Finding) []finding.Finding {
	if format == document.Avro && jsonSchemaText.MatchString(text) {
		findings[0].Fix = strings.TrimSpace(findings[0].Fix + " If it is a JSON Schema, give the event `format: json-schema`.")
	}
	return findings
}

var subjectTypes = map[string]register.Type{outline.Text: register.String, outline.WholeNumber: register.Long, outline.Binary: register.Binary}

// outlinedSubjectType is subjectType for Protobuf and JSON Schema. It is "" for a type that cannot name a person.
func outlinedSubjectType(whole *outline.Field, path string) register.Type {
	field, err := whole.Lookup(path)
	if err != nil {
		return ""
	}
	return subjectTypes[field.Holds]
}

// typeAtPath spells the type of a field of a Protobuf schema or a JSON Schema. It is "" for Avro.
func typeAtPath(schema formats.Schema, path string) string {
	if whole := formats.OutlineOf(schema); whole != nil {
		if field, err := whole.Lookup(path); err == nil {
			return field.Type
		}
	}
	return ""
}
