package ontology

import (
	"fmt"
	"slices"

	"countersign/internal/declared"
	"countersign/internal/document"
)

// feeding lists the events that set a field.
func (o *Object) feeding(f *Field) []*Input {
	return slices.DeleteFunc(slices.Clone(o.Inputs), func(in *Input) bool { return !in.Feeding(f) })
}

// bindLogs checks the fields that a database's changes feed, and notes which of them its log orders.
func (b *binder) bindLogs() {
	for _, f := range b.object.Fields {
		inputs, traits := b.object.feeding(f), f.Rule.Traits()
		for i, in := range inputs {
			switch {
			case !in.hasLog():
			case traits.CountsRepeats:
				in.Content = in.changeContent()
				b.reportAgainst(in.Event.Ref(), ruleSumOfChanges, "fields."+f.Name+".rule",
					fmt.Sprintf("The field %s is a %s of the database changes in %s. Each update and each snapshot of a row adds its value again, and a delete takes nothing away.", f.Name, f.Rule, in.Event.Name),
					"It is right only with a second feed that negates the value under `before` when op is u or d, a source that sends whole old rows (in PostgreSQL, REPLICA IDENTITY FULL), and a single snapshot.")
			case traits.ByAge() && f.Log == "":
				f.Log = in.Event.Name
				if len(inputs) > 1 {
					other := inputs[(i+1)%len(inputs)].Event.Name
					b.reportAgainst(in.Event.Ref(), ruleLogOrder, "fields."+f.Name,
						fmt.Sprintf("The field %s has the rule %s and is fed by %s, whose age is a position in its database's log. It is also fed by %s, which has no position there.", f.Name, f.Rule, f.Log, other),
						fmt.Sprintf("Give %s a field of its own.", other))
				}
			}
		}
	}
}

// changeContent lists the table that a change is from, and those of its columns that hold one plain value.
func (in *Input) changeContent() (paths []*Path) {
	log := in.Declared.Log()
	if log == nil {
		return nil
	}
	texts := slices.Clone(log.Origin)
	for _, row := range []string{document.Before, document.After} {
		place, _ := in.Schema.Lookup(row) // The envelope has both.
		for _, column := range place.Type.Fields {
			texts = append(texts, row+"."+column.Name)
		}
	}
	for _, text := range texts {
		if path, _ := resolve(in.Declared, nil, text); path.Type.Kind != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// rowIsThere reports whether a feed's condition admits only changes that have the copy of the row in which a path lies.
func (b *feedBinder) rowIsThere(path *Path) bool {
	if !b.input.hasLog() || b.when == nil || b.when.Path.Text != declared.OpPath || len(path.Steps) != 2 {
		return false
	}
	ops := map[string][]Value{
		document.After:  {declared.OpCreate, declared.OpUpdate, declared.OpRead},
		document.Before: {declared.OpDelete},
	}[path.Steps[0].Field.Name]
	_, nullable := path.Steps[1].to().Optional()
	return !nullable && !slices.ContainsFunc(b.when.Values, func(op Value) bool { return !slices.Contains(ops, op) })
}
