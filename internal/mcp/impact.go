package mcp

import (
	"context"
	"strings"

	"countersign/internal/document"
)

type impactArguments struct {
	Document string `json:"document" jsonschema:"kind/name"`
	Field    string `json:"field,omitempty"`
	Cursor   string `json:"cursor,omitempty"`
}

type impactReply struct {
	Owner        string   `json:"owner"`
	Modules      []string `json:"modules"`
	Receivers    []string `json:"receivers"`
	Cursor       string   `json:"cursor,omitempty"`
	Tables       []string `json:"tables,omitempty"`
	Registers    []string `json:"registers,omitempty"`
	ReferencedBy []string `json:"referenced_by,omitempty"`
	useView
	Next string `json:"next,omitempty"`
}

func (c call) impact(ctx context.Context, in impactArguments) (any, error) {
	_, ref, err := c.find(ctx, in.Document)
	if err != nil {
		return nil, err
	}
	impact, err := c.domains.Usage.Impact(ctx, c.caller, ref, in.Field)
	if err != nil {
		return nil, err
	}
	var receivers []string
	for _, r := range impact.Receivers {
		receivers = append(receivers, line(r.String()+" of "+r.Module, when(len(r.Fields) > 0, "fields "+strings.Join(firstLines(r.Fields, pageSize), ", "))))
	}
	page, err := cut(receivers, in.Cursor, linesOnPage)
	next := when(in.Field != "" && ref.Kind == document.KindEvent, "These are the field's receivers. All the event's receivers sign a change to its schema. ") +
		when(len(impact.Tables) > 0, readRows)
	return impactReply{
		Owner: impact.Owner, Modules: firstLines(impact.Modules, linesOnPage), Receivers: page.Items, Cursor: page.Cursor,
		Tables: firstLines(impact.Tables, linesOnPage), Registers: firstLines(impact.Registers, linesOnPage),
		ReferencedBy: firstLines(impact.ReferencedBy, linesOnPage), useView: viewUse(impact), Next: strings.TrimSpace(next),
	}, err
}
