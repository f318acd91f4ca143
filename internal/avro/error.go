package avro

import (
	"errors"
	"fmt"
	"strings"

	"countersign/internal/textcut"

	"github.com/agnivade/levenshtein"
)

// maxErrors is how many faults of one schema or value are reported together.
const maxErrors = 50

// Error is a fault in a schema, in a path or in a value.
type Error struct {
	// Path is the dotted path of the field. It is empty for the whole.
	Path    string
	Message string
	// Fix is a sentence. It may be empty for a value.
	Fix string
	// Line counts from 1 in a schema's text. It is 0 where there is no text.
	Line int

	others []*Error
	// ambiguous says that a value was refused because it fits in two ways, and not in none.
	ambiguous bool
}

func (e *Error) Error() string {
	text := e.Message
	if e.Path != "" {
		text = e.Path + ": " + text
	}
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, text)
	}
	if e.Fix != "" {
		text += ". " + e.Fix
	}
	return text
}

// Errors lists every fault behind an error of this package, the error itself first.
func Errors(err error) []*Error {
	if err == nil {
		return nil
	}
	first, ok := errors.AsType[*Error](err)
	if !ok {
		return []*Error{{Message: err.Error()}}
	}
	return append([]*Error{first}, first.others...)
}

func errorf(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// under puts a field's name, "[]" or "{}" before the error's path.
func (e *Error) under(step string) *Error {
	const longest = 4096 // Of a longer path, only the inner end is kept.
	if len(e.Path) < longest {
		e.Path = JoinPath(step, e.Path)
	} else if !strings.HasPrefix(e.Path, "…") {
		e.Path = "…" + e.Path
	}
	for i, other := range e.others {
		e.others[i] = other.under(step)
	}
	return e
}

// and adds the faults of next to e, which may be nil.
func (e *Error) and(next *Error) *Error {
	if e == nil {
		return next
	}
	e.others = append(append(e.others, next), next.others...)
	e.others, next.others = e.others[:min(len(e.others), maxErrors-1)], nil
	return e
}

// orNil keeps a nil *Error from becoming an error that is not nil.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}

// excerpt shortens users' text for a message.
func excerpt(text string) string { return textcut.Bytes(text, 80) }

// suggest asks about the candidate that name most likely misspells, or else says otherwise.
func suggest(name string, candidates []string, otherwise string) string {
	const longest, most = 100, 5000 // Each distance costs the product of the lengths.
	if len(name) > longest || len(candidates) > most {
		return otherwise
	}
	best, least := "", len(name)/3+2
	for _, candidate := range candidates {
		if len(candidate) > longest {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least || distance == least && candidate < best {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return otherwise
	}
	return fmt.Sprintf("Did you mean %q?", best)
}
