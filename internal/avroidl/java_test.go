//go:build engines

package avroidl

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/enginetest"
)

var (
	examples  = flag.String("examples", "", "compare the .avdl and .avpr files in this folder, in place of the test's own")
	classPath = flag.String("imports", "", "more folders in which both parsers look for imports, as a class path")
)

func TestFilesCompileAsInAvroJava(t *testing.T) {
	folder := *examples
	if folder == "" {
		folder = writeCases(t)
	}
	var files []string
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".avdl") || strings.HasSuffix(path, ".avpr") {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	imports := filepath.SplitList(*classPath)
	jars := append([]string{enginetest.Classpath(t, "org.apache.avro:avro-idl:1.12.1")}, imports...)
	output := enginetest.RunJava(t, strings.Join(jars, string(os.PathListSeparator)), "testdata/IdlReference.java", files...)
	var answers map[string]struct {
		Schemas map[string]string
		Refused string
	}
	if err := json.Unmarshal([]byte(output), &answers); err != nil || len(files) == 0 || len(answers) != len(files) {
		t.Fatalf("%d answers for %d files: %v", len(answers), len(files), err)
	}
	schemas, refused := 0, 0
	for _, file := range files {
		java := answers[file]
		ours, err := compileAll(file, imports...)
		switch {
		case err != nil && java.Refused != "":
			refused++
		case err != nil || java.Refused != "":
			t.Errorf("%s: our error is %v, and Java's is %q", file, err, java.Refused)
		case !slices.Equal(slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(java.Schemas))):
			t.Errorf("%s: we have the types %q, and Java has %q", file, slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(java.Schemas)))
		default:
			for name, text := range java.Schemas {
				schemas++
				if theirs, err := avro.Parse(text); err != nil || theirs.Identity() != ours[name].Identity() {
					t.Errorf("%s: %s differs (%v)\nours %s\nJava %s", file, name, err, ours[name].Inlined(), text)
				}
			}
		}
	}
	t.Logf("compared %d files with %d schemas; both parsers refuse %d files", len(files), schemas, refused)
}

// writeCases puts the valid cases, the faulty ones and many doc comments into one folder.
func writeCases(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/valid")); err != nil {
		t.Fatal(err)
	}
	for name, fault := range faults {
		write(t, filepath.Join(folder, strings.ReplaceAll(name, " ", "-")+".avdl"), fault.text)
	}
	write(t, filepath.Join(folder, "docs.avdl"), everyShortDoc())
	return folder
}

// everyShortDoc is a record with a field for each comment of up to five pieces.
func everyShortDoc() string {
	comments, last := []string{}, []string{""}
	for range 5 {
		var longer []string
		for _, start := range last {
			for _, piece := range []string{"a", " ", "\t", "*", "\n", "\n  ", "\n * "} {
				longer = append(longer, start+piece)
			}
		}
		comments, last = append(comments, longer...), longer
	}
	var text strings.Builder
	for i, comment := range comments {
		fmt.Fprintf(&text, "/**%s*/ int f%d;\n", comment, i)
	}
	return "record Docs {\n" + text.String() + "}"
}
