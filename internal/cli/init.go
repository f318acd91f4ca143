package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"countersign/internal/avro"
	"countersign/internal/checkout"
	"countersign/internal/document"
)

func initCommand() *cobra.Command {
	var module, folder string
	cmd := &cobra.Command{
		Use:   "init PATH...",
		Short: "Draft event documents from .avsc files",
		Long: `Draft an event document for each .avsc file. It points at the file, which stays where it is.

What only a person can know is left open and marked DECIDE: the owner, the id, the time, personal
data, and whether and how long events are kept. No file is overwritten.`,
		Example: `  countersign init src/main/avro --module warehouse --out contracts
  grep -rn DECIDE contracts`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := document.KindModule.CheckName(module); module != "" && err != nil {
				return fmt.Errorf("--module: %w", err)
			}
			drafts, err := readDrafts(paths)
			if err != nil {
				return err
			}
			if err := errors.Join(parseDrafts(drafts), nameDrafts(drafts)); err != nil {
				return no("%v", err)
			}
			return writeDrafts(newPrinter(cmd.OutOrStdout()), drafts, module, folder)
		},
	}
	cmd.Flags().StringVar(&module, "module", "", "the module that owns the events")
	cmd.Flags().StringVar(&folder, "out", ".", "the `folder` to write to")
	return cmd
}

// draft is an .avsc file on its way to being an event.
type draft struct {
	file, name string
	text       document.SchemaText
	schema     *avro.Schema
	// uses are the drafts whose named types this one needs.
	uses []*draft
}

func readDrafts(paths []string) ([]*draft, error) {
	var files []string
	for _, root := range paths {
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (name == root || strings.EqualFold(filepath.Ext(name), ".avsc")) {
				files = append(files, filepath.Clean(name))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("there is no .avsc file in %s", strings.Join(paths, ", "))
	}
	slices.Sort(files)
	var drafts []*draft
	for _, file := range slices.Compact(files) {
		saved, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		text, findings := document.ReadSchema(file, saved)
		if len(findings) > 0 {
			return nil, no("%s:%d: %s %s", file, findings[0].Line, findings[0].Message, findings[0].Fix)
		}
		drafts = append(drafts, &draft{file: file, text: text})
	}
	return drafts, nil
}

// parseDrafts goes round until no more schemas parse, since one file may use the types of another.
func parseDrafts(drafts []*draft) error {
	for {
		var failures []error
		progress := false
		for _, d := range drafts {
			if d.schema != nil {
				continue
			}
			if err := d.parse(drafts); err != nil {
				failures = append(failures, fmt.Errorf("%s is not a valid Avro schema: %w", d.file, err))
			} else {
				progress = true
			}
		}
		if len(failures) == 0 || !progress {
			return errors.Join(failures...)
		}
	}
}

func (d *draft) parse(all []*draft) (err error) {
	if d.schema, err = avro.Parse(string(d.text)); err == nil {
		return nil
	}
	var lent []*avro.Schema
	d.uses = nil
	for _, other := range all {
		if other.schema != nil && other.schema.Named() && d.mentions(other.schema) {
			d.uses, lent = append(d.uses, other), append(lent, other.schema)
		}
	}
	if d.schema, err = avro.Parse(string(d.text), lent...); err != nil {
		return err
	}
	// A mention may have been a mere word in a doc.
	used := map[string]bool{}
	d.schema.Walk(func(s *avro.Schema) { used[s.Name] = true })
	d.uses = slices.DeleteFunc(d.uses, func(other *draft) bool { return !used[other.schema.Name] })
	return nil
}

func (d *draft) mentions(named *avro.Schema) bool {
	return strings.Contains(string(d.text), `"`+named.Name+`"`) || strings.Contains(string(d.text), `"`+named.ShortName()+`"`)
}

// nameDrafts names each event after its type, or after its file where two types have one name.
func nameDrafts(drafts []*draft) error {
	hyphenated := func(name string) string { return strings.ReplaceAll(document.SnakeCase(name), "_", "-") }
	namesakes := map[string]int{}
	for _, d := range drafts {
		if d.schema != nil {
			d.name = hyphenated(d.schema.ShortName())
			namesakes[d.name]++
		}
	}
	taken := map[string]string{}
	for _, d := range drafts {
		if d.name == "" || namesakes[d.name] > 1 {
			d.name = hyphenated(strings.TrimSuffix(filepath.Base(d.file), filepath.Ext(d.file)))
		}
		if err := document.KindEvent.CheckName(d.name); err != nil {
			return fmt.Errorf("%s gives no name for an event; rename the file: %w", d.file, err)
		}
		if other, found := taken[d.name]; found {
			return fmt.Errorf("%s and %s would both be the event %s; rename one of the files", other, d.file, d.name)
		}
		taken[d.name] = d.file
	}
	return nil
}

func writeDrafts(out *printer, drafts []*draft, module, folder string) error {
	files := map[string][]byte{checkout.JSONSchemaFile(folder): document.JSONSchema("")}
	var report [][]string
	for _, d := range drafts {
		file, outcome := filepath.Join(folder, d.name+".yaml"), "kept as it is"
		if !checkout.Exists(file) {
			files[file], outcome = []byte(checkout.EditorHint(folder, file)+d.document(module, folder)), "drafted"
		}
		report = append(report, []string{file, d.file, outcome})
	}
	if err := checkout.WriteFiles(files); err != nil {
		return err
	}
	out.table([]string{"DOCUMENT", "SCHEMA", ""}, report)
	out.line("\nSettle each line marked DECIDE, then run: countersign check %s", cmp.Or(folder, "."))
	return out.err
}
