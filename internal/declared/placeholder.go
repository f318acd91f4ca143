package declared

import (
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// neverLarge are the names of text that a database does not store apart from its row.
var neverLarge = []string{"io.debezium.data.Uuid", "io.debezium.data.Enum"}

// MayBePlaceholder reports whether Debezium can send Placeholder at a path, whose type is s.
func (e *Event) MayBePlaceholder(path string, s *avro.Schema) bool {
	inRow := strings.HasPrefix(path, document.After+".") || strings.HasPrefix(path, document.Before+".")
	return e.Document.Envelope == document.Debezium && inRow && (s.Kind == avro.String || s.Kind == avro.Bytes) &&
		s.Logical == "" && ConnectType(s).Kind == "" && !slices.Contains(neverLarge, ConnectName(s))
}

// IsPlaceholder reports whether a decoded string or bytes is Placeholder.
func IsPlaceholder(decoded any) bool {
	data, isBytes := decoded.([]byte)
	return decoded == any(Placeholder) || isBytes && string(data) == Placeholder
}
