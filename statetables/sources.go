package statetables

import (
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/mergerule"
)

// Source is a path of an event whose values reach a column.
type Source struct {
	Event string
	// Path is written as in an event's `personal`. It is empty if the event only sets a constant.
	Path string
	// Decides says that the path is a feed's condition. The column then tells of its value without holding it.
	Decides bool
}

// Sources lists what one of the layout's columns is filled from.
func (l *Layout) Sources(c Column) []Source {
	var sources []Source
	for _, in := range l.Inputs {
		for _, feed := range in.Feeds {
			for _, source := range feed.sources(in, c, l.column(c.Of)) {
				if !slices.Contains(sources, source) {
					sources = append(sources, source)
				}
			}
		}
	}
	return sources
}

// clears reports whether the feed is a delete that empties a column, and so leaves its own age there.
func (f Feed) clears(c Column) bool {
	return f.Deletes && c.Rule.Traits().Order == mergerule.NewestWins
}

// sources also takes the column whose age c gives, which is nil if there is none.
func (f Feed) sources(in Input, c Column, of *Column) []Source {
	if c.givesAge() {
		if _, sets := f.Set[c.Of]; sets || of == nil || f.clears(*of) {
			return in.ageSources(c.Role)
		}
		return nil
	}
	if !f.reaches(c) {
		return nil
	}
	sources := []Source{{Event: in.Event, Path: f.sourcePath(c.Name)}}
	if tested, _ := f.condition(); tested != "" && c.Role != RoleKey {
		sources = append(sources, Source{Event: in.Event, Path: tested, Decides: true})
	}
	return sources
}

// sourcePath is the path of the event that the feed sets a field from. It is empty for a constant, and if the feed does not set the field.
func (f Feed) sourcePath(field string) string {
	if strings.HasPrefix(f.Set[field], "constant ") {
		return ""
	}
	return f.fromEvent(strings.TrimPrefix(f.Set[field], "negated "))
}

// condition splits the feed's condition into the path that it tests and the values. Both are empty if there is none.
func (f Feed) condition() (path, values string) {
	path, values, _ = strings.Cut(f.When, " in (")
	return f.fromEvent(path), values
}

// listed takes a recorded id or time apart.
func listed(paths string) []string { return strings.Split(strings.Trim(paths, "[]"), ", ") }

// fromEvent spells out a path that starts at an element of the feed's array.
func (f Feed) fromEvent(path string) string {
	if rest, inElement := strings.CutPrefix(path, document.Each); inElement {
		return strings.TrimSuffix(f.Each, "[]") + "[]" + rest
	}
	return path
}

// ageSources lists the paths whose value a hidden column holds. An id that is a list counts for none, since it is stored without its personal parts.
func (in Input) ageSources(role Role) []Source {
	var paths []string
	switch {
	case role == RoleID && !strings.HasPrefix(in.ID, "["):
		paths = []string{in.ID}
	case role == RoleTime || role == RoleNegatedTime:
		paths = listed(in.Time)
	}
	sources := []Source{{Event: in.Event}}
	for _, path := range paths {
		if path != "" && !strings.HasPrefix(path, "$") {
			sources = append(sources, Source{Event: in.Event, Path: path})
		}
	}
	return sources
}
