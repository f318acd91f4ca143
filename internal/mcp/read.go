package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/declared"
	"countersign/internal/document"
	"countersign/internal/edit"
	"countersign/internal/fieldpath"
	"countersign/internal/mcp/parts"
	"countersign/internal/outline"
	"countersign/internal/refusal"
	"countersign/internal/wire"
	"countersign/registry"
)

// maxUnasked is the size, in bytes, past which a document's fields are listed in its place. It leaves room for the rest of one reply.
const maxUnasked = parts.Limit - 500

type readArguments struct {
	Document string `json:"document" jsonschema:"As in event/goods-receipt"`
	Show     string `json:"show,omitempty" jsonschema:"Instead: fields, versions, storage (table or register), sql, whole (however large)"`
	Path     string `json:"path,omitempty" jsonschema:"Only this part, as in feeds.EVENT"`
	Version  int64  `json:"version,omitempty"`
	Proposal int64  `json:"proposal,omitempty" jsonschema:"As this proposal has it"`
	Cursor   string `json:"cursor,omitempty"`
}

type readReply struct {
	Document  string          `json:"document"`
	Version   int             `json:"version,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	Registers []string        `json:"registers,omitempty"`
	Closed    bool            `json:"needs_subscription,omitempty"`
	Items     []string        `json:"items,omitempty"`
	Cursor    string          `json:"cursor,omitempty"`
	Note      string          `json:"note,omitempty"`
	Next      string          `json:"next,omitempty"`
}

// pointToRows tells of the tools that read rows, if a document is an object with a table, a register or an event that has one.
// It also reports whether there are registers, and the caller may scan none of them.
func (c call) pointToRows(catalog *registry.Catalog, ref document.Ref) (hint string, closed bool) {
	registers := registersOf(catalog, ref)
	if ref.Kind == document.KindRegister && catalog.Document(ref) != nil {
		registers = []string{ref.Name}
	}
	switch {
	case len(registers) == 0:
		return when(ref.Kind == document.KindObject && catalog.Table(ref.Name) != nil, readRows), false
	case slices.ContainsFunc(registers, func(name string) bool { return c.domains.Registers.MayScan(catalog, c.caller, name) }):
		return "The tool scan queries an event's history, in its register.", false
	}
	return "Before you can scan a history that has needs_subscription, propose the edit subscribe on its event.", true
}

// registersOf names the registers that keep an event.
func registersOf(catalog *registry.Catalog, ref document.Ref) (names []string) {
	if ref.Kind == document.KindEvent {
		for _, register := range catalog.RegistersOf(ref.Name) {
			names = append(names, register.Name)
		}
	}
	return first(names, pageSize)
}

// find reads the name of a document, and returns a catalog that is up to date.
func (c call) find(ctx context.Context, written string) (*registry.Catalog, document.Ref, error) {
	catalog, err := c.domains.Documents.FreshCatalog(ctx, c.caller)
	if err != nil {
		return nil, document.Ref{}, err
	}
	ref, err := edit.Find(catalog, written)
	if err != nil {
		err = invalid(err)
	}
	return catalog, ref, err
}

func (c call) read(ctx context.Context, in readArguments) (any, error) {
	catalog, ref, err := c.find(ctx, in.Document)
	if kind, notKind := document.ParseKind(in.Document); notKind == nil && catalog != nil && (err != nil || string(kind) == in.Document) {
		return map[string]any{"json_schema": json.RawMessage(document.JSONSchema(kind))}, nil
	}
	if err != nil {
		return nil, err
	}
	if in.Show == "" || in.Show == "document" || in.Show == "whole" {
		return c.readDocument(ctx, catalog, ref, in)
	}
	if in.Path != "" || in.Version != 0 || in.Proposal != 0 {
		return nil, refusal.New(refusal.Malformed, "`path`, `version` and `proposal` go with the document itself. Leave them out, or `show`.")
	}
	switch in.Show {
	case "versions":
		return c.readVersions(ctx, ref, in.Cursor)
	case "fields":
		if _, err := c.domains.Documents.Get(ctx, c.caller, ref); err != nil {
			return nil, err
		}
		return c.linesReply(catalog, ref, fieldLines(catalog, ref), in.Cursor)
	case "storage", "sql":
		return c.readStorage(ctx, catalog, ref, in)
	}
	return nil, refusal.New(refusal.Malformed, "`show` is fields, versions, storage, sql or whole, and not %.40q.", in.Show)
}

func (c call) readDocument(ctx context.Context, catalog *registry.Catalog, ref document.Ref, in readArguments) (any, error) {
	found, err := c.findVersion(ctx, ref, in)
	if err != nil {
		return nil, err
	}
	reply := readReply{Document: ref.String(), Version: found.Version, Content: found.Document, Registers: registersOf(catalog, ref)}
	reply.Next, reply.Closed = c.pointToRows(catalog, ref)
	if found.RetiredBefore != 0 {
		reply.Note = fmt.Sprintf("Its schema is at version %d, and the versions before %d are retired.", found.SchemaVersion, found.RetiredBefore)
	}
	if in.Path != "" {
		if reply.Content, err = edit.At(found.Document, in.Path); err != nil {
			return nil, invalid(err)
		}
	}
	if size := len(reply.Content); size > maxUnasked && in.Show != "whole" && in.Path == "" && in.Version == 0 && in.Proposal == 0 {
		reply, err = c.linesReply(catalog, ref, fieldLines(catalog, ref), in.Cursor)
		reply.Note = fmt.Sprintf("It has %d bytes, so it is left out. Ask for a part with path, or for all with show: whole.", size)
	}
	return reply, err
}

func (c call) findVersion(ctx context.Context, ref document.Ref, in readArguments) (wire.Document, error) {
	switch {
	case in.Version != 0 && in.Proposal != 0:
		return wire.Document{}, refusal.New(refusal.Malformed, "Give `version` or `proposal`, not both.")
	case in.Version != 0:
		version, err := c.domains.Documents.Version(ctx, c.caller, ref, in.Version)
		return version.Document, err
	case in.Proposal == 0:
		return c.domains.Documents.Get(ctx, c.caller, ref)
	}
	p, err := c.domains.Proposals.Get(ctx, c.caller, in.Proposal)
	if err != nil {
		return wire.Document{}, err
	}
	for _, change := range p.Changes {
		if edit.RefOf(change) == ref && change.Delete == nil {
			return wire.Document{Document: change.Document}, nil
		}
	}
	return wire.Document{}, refusal.New(refusal.NotFound, "Proposal %d does not write %s. The tool status lists what it changes.", p.ID, ref)
}

func (c call) linesReply(catalog *registry.Catalog, ref document.Ref, lines []string, cursor string) (readReply, error) {
	page, err := cut(lines, cursor, linesOnPage)
	reply := readReply{Document: ref.String(), Items: page.Items, Cursor: page.Cursor, Registers: registersOf(catalog, ref)}
	reply.Next, reply.Closed = c.pointToRows(catalog, ref)
	if entry := catalog.Entry(ref); entry != nil {
		reply.Version = entry.Version
	}
	if len(lines) == 0 {
		reply.Note = "It has no fields of its own."
	}
	return reply, err
}

func fieldLines(catalog *registry.Catalog, ref document.Ref) (lines []string) {
	switch doc := catalog.Document(ref).(type) {
	case *document.Event:
		if _, schema := catalog.Event(doc.Name); schema != nil {
			for entry := range declared.Of(doc, schema).Outline() {
				lines = append(lines, line(entryLine(entry), deprecationOf(doc, entry.Path)))
			}
		} else if _, schema := catalog.EventInAnyFormat(doc.Name); schema != nil {
			for path, field := range schema.Fields() {
				lines = append(lines, line(outlinedLine(doc, path, field), deprecationOf(doc, path)))
			}
		}
	case *document.Object:
		for _, field := range doc.Fields {
			lines = append(lines, line(field.Name+": "+field.HeldType(), string(field.Rule), when(field.Was != "", "was "+field.Was), when(field.Module != "", "of "+field.Module), clip(field.Doc, shortText), deprecationOf(doc, field.Name)))
		}
		for _, feed := range doc.Feeds {
			if feed.Delete {
				lines = append(lines, fmt.Sprintf("(rows are deleted by feeds.%s)", strings.TrimSuffix(feed.Event+"."+feed.Name, ".")))
			}
		}
	case *document.Subscription:
		lines = catalog.Reads(doc)
	case *document.Register:
		if _, layout := catalog.Register(doc.Name); layout != nil {
			lines = columnLines(layout)
		}
	}
	return lines
}

// outlinedLine describes a field of a Protobuf schema or a JSON Schema.
func outlinedLine(event *document.Event, path string, field *outline.Field) string {
	return line(path+": "+field.Type, when(event.Format == document.Protobuf && field.Key != field.Name, "number "+field.Key), when(field.Optional, "optional"),
		clip(strings.Join(field.Choices, " | "), shortText), when(field.Default != "", "default "+clip(field.Default, shortText)), clip(field.Rules, shortText),
		when(fieldpath.WithinAny(path, event.PersonalPaths()), "personal"), clip(field.Doc, shortText))
}

func deprecationOf(doc document.Document, field string) string {
	advice := document.DeprecationAdvice(doc, field)
	return when(advice != "", "deprecated: "+clip(advice, 2*shortText))
}

func entryLine(entry declared.Entry) string {
	text := line(entry.Path+": "+entry.Type.String(), when(entry.Declared.Kind != "", "read as "+entry.Declared.String()),
		when(entry.Repeats, "has the fields of "+cmp.Or(entry.FieldsAt, "the event")))
	if entry.Field == nil {
		return line(text, "a branch")
	}
	return line(text, when(entry.Field.HasDefault, "default "+clip(entry.Field.DefaultText(), shortText)), clip(entry.Field.Doc, shortText))
}

// line joins the parts that are not empty.
func line(head string, parts ...string) string {
	for _, part := range parts {
		if part != "" {
			head += "; " + part
		}
	}
	return head
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func (c call) readVersions(ctx context.Context, ref document.Ref, cursor string) (any, error) {
	versions, err := c.domains.Documents.Versions(ctx, c.caller, ref, wire.Page{Cursor: cursor, Limit: pageSize})
	reply := readReply{Document: ref.String(), Cursor: versions.Next}
	for _, v := range versions.Items {
		reply.Items = append(reply.Items, line(fmt.Sprintf("version %d", v.Version), v.At.Format("2006-01-02"), when(v.Deleted, "deleted"),
			when(v.Proposal != 0, fmt.Sprintf("proposal %d", v.Proposal)), when(v.Standing, "on standing approval"), when(len(v.ApprovedBy) > 0, "approved by "+strings.Join(v.ApprovedBy, ", "))))
	}
	return reply, err
}
