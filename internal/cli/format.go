package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// outputFormat is the value of a --format flag that chooses between people and programs.
type outputFormat string

const (
	formatText outputFormat = "text"
	formatJSON outputFormat = "json"
)

func formatFlag(cmd *cobra.Command, format *outputFormat) {
	*format = formatText
	cmd.Flags().Var(format, "format", "text or json")
}

func (f *outputFormat) String() string { return string(*f) }

func (f *outputFormat) Type() string { return "format" }

func (f *outputFormat) Set(value string) error {
	chosen := outputFormat(strings.ToLower(value))
	if chosen != formatText && chosen != formatJSON {
		return errors.New("use text or json")
	}
	*f = chosen
	return nil
}
