package countersign_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"countersign/internal/finding"
	"countersign/internal/server/servertest"
	"countersign/internal/servercli"
)

// surface is a set of lines, one for each name that a user's program may rely on.
type surface map[string]bool

func (s surface) add(words ...string) { s[strings.Join(words, " ")] = true }

// TestThePublicSurfaceOnlyGrows never takes a line out of the record, even with -update.
func TestThePublicSurfaceOnlyGrows(t *testing.T) {
	const record = "testdata/surface.txt"
	now := surface{}
	now.addAPI(t)
	now.addCommand(t)
	now.addTools(t)
	now.addGoNames(t)
	now.addKeys("document", decoded(t, readFile(t, "internal/document/document.schema.json")))
	for _, rule := range finding.Rules() {
		now.add("rule", rule.ID)
	}
	added := maps.Clone(now)
	for line := range strings.Lines(string(readFile(t, record))) {
		line = strings.TrimSpace(line)
		if delete(added, line); !now[line] {
			t.Errorf("this was promised, and is gone: %s", line)
		}
	}
	switch {
	case len(added) == 0 || t.Failed():
	case *update:
		if err := os.WriteFile(record, []byte(strings.Join(slices.Sorted(maps.Keys(now)), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("these are new; to promise them, run go test . -update:\n%s", strings.Join(slices.Sorted(maps.Keys(added)), "\n"))
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func decoded(t *testing.T, text []byte) (object map[string]any) {
	t.Helper()
	if err := json.Unmarshal(text, &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// addKeys finds the properties, the parameters and the listed values in a JSON Schema or an operation.
func (s surface) addKeys(place string, node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			s.addKeys(place, item)
		}
	case map[string]any:
		if name, _ := node["name"].(string); node["in"] != nil {
			place += " parameter " + name
			s.add(place)
		}
		values, _ := node["enum"].([]any)
		for _, value := range values {
			text, _ := json.Marshal(value)
			s.add(place, "=", string(text))
		}
		for keyword, inner := range node {
			named, _ := inner.(map[string]any)
			if !slices.Contains([]string{"properties", "$defs", "definitions", "schemas"}, keyword) {
				s.addKeys(place, inner)
				continue
			}
			for name, schema := range named {
				s.add(place, name)
				s.addKeys(place+" "+name, schema)
			}
		}
	}
}

func (s surface) addAPI(t *testing.T) {
	description := servertest.Description(t)
	asJSON := func(value any) map[string]any {
		text, _ := json.Marshal(value)
		return decoded(t, text)
	}
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			s.add("route", method, path)
			s.addKeys("route "+method+" "+path, asJSON(operation))
		}
	}
	s.addKeys("api", asJSON(description.Components))
}

// flagInHelp finds the flags in a command's help. Completion would not do, since it offers only the required flags while one is missing.
var flagInHelp = regexp.MustCompile(`(?m)^  (?:-\w, |    )(--[\w-]+)`)

func (s surface) addCommand(t *testing.T, words ...string) {
	ask := func(arguments ...[]string) string {
		var out bytes.Buffer
		servercli.Run(t.Context(), slices.Concat(arguments...), nil, &out, new(bytes.Buffer))
		return out.String()
	}
	command := strings.Join(append([]string{"command countersign"}, words...), " ")
	s.add(command)
	_, flags, _ := strings.Cut(ask(words, []string{"--help"}), "\nFlags:")
	for _, flag := range flagInHelp.FindAllStringSubmatch(flags, -1) {
		if flag[1] != "--help" {
			s.add(command, flag[1])
		}
	}
	// A subcommand is offered with its description, and an argument without one.
	for line := range strings.Lines(ask([]string{"__complete"}, words, []string{""})) {
		if name, _, described := strings.Cut(line, "\t"); described && name[0] != '-' && name != "help" {
			s.addCommand(t, append(slices.Clone(words), name)...)
		}
	}
}

func (s surface) addTools(t *testing.T) {
	admin := servertest.Demo(t).As("admin")
	var tools []map[string]any
	if err := json.Unmarshal([]byte(admin.Post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).Want(http.StatusOK).At("result.tools")), &tools); err != nil {
		t.Fatal(err)
	}
	for _, tool := range tools {
		name, _ := tool["name"].(string)
		s.add("tool", name)
		s.addKeys("tool "+name, tool["inputSchema"])
	}
}

func (s surface) addGoNames(t *testing.T) {
	files, _ := filepath.Glob("*/*.go")
	for _, name := range append(files, "openapi.go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		if !ast.FileExports(file) {
			continue
		}
		add := func(owner string, names ...*ast.Ident) {
			for _, id := range names {
				if id.IsExported() && (owner == "" || token.IsExported(owner)) {
					s.add("go", file.Name.Name+"."+strings.TrimPrefix(owner+"."+id.Name, "."))
				}
			}
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				add(receiverOf(node), node.Name)
			case *ast.ValueSpec:
				add("", node.Names...)
			case *ast.TypeSpec:
				add("", node.Name)
				ast.Inspect(node.Type, func(inner ast.Node) bool {
					field, isField := inner.(*ast.Field)
					if isField {
						add(node.Name.Name, field.Names...)
					}
					return !isField
				})
			default:
				return true
			}
			return false
		})
	}
}

func receiverOf(function *ast.FuncDecl) (name string) {
	if function.Recv != nil {
		ast.Inspect(function.Recv.List[0].Type, func(node ast.Node) bool {
			if id, ok := node.(*ast.Ident); ok && name == "" {
				name = id.Name
			}
			return name == ""
		})
	}
	return name
}
