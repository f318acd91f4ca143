package statetables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/ontology"
)

var (
	ruleRebuild = finding.Define("table-rebuild", finding.Hazard,
		"A change cannot be made in place, or would give stored values another meaning, so the table is built again from its registers and topics.")
	ruleTableDropped = finding.Define("table-dropped", finding.Hazard,
		"A state table is no longer served or filled. Its files stay in the warehouse.")
	ruleColumnDropped = finding.Define("table-column-dropped", finding.Hazard,
		"A field is removed, or renamed without `was`, and the values in its column are lost.")
	ruleFeedChanged = finding.Define("table-feed-changed", finding.Hazard,
		"A feed no longer sets a field as it did, while the table keeps the values that it set before. Or a rename makes a job forget the ids that its sums have counted.")
	ruleNotBackfilled = finding.Define("table-not-backfilled", finding.Note,
		"Some or all earlier events do not reach a new table, field or feed.")
	ruleFirstRow = finding.Define("table-first-arrival", finding.Note,
		"The engine first-row keeps the first event to arrive, which need not be the oldest.")
	ruleSumsCover = finding.Define("table-sums-cover", finding.Note,
		"A batch table's sums count only the events that their registers still keep.")
	ruleSumState = finding.Define("table-sum-state", finding.Note,
		"A sum counts a repeated event once only while the job remembers the ids that it has seen.")
	ruleSumWindow = finding.Define("table-sum-window", finding.Note,
		"In a table that the server writes, a sum counts a repeated event once only within the server's --dedup-window.")
)

// Evolve derives the layout of an object's table from its last approved layout,
// which is nil for a new table. It keeps the engine for as long as it suffices.
//
// The migration is nil if neither the table nor what fills it changes. For an object
// without a table, or none at all, the layout is nil and the previous one is dropped.
func Evolve(previous *Layout, obj *ontology.Object) (*Layout, *Migration, []finding.Finding) {
	if obj == nil || obj.Document.Table == nil {
		migration, findings := Drop(previous)
		return nil, migration, findings
	}
	var next *Layout
	var findings []finding.Finding
	if previous == nil {
		next = derive(obj, successorOf(0, obj))
		findings = partlyBackfilled(next, &Layout{}, obj)
	} else if obstacles := obstaclesToAltering(previous, obj); len(obstacles) > 0 {
		next, findings = rebuild(previous, obj, obstacles)
	} else if next = derive(obj, previous); next.recounts(previous) {
		next, findings = rebuild(previous, obj, []obstacle{{"feeds",
			"a job with other feeds cannot take over the ids that the sums have counted, and would count the registers again", "keep the feeds"}})
	} else {
		findings = slices.Concat(droppedColumns(previous, next, previous.renamesIn(obj)), alterFindings(previous, next), partlyBackfilled(next, previous, obj))
	}
	if previous != nil {
		findings = append(findings, renameFindings(previous, obj)...)
	}
	findings = append(findings, standingFindings(next, obj)...)
	return next, Migrate(previous, next), finding.In(obj.Document.Ref().String(), findings)
}

// Revive is Evolve for an object whose table was dropped earlier. The new one is of the
// next generation, so that nothing left of the old one or of its job is taken for its own.
func Revive(dropped *Layout, obj *ontology.Object) (*Layout, *Migration, []finding.Finding) {
	if obj.Document.Table == nil {
		return nil, nil, nil
	}
	next := derive(obj, successorOf(dropped.Generation, obj))
	next.keepFirstNames(dropped, dropped.renamesIn(obj))
	findings := append(partlyBackfilled(next, &Layout{}, obj), standingFindings(next, obj)...)
	return next, Migrate(nil, next), finding.In(obj.Document.Ref().String(), findings)
}

// standingFindings says what holds for a layout, whatever came before it.
func standingFindings(l *Layout, obj *ontology.Object) []finding.Finding {
	return slices.Concat(missingRegisters(l, obj), jobLimits(l, obj), limits(l))
}

// Drop plans the end of a table whose object is deleted or no longer asks for one.
func Drop(previous *Layout) (*Migration, []finding.Finding) {
	if previous == nil {
		return nil, nil
	}
	dropped := ruleTableDropped.At("table", fmt.Sprintf("The state table %s is dropped: no engine can open it any more. Its files stay in the warehouse.", previous.Table),
		"Keep the object and its `table`, or copy the rows first if anyone needs them.")
	dropped.Document = document.Ref{Kind: document.KindObject, Name: previous.Object}.String()
	return Migrate(previous, nil), []finding.Finding{dropped}
}

// successorOf is the empty history of the table that follows a generation. It has the next number, unless the object asks for a higher one.
func successorOf(generation int, obj *ontology.Object) *Layout {
	return &Layout{Generation: max(generation+1, obj.Document.Table.Generation), Engine: obj.Engine, HighestFieldID: -1}
}

func derive(obj *ontology.Object, previous *Layout) *Layout {
	l := &Layout{
		Object: obj.Name, Table: physicalName(obj.Name, previous.Generation),
		Generation: previous.Generation, RebuiltBecause: previous.RebuiltBecause,
		Doc: obj.Document.Doc, Engine: previous.Engine, Refresh: obj.Document.Table.Refresh,
		PrimaryKey: slices.Clone(obj.Document.Key), Options: map[string]string{}, Inputs: []Input{},
	}
	if obj.Document.Table.ServerWrites() {
		l.Writer = document.ServerWriter
	}
	l.numberColumns(previous, wantedColumns(obj, l.Engine), previous.renamesIn(obj))
	l.chooseOptions(obj, previous)
	l.ConsumerGroup = cmp.Or(previous.ConsumerGroup, "countersign."+l.Table)
	if previous.ConsumerGroup != "" && !l.ServerWrites() && l.hasSums() && !l.continuesSums(previous) {
		// With a group that has no offsets yet, the job counts the past into the new sums.
		l.ConsumerGroup = fmt.Sprintf("countersign.%s.%d", l.Table, l.sums()[0].ID)
	}
	for _, in := range ordered(obj.Inputs) {
		recorded := recordInput(obj, in)
		recorded.KnownAs = recorded.firstPathsAfter(previous.input(recorded.Event), in.Declared.Schema)
		l.identifyFeeds(recorded, previous)
		l.Inputs = append(l.Inputs, recorded)
		if why, _ := beyondFlink(in); why != "" && l.NoJob == "" && !l.ServerWrites() {
			l.NoJob = fmt.Sprintf("No Flink job can read event %s: %s.", in.Event.Name, why)
		}
	}
	l.keepPersonal(previous)
	if l.ServerWrites() {
		l.keepFormerSummands(previous)
	} else {
		l.chooseRegisters(obj, previous)
	}
	for _, signal := range obj.Signals {
		l.Signals = append(l.Signals, fmt.Sprintf("%s: %s becomes %s", signal.Name, signal.Field.Name, signal.Field.Type.JSON(signal.Becomes)))
	}
	return l
}

// keepPersonal leaves a column personal when what made it so stops feeding it, since the rows keep their values.
func (l *Layout) keepPersonal(previous *Layout) {
	before, after := previous.origins(), l.origins()
	for _, was := range previous.Columns {
		now := l.successor(was)
		if now == nil || !was.Personal {
			continue
		}
		field := &was
		if was.Hidden() {
			field = previous.column(was.Of)
		}
		concerns := func(o origin) bool { return field == nil || o.column == field.ID }
		now.Leftover = was.Leftover
		for event, origins := range before {
			stillFeeds := slices.ContainsFunc(slices.Collect(maps.Keys(after[event])), concerns)
			for o := range origins {
				// A column that is still personal, and from the same event, has nothing new to hide.
				if concerns(o) && !after[event][o] && (!now.Personal || !stillFeeds) {
					now.Leftover = true
				}
			}
		}
		now.Personal = now.Personal || now.Leftover
	}
}

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }

func alterFindings(previous, next *Layout) []finding.Finding {
	findings := append(reversedTies(previous, next), stateLostByRenames(previous, next)...)
	if previous.SumsCover != 0 && next.SumsCover != 0 && previous.SumsCover.Outlasts(next.SumsCover) {
		findings = append(findings, ruleHistoryLost.At("table",
			fmt.Sprintf("The sums of table %s are computed from registers that would keep events for %s, not %s, so older ones stop counting.", next.Table, next.SumsCover, previous.SumsCover),
			"Keep the register's retention, unless the sums should forget too."))
	}
	before, after := previous.origins(), next.origins()
	for _, event := range slices.Sorted(maps.Keys(before)) {
		if fields := missingFrom(after[event], before[event], next); len(fields) > 0 {
			findings = append(findings, ruleFeedChanged.At("feeds."+event,
				fmt.Sprintf("Event %s no longer sets %s as it did, but rows of table %s keep what it has set so far.", event, strings.Join(fields, ", "), next.Table),
				"Nothing, if the values mean the same. Otherwise accept that old and new rows differ in meaning, or feed a new field."))
		}
	}
	replays := next.ServerWrites() || !next.streams() || !next.continuesSums(previous)
	if replays && next.Engine != ontology.FirstRow {
		return findings
	}
	for _, in := range next.Inputs {
		if fields := missingFrom(before[in.Event], after[in.Event], next); len(fields) > 0 && before[in.Event] != nil {
			findings = append(findings, ruleNotBackfilled.At("feeds."+in.Event,
				fmt.Sprintf("The %s events that table %s has already merged do not reach %s.", in.Event, next.Table, strings.Join(fields, ", ")),
				"Nothing, unless existing rows need the value. Only a rebuild gives it to them."))
		}
	}
	return findings
}

// resumes reports whether a new job goes on where the last stopped. Any other reads its topics from the start, which does no harm.
func (l *Layout) resumes() bool { return l.streams() && l.hasSums() }

// recounts reports whether the job would start without the state of the earlier one, and so add a register to the sums a second time.
func (l *Layout) recounts(earlier *Layout) bool {
	return l.streams() && l.continuesSums(earlier) && l.backfills() && !slices.Equal(l.operators(), earlier.operators())
}

// continuesSums reports whether the table has a sum that holds what it counted under an earlier layout.
func (l *Layout) continuesSums(earlier *Layout) bool {
	return slices.ContainsFunc(earlier.sums(), func(c Column) bool { return l.successor(c) != nil })
}

// limits states where a table falls short of the promise that arrival order and repeats do not matter.
func limits(l *Layout) []finding.Finding {
	if l.Engine == ontology.FirstRow {
		return []finding.Finding{ruleFirstRow.At("table",
			fmt.Sprintf("Table %s has the engine first-row, which keeps the first event to arrive. If events for one key disagree, that may not be the oldest.", l.Table),
			"If they can disagree, set `engine: partial-update`.")}
	}
	if !l.hasSums() || l.NoJob != "" {
		return nil
	}
	if l.ServerWrites() {
		return []finding.Finding{ruleSumWindow.At("table",
			fmt.Sprintf("The sums of table %s count a repeated event once, if the repeat comes within the server's --dedup-window. A later one is counted again.", l.Table),
			"Nothing, unless producers send old events again. Then ask for a longer --dedup-window.")}
	}
	if l.recomputes() {
		if l.SumsCover <= 0 {
			return nil
		}
		return []finding.Finding{ruleSumsCover.At("table",
			fmt.Sprintf("The sums of table %s are computed from registers that keep events for %s, so older ones stop counting.", l.Table, l.SumsCover),
			"If they must count for ever, give those registers `retention: forever`.")}
	}
	return []finding.Finding{ruleSumState.At("table",
		fmt.Sprintf("The sums of table %s drop a repeated event through the job's state. If that is lost they may be wrong, and the table must be rebuilt.", l.Table),
		"Start the job from its last checkpoint or savepoint, except where a step of a migration says to start it without one.")}
}
