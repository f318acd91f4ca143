package avroidl

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"countersign/internal/avro"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// compileAll gives a file's schemas by name, and its main schema under "".
func compileAll(path string, importPaths ...string) (map[string]*avro.Schema, error) {
	syntax := IDL
	if strings.HasSuffix(path, ".avpr") {
		syntax = Protocol
	}
	file, err := Read(path, syntax, importPaths...)
	if err != nil {
		return nil, err
	}
	types := file.Types
	if file.Main != nil {
		types = append(types, file.Main)
	}
	schemas := map[string]*avro.Schema{}
	for _, t := range types {
		if schemas[t.Name], err = t.Schema(); err != nil {
			return nil, err
		}
	}
	return schemas, nil
}

func TestAProtocolCompilesWithItsImports(t *testing.T) {
	schemas, err := compileAll("testdata/valid/orders.avdl")
	if err != nil {
		t.Fatal(err)
	}
	got := schemas["shop.orders.OrderPlaced"].Inlined()
	for _, want := range []string{
		`"doc":"An order was placed.\n\n  It is not yet paid."`,
		`"doc":"When the buyer pressed\nthe button."`,
		`{"name":"paid_at","type":["null",{"type":"long","logicalType":"timestamp-micros"}],"default":null}`,
		`{"name":"boxes","type":["int","null"],"doc":"Shared by both.","default":1},{"name":"pallets","type":["null","int"],"doc":"Its own.","default":null}`,
		`"default":"a\tb \"c\" é😀 A","order":"ignore","aliases":["remark"],"pii":true`,
		`{"name":"count","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":0}}`,
		`{"name":"big","type":"long","default":549755813887},{"name":"octal","type":"int","default":-15}`,
		`{"type":"enum","name":"State","symbols":["OPEN","SHUT","null"],"default":"OPEN"}`,
		`{"type":"fixed","name":"Digest","size":16}`,
		`{"type":"enum","name":"Currency","symbols":["EUR","NOK"]}`,
		`{"type":"record","name":"Point","namespace":"geo"`,
		`{"type":"enum","name":"Tag","namespace":"","symbols":["NEW"]}`,
		`{"name":"replaces","type":["null","OrderPlaced"],"default":null}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}

func TestTheSchemaSyntaxNamesItsMainSchema(t *testing.T) {
	file, err := Read("testdata/valid/jobs.avdl", IDL)
	if err != nil {
		t.Fatal(err)
	}
	var own []string
	for _, declared := range file.Types {
		if !declared.Imported {
			own = append(own, declared.Name)
		}
	}
	main, err := file.Main.Schema()
	if err != nil || main.String() != "record Paused or record Resumed" || !slices.Equal(own, []string{"jobs.Paused", "jobs.Resumed"}) || len(file.Imports) != 2 {
		t.Errorf("got %v, the types %q, the imports %q, %v", main, own, file.Imports, err)
	}
}

// faults are texts that Avro Java refuses too.
var faults = map[string]struct{ text, want string }{
	"no semicolon":     {"record R {\n int a\n int b; }", `:3: expected "," or ";", and found "int"`},
	"no field name":    {"record R { int; }", `:1: expected a name`},
	"cut short":        {"protocol P {\nrecord R {", `:2: expected "}", and found the end of the file`},
	"after the end":    {"protocol P {}\nrecord R {}", `:2: expected the end of the file`},
	"open comment":     {"record R {\n/* and", ":2: a comment does not end"},
	"open string":      {"record R { string a = \"x;\n}", ":1: a string does not end"},
	"bad escape":       {`record R { string a = "\d"; }`, `:1: \d is not an escape`},
	"stray character":  {"record R {\n# note\n}", `:2: the character '#'`},
	"huge number":      {"record R { long a = 99999999999999999999; }", ":1: 99999999999999999999 is not a whole number"},
	"unknown type":     {"protocol n.P { record R {\n\n Absent a; } }", ":3: the type n.Absent is not defined"},
	"missing import":   {"\nimport idl \"absent.avdl\";", `:2: the imported file was not found: "absent.avdl"`},
	"wrong default":    {"record R { int a;\n\n int b = \"x\"; }", ":3: b: "},
	"repeated field":   {"record R { int a;\n long a; }", ":2: a: the record has two fields"},
	"defined twice":    {"record R { int a; }\nrecord R { long a; }", ":2: R is already defined in another way at "},
	"annotated name":   {"enum E {A}\nrecord R { @x(1) E e; }", ":2: a union or the name of a type cannot be annotated"},
	"reserved key":     {`record R { int @type("long") a; }`, ":1: @type cannot stand here"},
	"contradiction":    {`record R { @logicalType("timestamp-micros") timestamp_ms a; }`, ":1: @logicalType contradicts"},
	"optional array":   {"record R { array<int>? a; }", ":1: an array or a map cannot take a question mark"},
	"bare enum symbol": {"enum E {A}\nrecord R { E e = A; }", ":2: expected a JSON value"},
	"bad decimal":      {"record R {\n decimal(2, 5) d; }", ":2: decimal takes"},
}

func TestAFaultNamesItsFileAndLine(t *testing.T) {
	folder := t.TempDir()
	importer := write(t, filepath.Join(folder, "main.avdl"), `import idl "faulty.avdl";`)
	for name, fault := range faults {
		path := write(t, filepath.Join(folder, "faulty.avdl"), fault.text)
		if _, err := compileAll(importer); err == nil || !strings.Contains(err.Error(), path+fault.want) {
			t.Errorf("%s: got %v, want %s", name, err, fault.want)
		}
	}
}

func TestLimits(t *testing.T) {
	folder := t.TempDir()
	var chain strings.Builder
	for i := range 2 * maxNesting {
		write(t, filepath.Join(folder, fmt.Sprint(i, ".avdl")), fmt.Sprintf(`import idl "%d.avdl";`, i+1))
		fmt.Fprintf(&chain, "record R%d { R%d next; }\n", i, i+1)
	}
	for text, want := range map[string]string{
		`import idl "0.avdl";`: "imports are nested more than 256 deep",
		`import idl ".";`:      "is not a file",
		chain.String() + fmt.Sprintf("record R%d {}", 2*maxNesting):                                      "nested more than 256 deep",
		"schema " + strings.Repeat("array<", 100_000):                                                    "nested more than 256 deep",
		"record R { int a = " + strings.Repeat("[", 100_000):                                             "nested more than 768 deep",
		strings.Repeat(" ", maxBytes+1):                                                                  "limit of 8 MiB",
		`record R { @a("` + strings.Repeat("x", 1<<16) + `") int a` + strings.Repeat(",a", 1<<10) + ";}": "goes past the limit of 4194304 bytes",
	} {
		if _, err := compileAll(write(t, filepath.Join(folder, "main.avdl"), text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnImportIsFoundOnTheImportPath(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "main.avdl"), `import idl "shared/money.avdl";`)
	if schemas, err := compileAll(path, "testdata", "testdata/valid"); err != nil || schemas["shop.money.Money"] == nil {
		t.Errorf("got %v, %v", schemas, err)
	}
}

func TestAFileAsWindowsSavesItGivesTheSameSchema(t *testing.T) {
	const clean = "/**\n * One é.\n * Two.\n */\nrecord R { int a; } // No line end follows."
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		schemas, err := compileAll(write(t, filepath.Join(t.TempDir(), "r.avdl"), text))
		if err != nil || schemas["R"].Doc != "One é.\nTwo." {
			t.Errorf("%q: got %v, %v", text, schemas, err)
		}
	}
}

func TestADamagedFileCompilesOrNamesAPlace(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/valid")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(r *rapid.T) {
		path := filepath.Join(folder, rapid.SampledFrom([]string{"orders.avdl", "shared/places.avpr", "shared/buyer.avsc"}).Draw(r, "file"))
		whole, err := os.ReadFile(path)
		if err != nil {
			r.Fatal(err)
		}
		defer write(t, path, string(whole))
		from := rapid.IntRange(0, len(whole)).Draw(r, "from")
		to := rapid.IntRange(from, min(from+20, len(whole))).Draw(r, "to")
		write(t, path, string(whole[:from])+rapid.StringMatching(`[{}\[\]"@,;?<a1]?`).Draw(r, "put")+string(whole[to:]))
		if _, err := compileAll(filepath.Join(folder, "orders.avdl")); err != nil && !strings.HasPrefix(err.Error(), folder) {
			r.Fatalf("the error names no file: %v", err)
		}
	})
}
