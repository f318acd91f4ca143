package document

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"countersign/internal/avro"
)

// A schema's text reaches the catalog through this package's scanner or through avro's, by route.
func TestSchemaTextHasOneReading(t *testing.T) {
	tokens := strings.Fields(`{ "type" : "record" , "name" : "R" , "doc" : "d DOC " , "fields" : [ { "name" : "a" , "type" : "int" } , { "name" : "b" , "type" : "int" , "name" : "c" } ] }`)
	noise := []string{"// note", "//", "\r", "\n", "\r\n", "/*", "*/", "/**/", "/", `"`, "\t", "\u2028", "\ufeff", `\ud800`, `\udc00`, `\\`, ","}
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		noisy := append([]string{}, tokens...)
		for range 1 + random.IntN(2) {
			at := 1 + random.IntN(len(noisy)-1)
			noisy[at] += noise[random.IntN(len(noise))] + noise[random.IntN(len(noise))]
		}
		text := strings.Join(noisy, " ")
		direct, err := avro.Parse(text)
		var throughDocument *avro.Schema
		if tree, bad := parseSchemaText([]byte(text)); bad == nil {
			throughDocument, _ = avro.Parse(string(tree.json())) // It stays nil if the schema is refused.
		}
		switch {
		case (err == nil) != (throughDocument != nil):
			t.Fatalf("%q is accepted on one route only (%v)", text, err)
		case err != nil:
		case direct.Identity() != throughDocument.Identity():
			t.Fatalf("%q reads as %s and as %s", text, direct.Text(), throughDocument.Text())
		default:
			accepted++
		}
	}
	if accepted < 500 {
		t.Errorf("only %d texts were valid", accepted)
	}
}

func TestDamagedWideTextDoesNotBecomeValid(t *testing.T) {
	utf16Of := func(order binary.AppendByteOrder, units ...uint16) (saved []byte) {
		for _, unit := range units {
			saved = order.AppendUint16(saved, unit)
		}
		return saved
	}
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, damaged := range [][]byte{
			utf16Of(order, 0xfeff, 'x', 0xd800, '"'), utf16Of(order, 'x', 0xdc00), append(utf16Of(order, 'x'), 'y'),
			order.AppendUint32(order.AppendUint32(nil, 0xfeff), 0xd800),
		} {
			if plain := PlainText(damaged); utf8.Valid(plain) {
				t.Errorf("% x became %q", damaged, plain)
			}
		}
		for _, whole := range [][]byte{utf16Of(order, 0xfeff, 'x', 0xfffd, 0xd83d, 0xde00), utf16Of(order, 'x', 0xfffd, 0xd83d, 0xde00)} {
			if plain := string(PlainText(whole)); plain != "x\ufffd😀" {
				t.Errorf("% x became %q", whole, plain)
			}
		}
	}
}
