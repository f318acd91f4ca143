package checkout

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/registry"
)

// Layouts are a server's approved layouts, by name.
type Layouts struct {
	Server    string                     `json:"server"`
	Tables    map[string]json.RawMessage `json:"tables"`
	Registers map[string]json.RawMessage `json:"registers"`
}

// FindLayouts returns the layouts that were pulled with these files, or nil. The
// server may be "". It must be the one that they came from if there are several.
func FindLayouts(files *document.Files, server string) (*Layouts, error) {
	for _, folder := range foldersOf(files) {
		root, found := rootOf(folder, func(name string) bool { return strings.HasSuffix(name, layoutsSuffix) })
		if len(found) == 0 {
			continue
		}
		chosen := slices.Index(found, stateFile(server, layoutsSuffix))
		if server == "" && len(found) == 1 {
			chosen = 0
		}
		if chosen < 0 {
			return nil, fmt.Errorf("%s has the layouts %s; set COUNTERSIGN_URL to the server whose tables are meant, or pass --fresh", root, strings.Join(found, " and "))
		}
		layouts := new(Layouts)
		return layouts, readState(filepath.Join(root, found[chosen]), layouts)
	}
	return nil, nil
}

// Catalog has no documents, but a plan against it continues the layouts. It may be called on nil.
func (l *Layouts) Catalog() (*registry.Catalog, error) {
	var delta registry.Delta
	if l != nil {
		for kind, layouts := range map[document.Kind]map[string]json.RawMessage{document.KindObject: l.Tables, document.KindRegister: l.Registers} {
			for name, layout := range layouts {
				delta.Layouts = append(delta.Layouts, registry.LayoutRow{Kind: kind, Name: name, JSON: string(layout)})
			}
		}
	}
	return new(registry.Catalog).Apply(delta)
}
