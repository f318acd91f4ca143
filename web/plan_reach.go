package web

import (
	"slices"

	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/registry"
)

// reachView is a picture of what lies downstream of a document.
type reachView struct {
	document.Ref
	Module   string
	Branches []*branch
}

// branch is a receiver, and what it is stored in. An object's own table is a branch without a name.
type branch struct {
	document.Ref
	Modules, Fields []string
	Broken          bool
	// Proposed says that the catalog does not have it yet.
	Proposed bool
	// Store is "state table", "Parquet files" or empty, and Fate is what a plan does to that.
	Store, Fate string
}

var fates = map[string]string{"create": "new", "alter": "altered", "rebuild": "rebuilt", "drop": "dropped"}

// branchesOf has one branch for each document, though an object may be received by several modules.
func branchesOf(receivers []registry.Receiver, catalog *registry.Catalog) (branches []*branch) {
	known := map[document.Ref]*branch{}
	for _, receiver := range receivers {
		b := known[receiver.Ref]
		if b == nil {
			b = &branch{Ref: receiver.Ref, Proposed: catalog.Entry(receiver.Ref) == nil}
			branches, known[receiver.Ref] = append(branches, b), b
		}
		b.Modules, b.Fields = append(b.Modules, receiver.Module), append(b.Fields, receiver.Fields...)
		if receiver.Kind == document.KindRegister {
			b.Store = "Parquet files"
		} else if receiver.Kind == document.KindObject && catalog.Table(receiver.Name) != nil {
			b.Store = "state table"
		}
	}
	return branches
}

func reachOf(change registry.DocumentChange, plan *registry.Plan, present *registry.Catalog) reachView {
	branches := branchesOf(change.Receivers, present)
	for _, b := range branches {
		name := b.String()
		b.Broken = slices.ContainsFunc(plan.Findings, func(f finding.Finding) bool {
			return f.Severity == finding.Error && (f.Document == name || f.Against == name)
		})
		if b.Store != "" {
			b.Fate = "unchanged"
		}
		for _, table := range plan.Tables {
			if b.Kind == document.KindObject && table.Name == b.Name && table.Migration != nil {
				b.Store, b.Fate = "state table", fates[string(table.Migration.Action)]
			}
		}
		for _, register := range plan.Registers {
			if b.Kind == document.KindRegister && register.Name == b.Name && register.Migration != nil {
				b.Fate = fates[register.Migration.Action]
			}
		}
	}
	for _, table := range plan.Tables {
		if change.Kind == document.KindObject && table.Name == change.Name && table.Migration != nil {
			branches = append(branches, &branch{Store: "state table", Fate: fates[string(table.Migration.Action)]})
		}
	}
	return reachView{Ref: change.Ref, Module: change.Module, Branches: branches}
}
