package statetables

import (
	"slices"
	"strings"

	"countersign/internal/document"
)

// Source is a path of an event whose values reach a column.
type Source struct {
	Event string
	// Path is written as in an event's `personal`. It is empty if the event only sets a constant.
	Path string
	// Decides says that the path is a feed's condition. The column then tells of its value without holding it.
	Decides bool
}

// Sources lists what the layout's job fills one of its columns from.
func (l *Layout) Sources(c Column) []Source {
	var sources []Source
	for _, in := range l.Inputs {
		for _, feed := range in.Feeds {
			for _, source := range feed.sources(in, c) {
				if !slices.Contains(sources, source) {
					sources = append(sources, source)
				}
			}
		}
	}
	return sources
}

func (f Feed) sources(in Input, c Column) []Source {
	if c.Hidden() {
		if _, sets := f.Set[c.Of]; sets || c.Of == "" {
			return []Source{{Event: in.Event, Path: in.agePath(c.Role)}}
		}
		return nil
	}
	recorded, sets := f.Set[c.Name]
	if !sets {
		return nil
	}
	sources := []Source{{Event: in.Event}}
	if !strings.HasPrefix(recorded, "constant ") {
		sources[0].Path = f.fromEvent(strings.TrimPrefix(recorded, "negated "))
	}
	if condition, _, found := strings.Cut(f.When, " in ("); found && c.Role != RoleKey {
		sources = append(sources, Source{Event: in.Event, Path: f.fromEvent(condition), Decides: true})
	}
	return sources
}

// fromEvent spells out a path that starts at an element of the feed's array.
func (f Feed) fromEvent(path string) string {
	if rest, inElement := strings.CutPrefix(path, document.Each); inElement {
		return strings.TrimSuffix(f.Each, "[]") + "[]" + rest
	}
	return path
}

// agePath is the path whose value a hidden column holds. It is empty if the value is derived, as from a list of paths.
func (in Input) agePath(role Role) string {
	path := map[Role]string{roleID: in.ID, roleTime: in.Time, roleNegatedTime: in.Time}[role]
	if strings.HasPrefix(path, "$") || strings.HasPrefix(path, "[") {
		return ""
	}
	return path
}
