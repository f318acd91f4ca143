package avro

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// ToJSON writes a value as the plain JSON that FromJSON reads: fields in their
// order, unions unwrapped unless that is ambiguous, times in RFC 3339, decimals as strings, bytes in base64.
func ToJSON(s *Schema, v any) (json.RawMessage, error) {
	var p plainPrinter
	if err := p.value(s, v, 0); err != nil {
		return nil, err
	}
	return p.out, nil
}

type plainPrinter struct{ out []byte }

func (p *plainPrinter) text(text string) {
	p.out = appendQuoted(p.out, strings.ToValidUTF8(text, "\ufffd"))
}

func (p *plainPrinter) value(s *Schema, v any, depth int) *Error {
	if err := s.admit(v, depth); err != nil {
		return err
	}
	switch v := v.(type) {
	case nil:
		p.out = append(p.out, "null"...)
	case bool:
		p.out = strconv.AppendBool(p.out, v)
	case int32:
		p.whole(s, int64(v))
	case int64:
		p.whole(s, v)
	case float32:
		p.out = appendFloat(p.out, float64(v), floatDigits(v))
	case float64:
		p.out = appendFloat(p.out, v, 64)
	case string:
		p.text(v)
	case []byte:
		return p.binary(s, v)
	case Branch:
		return p.branch(s, v, depth)
	case []any:
		p.out = append(p.out, '[')
		for _, item := range v {
			p.out = separate(p.out)
			if err := p.value(s.Element, item, depth+1); err != nil {
				return err.under(itemsStep)
			}
		}
		p.out = append(p.out, ']')
	case map[string]any:
		return p.object(s, v, depth)
	}
	return nil
}

// branch names a union's branch if the value by itself would fit another too.
func (p *plainPrinter) branch(s *Schema, v Branch, depth int) *Error {
	mark, branch := len(p.out), s.Branches[v.Index]
	if err := p.value(branch, v.Value, depth); err != nil {
		return err
	}
	if !branch.Named() || onlyOne(s.Branches, func(other *Schema) bool { return other.Kind == branch.Kind }) >= 0 {
		return nil
	}
	bare := string(p.out[mark:])
	reader := plainEncoder{quiet: true}
	if err := withJSON(bare, func(v jsonValue) *Error { return reader.plain(s, v, depth) }); err != nil && err.ambiguous {
		p.out = append(appendKey(append(p.out[:mark], '{'), s.BranchName(branch)), bare+"}"...)
	}
	return nil
}

// floatDigits chooses the precision at which to print a float. The shortest
// spelling of a large one ends in zeros that the value does not have.
func floatDigits(f float32) int {
	const exactBelow = 1 << 24
	if f > exactBelow && f < 1e21 || f < -exactBelow && f > -1e21 {
		return 64
	}
	return 32
}

func (p *plainPrinter) whole(s *Schema, n int64) {
	if s.Logical.Unit() != 0 {
		if text, ok := timeText(s.Logical, n); ok {
			p.text(text)
			return
		}
	}
	p.out = strconv.AppendInt(p.out, n, 10)
}

func (p *plainPrinter) binary(s *Schema, b []byte) *Error {
	switch s.Logical {
	case Decimal, BigDecimal:
		text, err := decimalText(s, b)
		p.text(text)
		return err
	case UUID:
		p.text(uuid.UUID(b).String())
	default:
		p.text(base64.StdEncoding.EncodeToString(b))
	}
	return nil
}

func (p *plainPrinter) object(s *Schema, members map[string]any, depth int) *Error {
	p.out = append(p.out, '{')
	for _, f := range s.Fields {
		p.out = appendKey(p.out, f.Name)
		if err := p.value(f.Type, members[f.Name], depth+1); err != nil {
			return err.under(f.Name)
		}
	}
	if s.Kind == Map {
		for _, key := range slices.Sorted(maps.Keys(members)) {
			p.out = appendKey(p.out, key)
			if err := p.value(s.Element, members[key], depth+1); err != nil {
				return err.under(valuesStep)
			}
		}
	}
	p.out = append(p.out, '}')
	return nil
}
