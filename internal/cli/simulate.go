package cli

import (
	"github.com/spf13/cobra"

	"countersign/internal/document"
	"countersign/ontology"
	"countersign/registry"
)

type simulateOptions struct {
	object, events string
	steps, fresh   bool
}

func simulateCommand() *cobra.Command {
	var o simulateOptions
	cmd := &cobra.Command{
		Use:   "simulate PATH... --object NAME --events FILE",
		Short: "Print the rows that sample events leave in an object's table",
		Long: `Print the rows that these events leave, one JSON object a line, sorted by key. No server is needed.

Each line of the events file is {"event": "NAME", "data": {...}}, with the data in plain JSON.`,
		Example: `  countersign simulate contracts/ --object assembly_order --events samples/assembly_order.jsonl
  head -3 events.jsonl | countersign simulate contracts/ --object lot --events - --steps`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: documentFiles,
		RunE:              o.run,
	}
	cmd.Flags().StringVar(&o.object, "object", "", "the `name` of the object")
	cmd.Flags().StringVar(&o.events, "events", "", "the `file` of events, or - for standard input")
	cmd.Flags().BoolVar(&o.steps, "steps", false, "print what each event did, instead of the rows")
	freshFlag(cmd, &o.fresh)
	_, _ = cmd.MarkFlagRequired("object"), cmd.MarkFlagRequired("events") // The flags exist.
	return cmd
}

func (o *simulateOptions) run(cmd *cobra.Command, paths []string) error {
	saved, err := readInput(cmd, o.events)
	if err != nil {
		return err
	}
	plan, err := soundPlan(cmd, paths, o.fresh)
	if err != nil {
		return err
	}
	simulation, err := o.start(plan.After())
	if err != nil {
		return err
	}
	samples, err := ontology.ReadSamples(saved)
	if err != nil {
		return no("%s, %v", o.events, err)
	}
	out, aside := newPrinter(cmd.OutOrStdout()), newPrinter(cmd.ErrOrStderr())
	for _, sample := range samples {
		effect, err := simulation.Apply(sample)
		switch {
		case err != nil:
			return no("%s, %v", o.events, err)
		case o.steps:
			out.jsonLine(effect)
		case effect.Note != "" && effect.Outcome != ontology.Ignored:
			aside.line("%s, line %d: %s", o.events, effect.Line, effect.Note)
		}
	}
	rows := simulation.Rows()
	if len(rows) == 0 {
		aside.line("No row: none of the %s feeds %s.", counted(len(samples), "event"), o.object)
	}
	for _, row := range rows {
		if !o.steps {
			out.jsonText(row.String() + "\n")
		}
	}
	return out.err
}

func (o *simulateOptions) start(catalog *registry.Catalog) (*ontology.Simulation, error) {
	object := catalog.Bind(o.object)
	if object == nil {
		return nil, missingIn(catalog, document.Ref{Kind: document.KindObject, Name: o.object})
	}
	if layout := catalog.Table(o.object); layout != nil {
		object = object.WithEngine(layout.Engine)
	}
	return ontology.NewSimulation(object, catalog)
}
