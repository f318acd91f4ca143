package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/wire"
)

type searchArguments struct {
	Query  string `json:"query,omitempty"`
	Kind   string `json:"kind,omitempty"`
	Type   string `json:"type,omitempty" jsonschema:"Of a field: timestamp, enum, decimal(12,2)"`
	Cursor string `json:"cursor,omitempty"`
}

type hitView struct {
	Document string   `json:"document"`
	Version  int      `json:"version"`
	Module   string   `json:"module"`
	Doc      string   `json:"doc,omitempty"`
	Fields   []string `json:"matching_fields,omitempty"`
	// Types has the type of each of those fields.
	Types      map[string]string `json:"types,omitempty"`
	MoreFields int               `json:"more_fields,omitempty"`
	Registers  []string          `json:"registers,omitempty"`
	Closed     bool              `json:"needs_subscription,omitempty"`
	Deprecated []string          `json:"deprecated,omitempty"`
}

type searchReply struct {
	paged[hitView]
	Note string `json:"note,omitempty"`
	You  string `json:"you"`
	Next string `json:"next,omitempty"`
}

func (c call) search(ctx context.Context, in searchArguments) (any, error) {
	catalog, err := c.domains.Documents.FreshCatalog(ctx, c.caller)
	if err != nil {
		return nil, err
	}
	var kind document.Kind
	if in.Kind != "" {
		if kind, err = document.ParseKind(in.Kind); err != nil {
			return nil, invalid(err)
		}
	}
	reply := searchReply{You: fmt.Sprintf("%s (%s, module %s)", c.caller.Name, c.caller.Kind, cmp.Or(c.caller.Module, "none"))}
	query := wire.SearchQuery{Words: in.Query, Kind: kind, Type: in.Type}
	found, err := c.domains.Documents.Search(ctx, c.caller, query, wire.Page{Cursor: in.Cursor, Limit: pageSize})
	if err == nil && len(found.Items) == 0 && in.Cursor == "" {
		reply.Note = fmt.Sprintf("Nothing matches in full. Any items here are the best few for some of the first %d words. Without query and type, search lists everything.", maxLooseWords)
		found.Items, err = c.searchEach(ctx, query)
	}
	reply.Items, reply.Cursor = []hitView{}, found.Next
	for _, hit := range found.Items {
		view := hitView{Document: hit.String(), Module: hit.Module, Doc: clip(hit.Doc, shortText), Types: map[string]string{}, MoreFields: hit.MoreFields, Registers: registersOf(catalog, hit.Ref)}
		if entry := catalog.Entry(hit.Ref); entry != nil {
			view.Version = entry.Version
		}
		for _, field := range hit.Fields {
			view.Fields = append(view.Fields, field.Path)
			if field.Type != "" {
				view.Types[field.Path] = field.Type
			}
		}
		view.Deprecated = shortLines(document.DeprecationNotices(catalog.Document(hit.Ref), view.Fields), lastRemarks)
		hint, closed := c.pointToRows(catalog, hit.Ref)
		view.Closed = closed
		reply.Items = append(reply.Items, view)
		if !strings.Contains(reply.Next, hint) {
			reply.Next = strings.TrimSpace(reply.Next + " " + hint)
		}
	}
	return reply, err
}

// stems drops plural endings. A word is found inside longer ones, so "receipts" then finds goods-receipt and goods_receipts.
func stems(query string) []string {
	words := strings.Fields(strings.ToLower(query))
	for i, word := range words {
		for _, ending := range []string{"ies", "es", "s"} {
			if stem, plural := strings.CutSuffix(word, ending); plural && len(stem) >= minStem {
				words[i] = stem
				break
			}
		}
	}
	return words
}

const (
	minStem       = 3
	maxLooseWords = 8
)

// searchEach serves a query that is a whole task, such as "add carrier to goods receipts": the more of its words, the better.
func (c call) searchEach(ctx context.Context, query wire.SearchQuery) ([]wire.SearchHit, error) {
	var hits []wire.SearchHit
	score := map[document.Ref]int{}
	words := slices.DeleteFunc(stems(query.Words), func(word string) bool { return len(word) < minStem || word == "the" || word == "and" })
	for _, word := range first(words, maxLooseWords) {
		query.Words = word
		found, err := c.domains.Documents.Search(ctx, c.caller, query, wire.Page{Limit: linesOnPage})
		if err != nil {
			return nil, err
		}
		for _, hit := range found.Items {
			if score[hit.Ref] == 0 {
				hits = append(hits, hit)
			}
			if score[hit.Ref]++; strings.Contains(strings.ToLower(hit.Name), word) {
				score[hit.Ref]++
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b wire.SearchHit) int { return cmp.Compare(score[b.Ref], score[a.Ref]) })
	return first(hits, pageSize/2), nil
}
