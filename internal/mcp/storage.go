package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/refusal"
	"countersign/internal/wire"
	"countersign/register"
	"countersign/registry"
)

func (c call) readStorage(ctx context.Context, catalog *registry.Catalog, ref document.Ref, in readArguments) (any, error) {
	if ref.Kind == document.KindRegister && in.Show == "storage" {
		r, err := c.domains.Registers.Get(ctx, c.caller, ref.Name)
		if err != nil {
			return nil, err
		}
		return c.linesReply(catalog, ref, slices.Concat(alertLines(r), []string{
			fmt.Sprintf("%d rows in %d files, %d bytes; %d more rows wait for the next batch", r.Rows, r.FileCount, r.Bytes, r.Freshness.StagedRows),
			fmt.Sprintf("repeats are told by %s; dropped so far: %d repeats, of which %d had other values than the first, and %d past the retention",
				r.DescribeID(), r.Dropped.Duplicates, r.Dropped.Differing, r.Dropped.Expired),
			fmt.Sprintf("sort %s: %s", strings.Join(r.Sort.Columns, ", "), r.Sort.Reason),
			fmt.Sprintf("partition by %s of %s: %s", r.Partition.Transform, r.Partition.Column, r.Partition.Reason),
		}, columnLines(r.Layout)), in.Cursor)
	}
	if ref.Kind != document.KindObject {
		return nil, refusal.New(refusal.Invalid, "An object's table has storage and sql, and a register has storage. The tool impact names those of %s.", ref)
	}
	table, err := c.domains.Tables.Get(ctx, c.caller, ref.Name)
	if err != nil {
		return nil, err
	}
	if in.Show == "sql" {
		if table.Approved.ServerWrites() {
			return map[string]string{"ddl": table.DDL, "note": "The server fills this table, so there is nothing to run."}, nil
		}
		scripts := map[string]string{"ddl": table.DDL, "job": table.Job}
		if table.SignalJob != "" {
			scripts["signal_job"] = table.SignalJob
		}
		return scripts, nil
	}
	lines := []string{fmt.Sprintf("table %s, key %s", table.Approved.Table, strings.Join(table.Approved.PrimaryKey, ", "))}
	switch {
	case table.Migration == nil:
	case table.Approved.ServerWrites():
		lines = append(lines, "the server is rebuilding it, and switches by itself: "+table.Migration.Reason)
	default:
		lines = append(lines, "a migration waits for a person: "+table.Migration.Reason)
	}
	lines = append(lines, fillLines(table.Fill)...)
	if !table.Approved.ServerWrites() {
		lines = append(lines, "writer flink: only a Flink job fills it")
	}
	lines = append(lines, "the tool advice gives its health")
	for _, reason := range table.Approved.Reasons {
		lines = append(lines, fmt.Sprintf("%s %s: %s", reason.Choice, reason.Value, reason.Why))
	}
	for _, column := range table.Approved.Columns {
		if column.FieldType != "" {
			lines = append(lines, line(column.Name+": "+column.Type, string(column.Rule), when(column.Personal, "personal")))
		}
	}
	return c.linesReply(catalog, ref, lines, in.Cursor)
}

// fillLines says how far the server has filled a table from the past, and what it could not fill.
func fillLines(fill *wire.TableFill) (lines []string) {
	if fill == nil {
		return nil
	}
	if fill.State != wire.FillDone {
		lines = append(lines, line(fmt.Sprintf("filling generation %d: %d of %d past events read", fill.Generation, fill.Done, fill.Total), fill.WaitingFor))
	}
	return append(lines, fill.Gaps...)
}

func alertLines(r wire.RegisterView) (lines []string) {
	for _, alert := range r.Alerts {
		lines = append(lines, fmt.Sprintf("alert %s, which your user should know of: %s", alert.Type, alert.Detail))
	}
	return lines
}

func columnLines(layout *register.Layout) (lines []string) {
	for path := range layout.Paths() {
		column := path.Column()
		lines = append(lines, line(fmt.Sprintf("%s: %s", path, column.Type), when(column.Declared != "", "read as "+column.Declared),
			when(column.Unreviewed, "unreviewed"), when(column.Personal && !column.Unreviewed, "personal"), when(column.Retired, "retired")))
	}
	return lines
}
