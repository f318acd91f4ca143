package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"countersign/internal/wire"
	"countersign/registry"
)

// useView is the part of an impact that sets what was seen beside what is declared.
type useView struct {
	// Used answers in one sentence whether the document, or the field, is still read.
	Used       string   `json:"used,omitempty"`
	Undeclared []string `json:"no_subscription,omitempty"`
	ByVersion  []string `json:"by_version,omitempty"`
	ByField    []string `json:"by_field,omitempty"`
	Seen       []string `json:"seen,omitempty"`
	Note       string   `json:"note,omitempty"`
}

func viewUse(impact wire.Impact) useView {
	if len(impact.ByField)+len(impact.ByVersion)+len(impact.Observed) == 0 {
		return useView{}
	}
	view := useView{Used: useVerdict(impact), Undeclared: firstLines(impact.Undeclared, pageSize), Note: impact.Note}
	for _, item := range impact.Observed {
		what := when(item.Version > 0 || impact.Field == "", clip(item.What(), shortText))
		view.Seen = append(view.Seen, line(strings.TrimSpace(item.Who()+" "+item.Verb()+" "+what), when(item.Module != "", "module "+item.Module), lastOn(item.LastSeen)))
	}
	view.Seen = firstLines(view.Seen, pageSize)
	if impact.Field != "" {
		return view
	}
	for _, use := range impact.ByVersion {
		view.ByVersion = append(view.ByVersion, line(fmt.Sprint("version ", use.Version), when(use.Current, "current"),
			named("declared by", use.Declared), named("read by", use.Readers), named("written by", use.Writers), lastOn(use.LastSeen)))
	}
	view.ByField = fieldUseLines(impact.ByField)
	return view
}

// fieldUseLines gives one line for all the fields that are used alike.
func fieldUseLines(uses []wire.FieldUse) []string {
	var order []string
	fields := map[string][]string{}
	for _, use := range uses {
		words := line("", named("declared by", use.Declared), named("read by", use.Certain), named("may be read by", use.Possible()), lastOn(use.LastSeen))
		if len(use.Declared)+len(use.Observed) == 0 {
			words = "; nobody declares it or was seen reading it"
		}
		if fields[words] == nil {
			order = append(order, words)
		}
		fields[words] = append(fields[words], use.Field)
	}
	for i, words := range order {
		order[i] = strings.Join(firstLines(fields[words], linesOnPage), ", ") + words
	}
	return order
}

// useVerdict names nobody, so that nothing in it was written by someone else.
func useVerdict(impact wire.Impact) string {
	seen := slices.ContainsFunc(impact.Observed, func(item wire.UsageItem) bool { return item.Act.Reads() })
	certain := slices.ContainsFunc(impact.Observed, func(item wire.UsageItem) bool { return len(item.Fields) > 0 })
	declared := "No receiver declares it"
	if len(impact.Receivers) > 0 {
		declared = "It is in use: the receivers declare it"
	}
	switch {
	case certain:
		return declared + ", and its values were read."
	case seen:
		return declared + ", and it may be read: a reader fetched its schema, opened its files or consumes its topic."
	case impact.Incomplete:
		return declared + ". Whether it is read is not known."
	case len(impact.Receivers) > 0:
		return declared + ", though nobody was seen reading it."
	}
	return declared + ", and nobody was seen reading it."
}

func named(label string, names []string) string {
	return when(len(names) > 0, label+" "+strings.Join(firstLines(names, pageSize), ", "))
}

func lastOn(t time.Time) string { return when(!t.IsZero(), "last on "+t.UTC().Format(time.DateOnly)) }

// readySubscriptions lists the documents that would make a plan's undeclared readers sign.
func readySubscriptions(plan *registry.Plan) (documents []json.RawMessage) {
	for _, reader := range plan.UndeclaredReaders {
		if reader.Subscription != nil {
			documents = append(documents, reader.Subscription)
		}
	}
	return documents
}
