package registry

import (
	"fmt"
	"slices"

	"countersign/internal/document"
	"countersign/internal/finding"
)

var (
	ruleModuleUnknown = finding.Define("module-unknown", finding.Error,
		"A document or an action names a module that does not exist, so nobody could sign for it.")
	ruleApproverInvalid = finding.Define("approver-invalid", finding.Error,
		"A module lists an approver who is not an active person, or has too few for its quorum.")
)

// mention is a place where a document names a module.
type mention struct{ path, module string }

func moduleMentions(doc document.Document) []mention {
	if doc.Ref().Kind == document.KindModule {
		return nil
	}
	mentions := []mention{{"module", doc.Owner()}}
	if object, ok := doc.(*document.Object); ok {
		for _, field := range object.Fields {
			if field.Module != "" {
				mentions = append(mentions, mention{"fields." + field.Name + ".module", field.Module})
			}
			for _, writer := range field.Writers {
				mentions = append(mentions, mention{"fields." + field.Name + ".writers", writer})
			}
		}
	}
	return mentions
}

func (p *planner) checkModuleNames(doc document.Document) []finding.Finding {
	var findings []finding.Finding
	for _, m := range moduleMentions(doc) {
		// A module that is itself being changed has its own findings, if it is broken or deleted.
		if !p.offline() && p.after.Module(m.module) == nil && p.edited[moduleRef(m.module)] == nil {
			findings = append(findings, unknownModule(p.after, m.path, m.module))
		}
	}
	return findings
}

func unknownModule(c *Catalog, path, name string) finding.Finding {
	return ruleModuleUnknown.At(path, fmt.Sprintf("There is no module %q.", name),
		suggesting(c, moduleRef(name), "Name a module that exists, or propose a `module` document for this one."))
}

func (p *planner) checkApprovers(module *document.Module) []finding.Finding {
	if p.offline() {
		return nil
	}
	var findings []finding.Finding
	old, active := p.before.Module(module.Name), 0
	for _, name := range module.Approvers {
		objection := p.people(name)
		if objection == "" {
			active++
		} else if old == nil || !slices.Contains(old.Approvers, name) {
			findings = append(findings, ruleApproverInvalid.At("approvers",
				fmt.Sprintf("%s cannot approve for %s: %s %s.", name, module.Name, name, objection),
				"List only people whom an administrator has added. Agents and services never approve."))
		}
	}
	if len(findings) == 0 && active < module.Signatures() {
		findings = append(findings, ruleApproverInvalid.At("approvers",
			fmt.Sprintf("%s would need %d signatures and have %d active approvers.", module.Name, module.Signatures(), active),
			"List more people, or lower `quorum`."))
	}
	return findings
}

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
