package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/compatibility"
	"countersign/internal/avro"
	"countersign/internal/declared"
	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/internal/jsontree"
	"countersign/registry"
)

// Where readers cannot follow a change at once, it takes two proposals. The first prepares them: it adds the new field
// beside the old one, gives the old one a default and deprecates it, or gives an enum a default. The second makes the change.

// A rename is a field that the changes give another name.
type rename struct {
	// path is the field's path in the catalog, askedPath its path after the changes, and to its new name.
	path, askedPath, to string
}

// aliasedRenames lists the fields of an event that a change renames with an alias, the innermost first.
func aliasedRenames(catalog *registry.Catalog, change registry.DocumentChange) (renames []rename) {
	event, published := catalog.Event(change.Name)
	for _, d := range slices.Backward(change.SchemaDiff) {
		if _, name := splitPath(d.Path); d.Kind == "renamed" && name == d.After && published != nil {
			if path := documentPath(event, published, formerPath(change.SchemaDiff, d.Path)); path != "" {
				renames = append(renames, rename{path, d.Path, name})
			}
		}
	}
	return renames
}

// formerPath follows a path of a schema's diff back through the renames in that diff.
func formerPath(diff []compatibility.Change, path string) string {
	for _, d := range slices.Backward(diff) {
		if _, name := splitPath(d.Path); d.Kind == "renamed" && name == d.After && within(path, d.Path) {
			path = sibling(d.Path, d.Before) + strings.TrimPrefix(path, d.Path)
		}
	}
	return path
}

// documentPath turns the path of a diff, which has no step for the branch of a union, into the path by which
// documents name that field. It is "" if the schema has no such field.
func documentPath(event *document.Event, schema *avro.Schema, path string) string {
	if event.Envelope == document.Debezium && strings.HasPrefix(path, "before.") {
		path = document.After + strings.TrimPrefix(path, "before")
	}
	if fieldAt(schema, path) != nil {
		return path
	}
	// Each entry comes after the one that it is in, so its path without branches follows from that one's.
	withoutBranches := map[string]string{}
	for entry := range declared.Of(event, schema).Outline() {
		parent, name := splitPath(entry.Path)
		bare := strings.TrimRight(parent, "[]{}")
		short := withoutBranches[bare] + parent[len(bare):]
		if entry.Field != nil {
			short = join(short, name)
		}
		if withoutBranches[entry.Path] = short; short == path && entry.Field != nil {
			return entry.Path
		}
	}
	return ""
}

// makeFirstStep puts off each requested change that readers cannot follow yet, and reports whether there was any.
func (x *fixer) makeFirstStep() bool {
	x.addedBeside, x.replaced = map[document.Ref][]string{}, map[document.Ref][]string{}
	renamed := false
	for _, change := range x.requested.Documents {
		switch {
		case change.Action != registry.Update:
		case change.Kind == document.KindObject:
			x.putOffRemovals(change)
		case len(change.SchemaDiff) > 0:
			s := stepper{fixer: x, change: change}
			s.event, s.published = x.catalog.Event(change.Name)
			s.askedEvent, s.asked = x.requested.After().Event(change.Name)
			if s.published != nil && s.asked != nil {
				renamed = s.putOff() || renamed
			}
		}
	}
	return len(x.laterEdits)+len(x.laterSymbols) > 0 && (x.way == beside || renamed)
}

// putOffRemovals keeps and deprecates the fields of an object that a change removes while others still read them.
func (x *fixer) putOffRemovals(change registry.DocumentChange) {
	old, asked := x.catalog.Object(change.Name), x.requested.After().Object(change.Name)
	if asked == nil {
		return
	}
	renames := asked.Renames(old)
	for _, field := range old.Fields {
		if asked.Field(cmp.Or(renames.After(field.Name), field.Name)) == nil && x.stillRead(change.Ref, field.Name) {
			x.putOffRemoval(change.Ref, field.Name)
		}
	}
}

// stillRead reports whether a field that is not deprecated yet is read by a document which the request leaves with an error.
func (x *fixer) stillRead(source document.Ref, path string) bool {
	return !x.isDeprecated(source, path) && slices.ContainsFunc(x.catalog.UsersOf(source, path), func(user registry.Receiver) bool {
		return user.Kind != document.KindRegister && slices.ContainsFunc(x.requested.Findings, func(f finding.Finding) bool {
			_, name := splitPath(path)
			return f.Severity == finding.Error && (f.Document == user.String() || f.Against == user.String()) && strings.Contains(f.Message, name)
		})
	})
}

func (x *fixer) isDeprecated(ref document.Ref, path string) bool {
	return slices.ContainsFunc(document.Deprecations(x.catalog.Document(ref)), func(d document.Deprecation) bool { return d.Field == path })
}

func (x *fixer) putOffRemoval(ref document.Ref, path string) {
	keep := Edit{Op: "keep_field", Document: ref.String(), Path: path}
	effect, edits := x.deprecate(ref, document.Deprecation{Field: path, Why: "It is going to be removed."})
	if x.try(fmt.Sprintf("Keeps %s for now%s.", path, effect), append([]Edit{keep}, edits...)...) {
		x.laterEdits = append(x.laterEdits, Edit{Op: "remove_field", Document: ref.String(), Path: path})
	}
}

// deprecate returns the edits that ready a field for its removal, and their effect as the end of a sentence.
func (x *fixer) deprecate(ref document.Ref, d document.Deprecation) (effect string, edits []Edit) {
	if event, schema := x.catalog.Event(ref.Name); ref.Kind == document.KindEvent && event != nil && event.Level().Forward() {
		if field := fieldAt(schema, d.Field); !field.HasDefault {
			if zero, exists := field.Type.ZeroDefault(); exists {
				effect = fmt.Sprintf(", gives it the default %.40s, which readers get once it is gone", zero)
				edits = append(edits, Edit{Op: "change_field", Document: ref.String(), Path: d.Field, Default: []byte(zero)})
			}
		}
	}
	entry := jsontree.NewMapping().Set("field", jsontree.NewText(d.Field)).Set("why", jsontree.NewText(d.Why))
	switch {
	case !x.isDeprecated(ref, d.Field):
		if d.Use != "" {
			entry.Set("use", jsontree.NewText(d.Use))
		}
		effect, edits = effect+", and deprecates it", append(edits, Edit{Op: "add", Document: ref.String(), Path: "deprecated", Value: entry.Marshal()})
	case d.Use != "":
		edits = append(edits, Edit{Op: "set", Document: ref.String(), Path: d.Path() + ".use", Value: text(d.Use)})
	}
	return effect, edits
}

// A stepper makes the first step for one event.
type stepper struct {
	*fixer
	change            registry.DocumentChange
	event, askedEvent *document.Event
	published, asked  *avro.Schema
}

// putOff makes the first step, and reports whether it is that of a rename.
func (s stepper) putOff() bool {
	renames := slices.DeleteFunc(append(aliasedRenames(s.catalog, s.change), s.guessRename()...), func(r rename) bool { return !s.takeBack(r) })
	for _, r := range renames {
		s.prepareRename(r)
	}
	for _, d := range s.change.SchemaDiff {
		path := documentPath(s.event, s.published, formerPath(s.change.SchemaDiff, strings.TrimRight(d.Path, "[]{}")))
		switch {
		case slices.ContainsFunc(renames, func(r rename) bool { return r.path == path }) && d.Kind != "symbols":
		case d.Kind == "symbols" && s.obstructed(d.Path):
			s.laterSymbols = append(s.laterSymbols, s.change.Ref)
		case path == "":
		case d.Kind == "removed" && (s.breaksNewest(d.Path) || s.stillRead(s.change.Ref, path)):
			s.putOffRemoval(s.change.Ref, path)
		case d.Kind == "retyped" && s.obstructed(d.Path):
			s.prepareRetyping(path, d.Path)
		}
	}
	return len(renames) > 0
}

// guessRename takes a change for a rename if it removes one field and adds one, of the same type and in the same position.
func (s stepper) guessRename() []rename {
	var added, removed []compatibility.Change
	for _, d := range s.change.SchemaDiff {
		switch d.Kind {
		case "added":
			added = append(added, d)
		case "removed":
			removed = append(removed, d)
		}
	}
	if len(added) != 1 || len(removed) != 1 || added[0].After != removed[0].Before {
		return nil
	}
	parent, from := splitPath(removed[0].Path)
	_, to := splitPath(added[0].Path)
	was, is := recordAt(s.published, parent), recordAt(s.asked, parent)
	if sibling(removed[0].Path, to) != added[0].Path || was == nil || is == nil || was.FieldIndex(from) != is.FieldIndex(to) {
		return nil
	}
	return []rename{{documentPath(s.event, s.published, removed[0].Path), added[0].Path, to}}
}

func recordAt(schema *avro.Schema, path string) *avro.Schema {
	if path != "" {
		place, _ := schema.Lookup(path)
		schema = place.Type
	}
	if schema == nil || schema.Kind != avro.Record {
		return nil
	}
	return schema
}

// breaksNewest reports whether the schema that was asked for and the one that it follows cannot read each other at a path.
func (s stepper) breaksNewest(path string) bool {
	return slices.ContainsFunc(s.requested.Findings, func(f finding.Finding) bool {
		return f.Document == s.change.String() && f.Path == path && (f.Severity == finding.Error || f.Rule == lostInRename) && versionAgainst(f) == s.newestVersion(s.change.Ref)
	})
}

// obstructed is breaksNewest, or that a subscriber's reader cannot read what is at the path.
func (s stepper) obstructed(path string) bool {
	return s.breaksNewest(path) || slices.ContainsFunc(s.requested.Findings, func(f finding.Finding) bool {
		return f.Document == s.change.String() && f.Severity == finding.Error && strings.HasPrefix(f.Against, "subscription/") &&
			slices.Contains(s.event.Mirrored(path), f.Path) && f.Rule != "missing-enum-symbols"
	})
}

// takeBack gives a field its old name again, in its uses too, if readers cannot follow the rename. It reports whether it did.
func (s stepper) takeBack(r rename) bool {
	old := fieldAt(s.published, r.path)
	if old == nil || slices.Contains(old.Aliases, r.to) || !s.obstructed(r.askedPath) && !s.obstructed(sibling(r.askedPath, old.Name)) {
		return false
	}
	effect := ""
	if asked := s.askedField(r.askedPath); asked != nil && !slices.Contains(asked.Aliases, old.Name) {
		effect = fmt.Sprintf("Takes %s to be the new name of %s.", r.to, old.Name)
	}
	return s.try(effect, Edit{Op: "rename_field", Document: s.change.String(), Path: documentPath(s.askedEvent, s.asked, r.askedPath), To: old.Name})
}

func (s stepper) askedField(path string) *avro.Field {
	return fieldAt(s.asked, documentPath(s.askedEvent, s.asked, path))
}

func (s stepper) prepareRename(r rename) {
	finish := Edit{Op: "rename_field", Document: s.change.String(), Path: r.path, To: r.to}
	if s.way == byAlias {
		s.setAlias(r, true, fmt.Sprintf("Keeps the name %s for now, and gives it the alias %s, so that whoever reads with this version can follow the rename. "+
			"The field keeps its type, and its past values in tables and registers. A program that reads without a schema of its own must change with the producers.", r.path, r.to))
		s.laterEdits = append(s.laterEdits, finish)
		return
	}
	s.setAlias(r, false, "")
	if was, is := fieldAt(s.published, r.path), s.askedField(r.askedPath); was.Type.String() != is.Type.String() {
		s.try("", Edit{Op: "keep_field", Document: s.change.String(), Path: r.path})
	}
	s.addBeside(r, fmt.Sprintf("It is being renamed to %s.", r.to))
}

// setAlias gives the old field its new name as an alias, or takes that alias off it.
func (s stepper) setAlias(r rename, wanted bool, effect string) {
	s.try(effect, editsFor(s.catalog, s.changes, func(w *workspace) {
		d, _ := w.open(s.change.Ref)
		_, field, err := d.fieldAt(r.path)
		if err != nil {
			return
		}
		field.Get("aliases").Remove(childWith(field.Get("aliases"), r.to))
		if wanted {
			field.Ensure("aliases", jsontree.NewList()).Include(jsontree.NewText(r.to))
		} else if len(field.Get("aliases").All()) == 0 {
			field.Remove(field.Get("aliases"))
		}
	})...)
}

// prepareRetyping keeps a field's type, and adds a field of the new type beside it.
func (s stepper) prepareRetyping(path, askedPath string) {
	askedPath = strings.TrimRight(askedPath, "[]{}")
	asked := s.askedField(askedPath)
	changesInside := slices.ContainsFunc(s.change.SchemaDiff, func(d compatibility.Change) bool {
		return strings.HasPrefix(withoutBrackets(d.Path), withoutBrackets(askedPath)+".")
	})
	if asked == nil || changesInside {
		return
	}
	// A fixed of another size would need another name too. And a second field is optional, so it is no way to make one required.
	inner, optional := asked.Type.Optional()
	if was, _ := fieldAt(s.published, path).Type.Optional(); inner.Kind == avro.Fixed || !optional && !asked.HasDefault && was.String() == inner.String() {
		return
	}
	name := asked.Name + "_v2"
	for n := 3; fieldAt(s.asked, sibling(path, name)) != nil || fieldAt(s.published, sibling(path, name)) != nil; n++ {
		name = fmt.Sprintf("%s_v%d", asked.Name, n)
	}
	effect := fmt.Sprintf("%s keeps its type, so the new type needs a field of another name. You can change the name %s in the edits.", path, name)
	if s.try(effect, Edit{Op: "keep_field", Document: s.change.String(), Path: path}) {
		s.addBeside(rename{path, askedPath, name}, fmt.Sprintf("It is being replaced by %s, which has another type.", name))
	}
}

// addBeside adds the field that was asked for beside the old one, and deprecates that.
func (s stepper) addBeside(r rename, why string) {
	name, asked, path := s.change.String(), s.askedField(r.askedPath), sibling(r.path, r.to)
	add := Edit{Op: "add_field", Document: name, Path: path, Type: s.typeOf(asked.Type).Marshal(), Doc: asked.Doc}
	optional := " as an optional field"
	if asked.HasDefault {
		add.Default, optional = []byte(asked.Default), ""
	}
	deprecates, edits := s.deprecate(s.change.Ref, document.Deprecation{Field: r.path, Why: why, Use: r.to})
	if !s.try(fmt.Sprintf("Adds %s beside %s%s, and producers must send both for now. Keeps %[2]s%[4]s. Earlier records have no value of their own for %[1]s.", path, r.path, optional, deprecates), append([]Edit{add}, edits...)...) {
		return
	}
	s.try(fmt.Sprintf("What the documents declare of %s holds for %s too.", r.path, path), editsFor(s.catalog, s.changes, func(w *workspace) { w.declareLikewise(s.change.Ref, r) })...)
	s.addedBeside[s.change.Ref] = append(s.addedBeside[s.change.Ref], s.event.Mirrored(path)...)
	s.replaced[s.change.Ref] = slices.Concat(s.replaced[s.change.Ref], s.event.Mirrored(r.askedPath, r.path))
	s.laterEdits = append(s.laterEdits, Edit{Op: "rename_field", Document: name, Path: r.path, To: r.to})
}

// typeOf spells a type for a second field. It only names the types that the event has defined already.
func (s stepper) typeOf(t *avro.Schema) *jsontree.Node {
	defined := false
	s.published.Walk(func(other *avro.Schema) { defined = defined || t.Named() && other.Name == t.Name })
	switch {
	case defined:
		return jsontree.NewText(t.Name)
	case t.Kind == avro.Union:
		branches := jsontree.NewList()
		for _, branch := range t.Branches {
			branches.Include(s.typeOf(branch))
		}
		return branches
	case t.Kind == avro.Array:
		return jsontree.NewMapping().Set("type", jsontree.NewText("array")).Set("items", s.typeOf(t.Element))
	case t.Kind == avro.Map:
		return jsontree.NewMapping().Set("type", jsontree.NewText("map")).Set("values", s.typeOf(t.Element))
	}
	return jsontree.ParseLenient([]byte(t.Inlined()))
}

// declareLikewise makes a new field as personal and as erasable as the old one beside it, and gives it the same declared type.
func (w *workspace) declareLikewise(ref document.Ref, r rename) {
	event, _ := w.open(ref)
	_, field, err := event.fieldAt(r.path)
	if err != nil {
		return
	}
	twin := renaming{r.to, func(path string) []int { return stepsTo(event.schema(), field, path) }}
	repeat := func(from, to *jsontree.Node) {
		for _, entry := range event.mentions(from, field) {
			to.Include(jsontree.NewText(twin.rewrite(entry.Text())))
		}
	}
	// The request may have dropped the mark together with the old name.
	for _, personal := range []*jsontree.Node{w.publishedDraft(ref).tree.Get("personal"), event.tree.Get("personal")} {
		if len(event.mentions(personal, field)) > 0 {
			repeat(personal, event.tree.Ensure("personal", jsontree.NewList()))
		}
	}
	for _, d := range append(w.readers(ref), event) {
		for _, erasable := range d.tree.Get("erasure").All() {
			repeat(erasable.Get("fields"), erasable.Get("fields"))
		}
	}
	for _, entry := range event.mentions(event.tree.Get("types"), field) {
		event.tree.Get("types").Set(twin.rewrite(entry.Key), entry)
	}
}
