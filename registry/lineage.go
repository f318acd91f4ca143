package registry

import (
	"slices"

	"countersign/internal/document"
	"countersign/internal/lineage"
	"countersign/statetables"
)

// putTable makes a layout the approved one, in a catalog that nobody else sees yet. The earlier ones stay in the lineage.
func (c *Catalog) putTable(name string, layout *statetables.Layout) {
	c.tables.set(name, layout)
	c.lineages.set(name, c.lineages.get(name).With(layout))
	for _, in := range layout.Inputs {
		c.everFed.set(in.Event+"\x00"+name, struct{}{})
	}
}

// objectsEverFed names the objects whose tables an event feeds or has fed.
func (c *Catalog) objectsEverFed(event string) []string {
	var names []string
	for name := range c.everFed.under(event+"\x00", "") {
		names = append(names, name)
	}
	return names
}

// followRenames returns the present name of a path of any earlier version of an event, or "" if the field is gone.
func (c *Catalog) followRenames(event, path string) string {
	_, schema := c.Event(event)
	if schema == nil || path == "" {
		return ""
	}
	if now := presentName(schema, path); now != "" {
		return now
	}
	// A schema need not keep the aliases of the versions before it.
	for _, version := range c.Entry(eventRef(event)).Schemas {
		model, err := version.Parse()
		if err != nil {
			continue
		}
		if renamed := presentName(model, path); renamed != "" {
			path = renamed
		}
	}
	return presentName(schema, path)
}

// personalSources lists the sources that make a column of a state table personal. It is empty for an open column.
//
// A field that its event still has is personal if it is marked now. So a mark also
// covers the values that the field left in columns which it no longer feeds.
func (c *Catalog) personalSources(column lineage.Column) []lineage.Source {
	sources := slices.DeleteFunc(slices.Clone(column.Sources), func(source lineage.Source) bool {
		event, _ := c.Document(eventRef(source.Event)).(*document.Event)
		if source.Path == "" || !source.FedPersonal && (event == nil || len(event.Personal) == 0) {
			return true
		}
		if now := c.followRenames(source.Event, source.Path); now != "" {
			return !covers(event.PersonalPaths(), now)
		}
		return !source.FedPersonal
	})
	if len(sources) == 0 && column.Personal {
		return column.Sources
	}
	return sources
}
