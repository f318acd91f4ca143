package cli

import (
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"countersign/internal/client"
)

func adminCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "admin",
		Short: "Manage principals, tokens, recoveries, webhooks and warehouses",
		Example: `  countersign admin principals add dana --kind human --email dana@example.com
  countersign admin invite dana
  countersign admin tokens create --name laptop`,
	}
	cmd.PersistentFlags().Var(newFormatChoice(new(outputFormat)), "format", "text or json")
	cmd.AddCommand(principalsCommand(), inviteCommand(), tokensCommand(), signInCommand(), recoveriesCommand(), unlockCommand(),
		webhooksCommand(), deliveriesCommand(), warehousesCommand())
	return cmd
}

// adminCall sends one request to the environment's server and shows the answer.
func adminCall[T any](cmd *cobra.Command, method, path string, body any, show func(*printer, T)) error {
	c, err := client.FromEnvironment()
	if err != nil {
		return err
	}
	var answer T
	if err := c.Do(cmd.Context(), method, "/api/v1"+path, body, &answer); err != nil {
		return refusalAsNo(err)
	}
	return adminShow(cmd, answer, show)
}

// adminList shows a whole list as a table.
func adminList[T any](cmd *cobra.Command, path string, query url.Values, header []string, row func(T) []string) error {
	c, err := client.FromEnvironment()
	if err != nil {
		return err
	}
	items, err := client.List[T](cmd.Context(), c, "/api/v1"+path, query, 0)
	if err != nil {
		return refusalAsNo(err)
	}
	return adminShow(cmd, items, func(out *printer, items []T) {
		var rows [][]string
		for _, item := range items {
			rows = append(rows, row(item))
		}
		out.table(header, rows)
	})
}

func adminShow[T any](cmd *cobra.Command, answer T, show func(*printer, T)) error {
	out := newPrinter(cmd.OutOrStdout())
	if cmd.Flag("format").Value.String() == string(formatJSON) {
		out.json(answer)
	} else {
		show(out, answer)
	}
	return out.err
}

func toMinute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
