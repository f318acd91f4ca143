package ontology

import "fmt"

// Engine is one of Paimon's merge engines.
type Engine string

// The engines. PartialUpdate can carry any object; the others are cheaper and more widely readable.
const (
	Deduplicate   Engine = "deduplicate"
	FirstRow      Engine = "first-row"
	Aggregation   Engine = "aggregation"
	PartialUpdate Engine = "partial-update"
)

var narrowestFirst = []Engine{Deduplicate, FirstRow, Aggregation, PartialUpdate}

// Obstacle says why an engine cannot give the object's rules. It is empty if the engine suffices.
func (o *Object) Obstacle(engine Engine) string {
	if o.Deletion != nil && engine != PartialUpdate {
		return "a feed deletes rows"
	}
	for _, f := range o.Fields {
		if f.IsKey() {
			continue
		}
		if obstacle := o.fieldObstacle(engine, f); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

func (o *Object) fieldObstacle(engine Engine, f *Field) string {
	switch {
	case engine == PartialUpdate, engine == Aggregation && f.Aggregates():
		return ""
	case engine != Engine(f.Rule.Traits().Engine):
		return fmt.Sprintf("%s has the rule %s", f.Name, f.Rule)
	case f.SkipNull && engine == Deduplicate:
		return f.Name + " has skip_null"
	}
	for _, in := range o.Inputs {
		for _, feed := range in.Feeds {
			source, set := feed.Set[f.Name]
			if !set {
				return fmt.Sprintf("%s does not set %s", in.Event.Name, f.Name)
			}
			if source.Path != nil && source.Path.MayBePlaceholder {
				return fmt.Sprintf("%s leaves out %s when it is large and unchanged", in.Event.Name, f.Name)
			}
			if engine == FirstRow && source.Nullable() {
				return fmt.Sprintf("%s may carry null for %s", in.Event.Name, f.Name)
			}
		}
	}
	return ""
}

// Narrowest is the first engine that gives the object's rules.
func (o *Object) Narrowest() Engine {
	for _, engine := range narrowestFirst {
		if o.Obstacle(engine) == "" {
			return engine
		}
	}
	return PartialUpdate
}

// WithEngine returns the object as a table with that engine keeps it. A live
// table may have a wider engine than a fresh one would, and Simulate must follow it.
func (o *Object) WithEngine(engine Engine) *Object {
	kept := *o
	kept.Engine = engine
	return &kept
}
