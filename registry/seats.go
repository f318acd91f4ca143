package registry

import (
	"slices"

	"countersign/internal/document"
)

// Seats lists the modules that a person signs for, by name. A deleted module counts, since its approvers still decide who may take its names.
func (c *Catalog) Seats(person string) []*document.Module {
	var modules []*document.Module
	for _, entry := range c.entries.under(string(document.KindModule)+"/", "") {
		if module, ok := entry.Document.(*document.Module); ok && slices.Contains(module.Approvers, person) {
			modules = append(modules, module)
		}
	}
	return modules
}
