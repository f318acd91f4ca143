package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/auth"
	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/registry"
)

// SchemaRequest is a schema as a Kafka client sends it.
type SchemaRequest struct {
	Schema     string
	References []registry.SubjectReference
	// ID and Version are above zero if the client insists on them.
	ID, Version int
}

// candidate is a request that has been parsed.
type candidate struct {
	*avro.Schema
	references []document.Reference
}

func (s Subjects) parse(request SchemaRequest) (c candidate, err error) {
	var lent []*avro.Schema
	for _, reference := range request.References {
		visible := WithDeleted
		if reference.Version == LatestVersion {
			visible = LiveOnly
		}
		lender, version, err := s.findVersion(strings.TrimPrefix(reference.Subject, ":.:"), reference.Version, visible)
		if err != nil {
			return c, refuseSubject(BadSchema, "Invalid schema: the reference %.200q cannot be resolved. %v Register it first, and have it approved.", reference.Name, err)
		}
		model, err := version.Parse()
		if err != nil {
			return c, err
		}
		if reference.Name == model.Name {
			reference.Name = ""
		}
		lent = append(lent, model)
		c.references = append(c.references, document.Reference{Event: eventOf(lender).Name, Version: version.Version, Name: reference.Name})
	}
	if c.Schema, err = avro.Parse(strings.TrimPrefix(request.Schema, "\ufeff"), lent...); err != nil {
		return c, refuseSubject(BadSchema, "Invalid schema: %s.", strings.TrimSuffix(err.Error(), "."))
	}
	return c, nil
}

// match returns the version that says the same as a candidate. Of several, which an import or
// a change of references can leave, it prefers a live one, then the same spelling, then the newest.
func (c candidate) match(entry *registry.Entry, visible Visibility) (best *registry.SchemaVersion) {
	if entry == nil {
		return nil
	}
	exact := func(v *registry.SchemaVersion) bool {
		return slices.Equal(v.References, c.references) && v.Text() == c.Text()
	}
	identity := c.Identity()
	for i := range slices.Backward(entry.Schemas) {
		switch v := &entry.Schemas[i]; {
		case v.Identity != identity || !visible.shows(*v):
		case best == nil, best.Deleted && !v.Deleted, best.Deleted == v.Deleted && !exact(best) && exact(v):
			best = v
		}
	}
	return best
}

// in returns an event with the candidate as its schema.
func (c candidate) in(event document.Event) *document.Event {
	event.Schema, event.References = document.SchemaText(c.Text()), c.references
	return &event
}

func changeOf(event *document.Event) (registry.Change, error) {
	text, err := json.Marshal(event)
	return registry.Change{Document: text}, err
}

// Lookup finds the version of a subject that has a schema, however that is spelled.
func (s Subjects) Lookup(subject string, request SchemaRequest, visible Visibility) (SchemaView, error) {
	entry, err := s.find(subject, visible)
	if err != nil {
		return SchemaView{}, err
	}
	c, err := s.parse(request)
	if err != nil {
		return SchemaView{}, err
	}
	version := c.match(entry, visible)
	if version == nil {
		return SchemaView{}, refuseSubject(UnknownSchema, "Schema not found under subject '%s'.", subject)
	}
	return s.view(subject, *version)
}

// ExplainMiss adds to a failed Lookup the proposal that the schema waits in, if there is one.
func (s *Service) ExplainMiss(ctx context.Context, caller auth.Caller, subject string, request SchemaRequest, miss *SubjectRefusal) error {
	subjects, err := s.Subjects(caller)
	if err != nil {
		return err
	}
	c, err := subjects.parse(request)
	if err != nil {
		return miss
	}
	wish, err := subjects.wishSchema(caller, subject, c)
	if wish == nil || err != nil {
		return miss
	}
	key := answerKey{caller: caller.Name, wish: wish.key, lookup: true}
	if known := s.subjects.recall(key, subjects.at); known != nil {
		return &SubjectRefusal{miss.Cause, strings.TrimSpace(miss.Message + " " + known.Message)}
	}
	hint := new(SubjectRefusal)
	find := func(query proposalQuery, limit int) ([]*proposal, error) {
		return s.proposals.index.find(ctx, query, limit)
	}
	earlier, _, err := wish.earlier(ctx, wishContext{at: subjects.at, q: s.store.Queries, find: find}, caller)
	if err != nil {
		return err
	}
	if earlier != nil {
		hint = s.standing(earlier)
	}
	s.subjects.remember(key, subjects.at, hint)
	return &SubjectRefusal{miss.Cause, strings.TrimSpace(miss.Message + " " + hint.Message)}
}

// EveryVersion asks Check for all the versions that the subject's level covers.
const EveryVersion = 0

// Check says whether a schema is compatible with one version of a subject, or with EveryVersion.
// Unless the version is given by number, the event's subscribers, objects and registers have their say too.
// The reasons against it are worked out only if explain is set.
func (s Subjects) Check(subject string, number int, request SchemaRequest, explain bool) (compatible bool, reasons []string, err error) {
	entry := s.at.catalog.Subject(subject)
	against := entry
	if number > 0 || number == LatestVersion && entry != nil && !entry.Deleted {
		_, version, err := s.findVersion(subject, number, LiveOnly)
		if err != nil {
			return false, nil, refuseSubject(UnknownVersion, "Version %d of subject '%.200s' not found.", number, subject)
		}
		against = &registry.Entry{Document: entry.Document, Schemas: []registry.SchemaVersion{version}}
	}
	c, err := s.parse(request)
	if refusal, invalid := errors.AsType[*SubjectRefusal](err); invalid && explain {
		return false, []string{refusal.Message}, nil
	}
	switch {
	case err != nil || entry == nil:
		return err == nil, nil, err
	case !against.Accepts(c.Schema):
		if explain {
			reasons = errorLines(against.Judge(c.Schema))
		}
		return false, reasons, nil
	case number > 0 || len(s.at.catalog.Dependents(entry.Document.Ref())) == 0 || c.match(entry, LiveOnly) != nil:
		return true, nil, nil
	}
	change, err := changeOf(c.in(*eventOf(entry)))
	if err != nil {
		return false, nil, err
	}
	findings := s.at.plan([]registry.Change{change}, "").Findings
	reasons = errorLines(slices.DeleteFunc(findings, func(f finding.Finding) bool { return strings.HasPrefix(f.Against, "version ") }))
	return len(reasons) == 0, reasons, nil
}

// Has reports whether a subject has, or had, any version.
func (s Subjects) Has(subject string) bool { return s.at.catalog.Subject(subject) != nil }

func errorLines(findings []finding.Finding) []string {
	var lines []string
	for _, f := range finding.Of(finding.Error, findings) {
		place := f.Rule
		if f.Path != "" {
			place += " at " + f.Path
		}
		lines = append(lines, fmt.Sprintf("[%s] %s %s", place, f.Message, f.Fix))
	}
	return lines
}
