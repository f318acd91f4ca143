package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// outputFormat is the value of a --format flag that chooses between people and programs.
type outputFormat string

const (
	formatText     outputFormat = "text"
	formatJSON     outputFormat = "json"
	formatMarkdown outputFormat = "markdown"
	formatGitHub   outputFormat = "github"
)

// formatFlag adds --format, with text, json and any others.
func formatFlag(cmd *cobra.Command, format *outputFormat, others ...outputFormat) {
	choice := newFormatChoice(format, others...)
	cmd.Flags().Var(choice, "format", "one of "+strings.Join(choice.names, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(choice.names, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

type formatChoice struct {
	chosen *outputFormat
	names  []string
}

func newFormatChoice(format *outputFormat, others ...outputFormat) formatChoice {
	*format = formatText
	choice := formatChoice{chosen: format, names: []string{string(formatText), string(formatJSON)}}
	for _, other := range others {
		choice.names = append(choice.names, string(other))
	}
	return choice
}

func (f formatChoice) String() string { return string(*f.chosen) }

func (f formatChoice) Type() string { return "format" }

func (f formatChoice) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(f.names, value) {
		return fmt.Errorf("use one of %s", strings.Join(f.names, ", "))
	}
	*f.chosen = outputFormat(value)
	return nil
}
