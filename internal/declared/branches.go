package declared

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

var ruleBranchMissed = finding.Define("event-branch-missed", finding.Hazard,
	"An event's `id` or `time` lies in some branches of a union only. All records of another branch would be one event, or have no time.")

// fork is where a path first enters a union.
type fork struct {
	union *avro.Schema
	// outer leads to the union, and inner goes on from the branch.
	outer, branch, inner string
}

// forkOf has no union if the path enters none.
func (e *Event) forkOf(path string) fork {
	at, _ := e.Schema.Optional()
	steps := strings.Split(path, ".")
	for i, step := range steps {
		if at.Kind == avro.Union {
			return fork{union: at, outer: strings.Join(steps[:i], "."), branch: step, inner: strings.Join(steps[i+1:], ".")}
		}
		if at.Field(step) == nil {
			break
		}
		at, _ = at.Field(step).Type.Optional()
	}
	return fork{}
}

// inEveryBranch lists a path and its namesakes in the other branches of the union that it enters.
func (e *Event) inEveryBranch(path string) []string {
	f := e.forkOf(path)
	if f.union == nil {
		return []string{path}
	}
	var paths []string
	for _, branch := range f.union.BranchNames() {
		namesake := avro.JoinPath(f.outer, branch, f.inner)
		if _, err := e.Schema.Lookup(namesake); err == nil {
			paths = append(paths, namesake)
		}
	}
	return paths
}

// missedBranches names the branches in whose records all the paths are null.
func (e *Event) missedBranches(paths document.Paths) []string {
	if !paths.List || slices.ContainsFunc(paths.Items, isWord) {
		return nil
	}
	first := e.forkOf(paths.Items[0])
	if first.union == nil {
		return nil
	}
	missed := first.union.BranchNames()
	for _, path := range paths.Items {
		f := e.forkOf(path)
		if f.union != first.union || f.outer != first.outer {
			return nil
		}
		missed = slices.DeleteFunc(missed, func(branch string) bool { return branch == f.branch })
	}
	return missed
}

func (e *Event) checkBranches() (findings []finding.Finding) {
	if missed := e.missedBranches(e.Document.ID); len(missed) > 0 {
		findings = append(findings, ruleBranchMissed.At("id",
			fmt.Sprintf("No part of the `id` of %s lies in %s. All such records would be one event, and all but the first would be dropped.", e.Document.Name, strings.Join(missed, " or ")),
			"Add a field of each such branch to `id`, or write `id: $content` or `id: $offset`."))
	}
	if missed := e.missedBranches(e.Document.Time); len(missed) > 0 {
		findings = append(findings, ruleBranchMissed.At("time",
			fmt.Sprintf("No part of the `time` of %s lies in %s, so each such record would be a bad record.", e.Document.Name, strings.Join(missed, " or ")),
			"Add a field of each such branch to `time`, or end the list with $timestamp."))
	}
	return findings
}
