package compatibility

import (
	"encoding/json"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"
)

// generator writes schemas. Each choice depends only on the seed and on the place
// where it is made, so two generators of one seed agree except where one strays.
// Names come from small pools, so that they collide, and a few schemas are invalid.
type generator struct {
	seed    uint64
	strays  *rand.Rand
	rate    float64
	defined []string
}

// generatedPair gives a schema and a variation of it, in either order.
func generatedPair(seed uint64) (reader, writer string) {
	strays := rand.New(rand.NewPCG(seed, 1))
	base := generator{seed: seed, strays: strays}
	variant := generator{seed: seed, strays: strays, rate: []float64{0.02, 0.05, 0.12}[seed%3]}
	reader, writer = base.text(), variant.text()
	for reader == writer {
		writer = variant.text()
	}
	if seed%2 == 0 {
		return writer, reader
	}
	return reader, writer
}

type object = map[string]any

func (g *generator) text() string {
	g.defined = nil
	var schema any
	if g.choose("root", 8) == 0 {
		schema = g.typ("", 0, true)
	} else {
		schema = g.record("", 0)
	}
	text, _ := json.Marshal(schema)
	return string(text)
}

func (g *generator) choose(place string, n int) int {
	if g.strays.Float64() < g.rate {
		return g.strays.IntN(n)
	}
	h := fnv.New64a()
	h.Write([]byte(place))
	return rand.New(rand.NewPCG(g.seed, h.Sum64())).IntN(n)
}

func pick[T any](g *generator, place string, options ...T) T {
	return options[g.choose(place, len(options))]
}

func (g *generator) typ(at string, depth int, mayBeUnion bool) any {
	const scalars, all = 6, 14
	kinds := all
	if depth > 3 {
		kinds = scalars + 1
	}
	switch kind := g.choose(at+"kind", kinds) - scalars; {
	case kind == 0 && len(g.defined) > 0:
		return pick(g, at+"reference", g.defined...)
	case kind == 1:
		element := g.typ(at+"[]", depth+1, true)
		return pick(g, at+"collection", object{"type": "array", "items": element}, object{"type": "map", "values": element})
	case kind == 2:
		enum := g.named(at, "enum")
		enum["symbols"] = pick(g, at+"symbols", []string{"A"}, []string{"A", "B"}, []string{"C", "A", "B"})
		if g.choose(at+"fallback", 3) == 0 {
			enum["default"] = "A"
		}
		return enum
	case kind == 3 && g.choose(at+"fixed", 2) == 0:
		fixed := g.named(at, "fixed")
		fixed["size"] = pick(g, at+"size", 2, 2, 4)
		return fixed
	case kind == 4 || kind > 4 && !mayBeUnion:
		return g.record(at, depth)
	case kind > 4:
		return g.union(at, depth)
	}
	return g.scalar(at)
}

func (g *generator) scalar(at string) any {
	family := pick(g, at+"family",
		[]any{"int", "long", "float", "double"},
		[]any{"string", "bytes", object{"type": "string", "logicalType": "uuid"}, object{"type": "string", "tag": []int{1}}},
		[]any{"long", object{"type": "int", "logicalType": "date"}, object{"type": "long", "logicalType": "timestamp-millis"},
			object{"type": "long", "logicalType": "timestamp-micros"}},
		[]any{"boolean", "bytes", object{"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
			object{"type": "bytes", "logicalType": "decimal", "precision": 4}})
	return pick(g, at+"scalar", family...)
}

func (g *generator) union(at string, depth int) any {
	branches := []any{g.typ(at, depth+1, false)}
	for i := range pick(g, at+"branches", 0, 0, 1, 2) {
		if place := at + "|" + strconv.Itoa(i); g.choose(place+"named", 3) > 0 {
			branches = append(branches, g.record(place, depth+1))
		} else {
			branches = append(branches, g.typ(place, depth+1, false))
		}
	}
	switch g.choose(at+"null", 5) {
	case 0:
		return branches
	case 1:
		return append(branches, "null")
	}
	return append([]any{"null"}, branches...)
}

func (g *generator) named(at, kind string) object {
	names := []string{"P", "Q", "R", "S", "T", "U"}
	own, namespace := g.choose(at+"name", len(names)), pick(g, at+"namespace", "a", "a", "a", "b", "c.d", "")
	name := names[own]
	for slices.Contains(g.defined, qualified(namespace, name)) && g.choose(at+"clash", 40) > 0 {
		name += "x"
	}
	g.defined = append(g.defined, qualified(namespace, name))
	named := object{"type": kind, "name": name, "namespace": namespace}
	if g.choose(at+"aliased", 4) == 0 {
		named["aliases"] = []string{pick(g, at+"alias space", "", "", "a.", "b.", ".") + pick(g, at+"alias", names...), pick(g, at+"alias 2", names...)}
	}
	return named
}

func qualified(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

func (g *generator) record(at string, depth int) object {
	record := g.named(at, "record")
	fields := []any{}
	for i, name := range []string{"w", "x", "y", "z"} {
		place := at + "." + strconv.Itoa(i)
		if g.choose(place+"present", 2+depth) > 1 || g.choose(place+"kept", 4) == 0 {
			continue
		}
		field := object{"name": name + pick(g, place+"suffix", "", "", "2"), "type": g.typ(place, depth+1, true)}
		if g.choose(place+"aliased", 5) == 0 {
			field["aliases"] = []string{pick(g, place+"alias", "old", "x", "y2", name, name+"2")}
		}
		if g.choose(place+"default", 2) == 0 {
			if value := g.fallback(place, field["type"]); value != noDefault {
				field["default"] = value
			}
		}
		if g.choose(place+"doc", 6) == 0 {
			field["doc"], field["order"] = "é \"q\"\n", pick(g, place+"order", "ascending", "IGNORE")
		}
		fields = append(fields, field)
	}
	record["fields"] = fields
	return record
}

var noDefault any = struct{}{}

func (g *generator) fallback(at string, typ any) any {
	if g.choose(at+"wild", 40) == 0 {
		return pick[any](g, at+"any", nil, 1, 1.5, "A", "1", true, []any{}, object{}, []any{object{}}, object{"x": 1})
	}
	switch typ := typ.(type) {
	case []any:
		return g.fallback(at, typ[g.choose(at+"of branch", 4)/3*(len(typ)-1)])
	case object:
		return g.fallback(at, typ["type"])
	}
	switch typ {
	case "null":
		return nil
	case "boolean":
		return true
	case "int", "long", "float", "double":
		return g.choose(at+"number", 3)
	case "string", "bytes", "enum", "fixed":
		return pick(g, at+"text", "A", "A", "B", "ab")
	case "array":
		return []any{}
	case "map":
		return object{}
	}
	return noDefault
}
