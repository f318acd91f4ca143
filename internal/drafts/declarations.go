package drafts

import (
	"errors"
	"slices"
	"strings"

	"countersign/internal/avroidl"
)

// readDeclarations drafts the events of IDL and protocol files.
func (r *run) readDeclarations(names []string) {
	files, failures := map[string]*avroidl.File{}, map[string]error{}
	imported := map[string]bool{}
	for _, name := range names {
		syntax := avroidl.Protocol
		if extensionOf(name) == ".avdl" {
			syntax = avroidl.IDL
		}
		if files[name], failures[name] = avroidl.Read(name, syntax, r.ImportPaths...); failures[name] == nil {
			for _, path := range files[name].Imports {
				imported[path] = true
			}
		}
	}
	var eventless []string
	chosen := map[string]bool{}
	for _, name := range names {
		switch err := failures[name]; {
		case err != nil && imported[name]:
			// It uses types that only the file which imports it brings in.
			eventless = append(eventless, name)
		case errors.Is(err, avroidl.ErrImportMissing):
			r.fault("%w; correct the path, or name its folder with --import-path", err)
		case err != nil:
			r.fault("%w", err)
		default:
			events := r.eventsOf(name, files[name])
			if len(events) == 0 {
				eventless = append(eventless, name)
			}
			for _, event := range events {
				schema, err := event.Schema()
				if err != nil {
					r.fault("%w", err)
					break
				}
				chosen[schema.Name], chosen[schema.ShortName()] = true, true
				r.drafts = append(r.drafts, &draft{source: name, schema: schema, extracted: true, shared: len(events) > 1})
			}
		}
	}
	if len(eventless) > 0 {
		r.note("Passed over, since they declare no event of their own: %s.", some(eventless))
	}
	if len(r.faults) > 0 {
		return
	}
	for _, name := range r.Types {
		if !chosen[name] {
			r.fault("--type names %s, which no IDL or protocol file here declares", name)
		}
	}
}

// eventsOf picks the types that --type names, or the file's main schema, or else its outermost records.
func (r *run) eventsOf(name string, file *avroidl.File) []*avroidl.Type {
	if len(r.Types) > 0 {
		return slices.DeleteFunc(slices.Clone(file.Types), func(t *avroidl.Type) bool {
			return !slices.Contains(r.Types, t.Name) && !slices.Contains(r.Types, t.Name[strings.LastIndexByte(t.Name, '.')+1:])
		})
	}
	if file.Main != nil {
		return []*avroidl.Type{file.Main}
	}
	// A file that declares nothing gathers the types that it imports.
	gathers := !slices.ContainsFunc(file.Types, func(t *avroidl.Type) bool { return !t.Imported })
	records := slices.DeleteFunc(slices.Clone(file.Types), func(t *avroidl.Type) bool { return t.Kind != "record" || t.Imported && !gathers })
	events, parts := outermost(records)
	if len(parts) > 0 {
		r.note("In %s, these records are parts of others and get no event unless --type names them: %s.", name, some(parts))
	}
	return events
}

// outermost finds the records that no other of them contains. Of records that contain each other, the first counts.
func outermost(records []*avroidl.Type) (events []*avroidl.Type, parts []string) {
	// A record is contained once a walk from another reaches it. Each type is walked only once.
	walked, contained := map[*avroidl.Type]bool{}, map[*avroidl.Type]bool{}
	for _, start := range records {
		for next := []*avroidl.Type{start}; len(next) > 0; next = next[1:] {
			if walked[next[0]] {
				continue
			}
			walked[next[0]] = true
			for _, used := range next[0].Uses() {
				contained[used] = contained[used] || used != start
				next = append(next, used)
			}
		}
	}
	for _, record := range records {
		if contained[record] {
			parts = append(parts, record.Name)
		} else {
			events = append(events, record)
		}
	}
	return events, parts
}
