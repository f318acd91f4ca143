package cli

import (
	"encoding/json"
	"path/filepath"

	"github.com/spf13/cobra"

	"countersign/internal/document"
)

// stateFolder holds what Countersign keeps beside a folder's documents. It is hidden, so it is never read as documents.
const stateFolder = ".countersign"

func jsonSchemaFile(root string) string {
	return filepath.Join(root, stateFolder, "document.schema.json")
}

// editorHint is the comment from which editors learn a file's JSON Schema.
func editorHint(root, file string) string {
	return "# yaml-language-server: $schema=" + relativePath(filepath.Dir(file), jsonSchemaFile(root)) + "\n"
}

func jsonSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "json-schema [KIND]",
		Short: "Print the JSON Schema of the documents, for an editor",
		Example: `  countersign json-schema > document.schema.json
  countersign json-schema event`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var kind document.Kind
			if len(args) > 0 {
				if kind, err = document.ParseKind(args[0]); err != nil {
					return err
				}
			}
			out := newPrinter(cmd.OutOrStdout())
			out.json(json.RawMessage(document.JSONSchema(kind)))
			return out.err
		},
	}
}
