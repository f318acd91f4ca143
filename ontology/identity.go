package ontology

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/internal/declared"
)

// bindIdentity resolves the paths that identify and date the event, and reports whether all of them can be used.
func (b *feedBinder) bindIdentity() bool {
	in := b.input
	usable := func(key string, problem *declared.Problem, paths ...string) bool {
		for _, text := range paths {
			if problem == nil {
				problem = in.addPlace(key, text)
			}
		}
		if problem != nil {
			b.fail(ruleEventIdentity, "."+key, fmt.Sprintf("Event %s feeds %s, but %s.", in.Event.Name, b.subject(), problem.What), problem.Fix)
		}
		return problem == nil
	}
	idPaths := in.Event.ID.Fields()
	if log := in.Declared.Log(); log != nil {
		idPaths = log.Paths()
	}
	hasID := usable("id", in.Declared.IDProblem(), idPaths...)
	hasTime := usable("time", in.Declared.TimeProblem(false), in.Declared.Time().Fields()...)
	if in.Declared.IDForm() == declared.ByField {
		in.ID = in.places[in.Event.ID.String()]
	}
	if when := in.Declared.Time(); !when.List {
		in.Time = in.places[when.String()]
	}
	return hasID && hasTime
}

func (in *Input) addPlace(key, text string) *declared.Problem {
	path, err := resolve(in.Declared, nil, text)
	switch {
	case err != nil:
		return &declared.Problem{What: fmt.Sprintf("its `%s` names %s, and %s", key, text, err.problem), Fix: err.fix}
	case path.Type.Kind == "":
		return &declared.Problem{
			What: fmt.Sprintf("its `%s` names %s, which is of type %s, and no table has a column for that", key, text, path.describe()),
			Fix:  fmt.Sprintf("Put into the document of event %s: `id: $offset`, or a list of other fields.", in.Event.Name),
		}
	}
	in.places[text] = path
	return nil
}

// Place returns one of the paths that identify or date the event, by its text.
func (in *Input) Place(text string) *Path { return in.places[text] }

// identifying lists the paths that a job must read for the event's id and time.
func (in *Input) identifying() []*Path {
	paths := slices.Clone(in.Content)
	for _, text := range slices.Sorted(maps.Keys(in.places)) {
		paths = append(paths, in.places[text])
	}
	return paths
}

func (in *Input) typedPaths() []*Path {
	type reading struct {
		text string
		as   declared.Type
	}
	seen := map[reading]bool{}
	return slices.DeleteFunc(in.Paths(), func(path *Path) bool {
		key := reading{path.Text, path.Declared}
		again := seen[key]
		seen[key] = true
		return again || path.InEach || path.Declared.Kind == ""
	})
}

func (in *Input) personal(path *Path) bool {
	return path != nil && path.Within(in.Event.PersonalPaths()...)
}

// checkPersonalID notes where a tie can be left. A table stores an event's id beside
// its values and cannot keep it secret, so the personal parts of a list are left out.
func (b *feedBinder) checkPersonalID(feed *Feed) {
	if !b.input.Event.ID.List || b.doc.Table == nil {
		return
	}
	var left []string
	for _, text := range b.input.Event.ID.Items {
		inKey := slices.ContainsFunc(b.object.Key, func(f *Field) bool { return feed.Set[f.Name].Path != nil && feed.Set[f.Name].Path.Text == text })
		if b.input.personal(b.input.Place(text)) && !inKey {
			left = append(left, text)
		}
	}
	if len(left) > 0 && slices.ContainsFunc(b.object.Fields, func(f *Field) bool { return f.Rule.Traits().ByAge() && b.input.Feeding(f) }) {
		b.fail(rulePersonalID, ".id",
			fmt.Sprintf("The id of %s has personal parts (%s), which table %s does not store. Of two events for one row with the same time and no other difference in their ids, either may win.",
				b.input.Event.Name, strings.Join(left, ", "), b.doc.Name),
			"Nothing, unless such events occur. Then add to `id` a field that tells them apart and is not personal.")
	}
}
