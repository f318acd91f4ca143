package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"countersign/internal/document"
)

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
