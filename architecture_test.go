package countersign

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

// A layer is a set of packages, each with its subfolders, and what else in the module they may import.
// A path that ends in "/." stands for that package without its subfolders.
type layer struct {
	packages  []string
	mayImport []string
}

var (
	leaves = []string{"internal/document", "internal/finding", "internal/avro", "internal/jsontext", "internal/memory", "internal/declared", "internal/mergerule",
		"internal/bounded", "internal/buildinfo", "internal/charset", "internal/fieldpath", "internal/textcut", "internal/jsontree", "internal/conflict", "internal/additive",
		"internal/outline", "internal/protobuf", "internal/jsonschema"}
	derivers   = []string{"compatibility", "ontology", "statetables", "register", "internal/lineage", "internal/erasure", "internal/formats"}
	core       = slices.Concat(derivers, []string{"registry", "approvals", "internal/guards", "internal/observed"})
	vocabulary = slices.Concat(leaves, core, []string{"internal/auth", "internal/ledger", "internal/refusal", "internal/wire"})
	adapters   = []string{"internal/store", "internal/ledger", "internal/auth", "internal/registerstore", "internal/kafka", "internal/scan",
		"internal/row", "internal/datafile", "internal/avrofile", "internal/icebergfiles", "internal/postgres",
		"internal/notify", "internal/awskeys", "internal/filestore", "internal/paimonfiles", "internal/paimonrows", "migrations",
		"internal/attribution", "internal/feeding", "internal/paimonwriter", "internal/tablestore", "internal/rehearsal"}
	frontEnds = []string{"api", "web", "internal/confluent", "internal/mcp", "internal/metrics", "internal/paimoncatalog", "internal/icebergcatalog"}
	wiring    = "internal/service/."
	// allDomains are the packages under the service that a front end may call.
	allDomains = domains("audit", "documents", "erasures", "filling", "identity", "intake", "notifications", "proposals", "recoveries",
		"registers", "rehearsals", "replies", "rows", "signals", "subjects", "tables", "usage", "warehouses")

	layers = []layer{
		{[]string{".", "examples"}, nil},
		{leaves, leaves},
		{[]string{"internal/odcs"}, leaves},
		{derivers, slices.Concat(leaves, derivers)},
		{[]string{"registry"}, slices.Concat(leaves, derivers)},
		{[]string{"approvals", "internal/guards", "internal/observed"}, slices.Concat(leaves, core)},
		{[]string{"internal/importer"}, slices.Concat(leaves, core)},
		{[]string{"internal/checkout"}, slices.Concat(leaves, core, []string{"internal/edit"})},
		{[]string{"internal/avroidl"}, leaves},
		{[]string{"internal/drafts"}, slices.Concat(leaves, core, []string{"internal/avroidl", "internal/checkout"})},
		{[]string{"internal/edit"}, slices.Concat(leaves, core)},
		{[]string{"internal/refusal"}, leaves},
		{[]string{"internal/wire"}, vocabulary},
		{adapters, slices.Concat(vocabulary, adapters)},

		domain("kernel"),
		domain("audit", "kernel"),
		domain("documents", "kernel"),
		domain("registers", "kernel"),
		domain("replies", "kernel"),
		domain("review", "kernel").and("internal/edit"),
		domain("tables", "kernel"),
		domain("recoveries", "kernel", "review"),
		domain("identity", "kernel", "recoveries"),
		domain("filling", "kernel", "tables", "registers", "rows", "signals"),
		domain("intake", "kernel", "tables", "registers", "filling"),
		domain("rows", "kernel", "tables"),
		domain("signals", "kernel", "tables", "rows"),
		domain("warehouses", "kernel", "tables", "registers"),
		domain("evidence", "kernel", "review", "tables", "registers"),
		domain("erasures", "kernel", "tables", "registers", "evidence", "filling", "rows"),
		domain("proposals", "kernel", "review", "documents", "registers", "evidence").and("internal/edit"),
		domain("rehearsals", "kernel", "proposals", "registers"),
		domain("subjects", "kernel", "review", "proposals"),
		domain("usage", "kernel", "documents", "proposals"),
		domain("notifications", "kernel", "review", "proposals", "tables", "signals"),
		{[]string{wiring}, slices.Concat(vocabulary, adapters, []string{"internal/service"})},

		{[]string{"internal/problem"}, slices.Concat(leaves, []string{"internal/refusal", "internal/store", "internal/filestore"})},
		frontEnd("api", append(domainsBut("subjects"), ".", wiring)),
		frontEnd("web", append(domainsBut("subjects", "signals", "warehouses"), ".", wiring, "internal/edit")),
		frontEnd("internal/mcp", append(domains("identity", "documents", "proposals", "tables", "rows", "registers", "rehearsals", "replies", "signals", "usage"), "internal/edit")),
		frontEnd("internal/metrics", domains("identity", "documents", "proposals", "tables", "registers", "intake")),
		frontEnd("internal/confluent", domains("identity", "subjects")),
		frontEnd("internal/paimoncatalog", domains("identity", "tables", "registers")),
		frontEnd("internal/icebergcatalog", domains("identity", "registers")),
		{[]string{"internal/demo"}, slices.Concat(vocabulary, domains("identity", "documents", "proposals", "registers", "intake", "filling"), []string{"examples"})},
		{[]string{"internal/server"}, slices.Concat(vocabulary, frontEnds, []string{wiring, "internal/problem", "internal/postgres", "internal/demo"})},

		{[]string{"internal/client"}, vocabulary},
		{[]string{"internal/promotion"}, slices.Concat(vocabulary, []string{"internal/client"})},
		{[]string{"internal/cli"}, slices.Concat(vocabulary, []string{".", "examples", "internal/client", "internal/demo/sample", "internal/mcp/relay",
			"internal/odcs", "internal/checkout", "internal/drafts", "internal/edit", "internal/importer", "internal/promotion"})},
		{[]string{"internal/servercli"}, slices.Concat(vocabulary,
			[]string{"internal/cli", "internal/client", "internal/server", "internal/service", "internal/postgres", "internal/kafka"})},
		{[]string{"cmd"}, []string{"internal/servercli"}},
	}

	databasePackages = []string{"internal/store", "internal/postgres", "migrations"}
	// confined lists the libraries that only some packages may import.
	confined = map[string][]string{
		"github.com/hamba/avro":      {"internal/avrofile"},
		"github.com/jackc":           databasePackages,
		"github.com/twmb/franz-go":   {"internal/kafka"},
		"golang.org/x/text/encoding": {"internal/charset"},
		"database/sql":               databasePackages,
	}

	// serverCode is what a command that only calls a server must not import, even through another package.
	serverCode = []string{"internal/service", "internal/server", "internal/store", "internal/postgres", "internal/kafka", "internal/filestore",
		"migrations", "github.com/jackc", "github.com/twmb", "database/sql"}
	// needNoCaller are the only methods of a domain that a front end may call without a caller. Most of them find out who that is.
	needNoCaller = []string{"Identity.Admit", "Identity.AdmitToMCP", "Identity.MCPAuthorizationServer", "Identity.MCPScopes",
		"Identity.Authenticate", "Identity.AuthenticateSession", "Identity.BeginOIDC", "Identity.FinishOIDC",
		"Identity.LinkHolder", "Identity.OffersOIDC", "Identity.RedeemLink", "Identity.SignInForToken", "Identity.SignInWithPassword",
		"Identity.SignOut", "Proposals.ProposalURL"}

	impureImports = []string{"os", "net", "syscall", "log", "io/ioutil", "crypto/rand", "math/rand"}
	impureCalls   = []string{"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc",
		"time.Tick", "time.NewTimer", "time.NewTicker", "time.Local", "time.LoadLocation", "fmt.Print", "fmt.Printf", "fmt.Println"}
)

// domains returns the paths of some packages under the service.
func domains(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, "internal/service/"+name)
	}
	return paths
}

func domainsBut(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(allDomains), func(pkg string) bool { return slices.Contains(names, path.Base(pkg)) })
}

// domain is the layer of one package under the service, which may use the others that are named.
func domain(name string, uses ...string) layer {
	return layer{domains(name), slices.Concat(vocabulary, adapters, domains(uses...))}
}

// and lets a layer import one more package.
func (l layer) and(pkg string) layer { return layer{l.packages, append(l.mayImport, pkg)} }

func frontEnd(pkg string, uses []string) layer {
	return layer{[]string{pkg}, slices.Concat(vocabulary, []string{"internal/problem"}, uses)}
}

func TestArchitecture(t *testing.T) {
	for _, breach := range breaches(t, os.DirFS(".")) {
		t.Error(breach)
	}
}

func TestArchitectureSeesEachKindOfBreach(t *testing.T) {
	for file, source := range map[string]string{
		"api/store.go":                      `import "countersign/internal/store"`,
		"web/api.go":                        `import "countersign/api"`,
		"ontology/upward.go":                `import "countersign/registry"`,
		"internal/avro/hamba.go":            `import "github.com/hamba/avro/v2"`,
		"register/hamba.go":                 `import "github.com/hamba/avro/v2/ocf"`,
		"internal/service/audit/sql.go":     `import "github.com/jackc/pgx/v5"`,
		"internal/service/tables/upward.go": `import "countersign/internal/service/proposals"`,
		"internal/service/kernel/wiring.go": `import "countersign/internal/service"`,
		"internal/service/unplaced/new.go":  ``,
		"internal/confluent/tables.go":      `import "countersign/internal/service/tables"`,
		"web/kernel.go":                     `import "countersign/internal/service/kernel"`,
		"internal/server/harness.go":        `import "countersign/internal/postgres/pgtest"`,
		"registry/files.go":                 `import "os"`,
		"approvals/clock.go":                `var now = time.Now`,
		"internal/unplaced/package.go":      ``,
	} {
		if found := breaches(t, fstest.MapFS{file: {Data: []byte("package p\n" + source)}}); len(found) != 1 {
			t.Errorf("%s: got %q, want one breach", file, found)
		}
	}
}

func TestTheCommandLineReachesNoServerCode(t *testing.T) {
	if chain := importChain(sources(t, os.DirFS(".")), "internal/cli", serverCode); chain != nil {
		t.Errorf("%s; move the command to internal/servercli, or the type to internal/wire", strings.Join(chain, " imports "))
	}
	indirect := sources(t, fstest.MapFS{
		"internal/cli/a.go":    {Data: []byte(`package cli; import "countersign/internal/ledger"`)},
		"internal/ledger/b.go": {Data: []byte(`package ledger; import "github.com/jackc/pgx/v5"`)},
	})
	if chain := importChain(indirect, "internal/cli", serverCode); len(chain) != 3 {
		t.Errorf("an indirect import gave the chain %q", chain)
	}
}

// A domain also exports methods for other domains, which check nothing.
func TestFrontEndsCallOnlyMethodsThatTakeTheCaller(t *testing.T) {
	for _, call := range uncheckedCalls(sources(t, os.DirFS("."))) {
		t.Errorf("%s, which takes no caller", call)
	}
	unchecked := sources(t, fstest.MapFS{
		"internal/service/tables/a.go": {Data: []byte(`package tables; func (s *Service) Files() {}; func (s *Service) Get(caller auth.Caller) {}`)},
		"web/b.go":                     {Data: []byte(`package web; func page() { u.domains.Tables.Files(); u.domains.Tables.Get(caller) }`)},
	})
	if calls := uncheckedCalls(unchecked); len(calls) != 1 {
		t.Errorf("got %q, want one call", calls)
	}
}

// importChain returns the imports that lead from a package to one of the targets, or nil if none do.
func importChain(files map[string]*ast.File, from string, targets []string) []string {
	imports := map[string][]string{}
	for name, file := range files {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imports[path.Dir(name)] = append(imports[path.Dir(name)], strings.TrimPrefix(imported, "countersign/"))
		}
	}
	for queue := [][]string{{from}}; len(queue) > 0; queue = queue[1:] {
		chain := queue[0]
		last := chain[len(chain)-1]
		if within(last, targets...) {
			return chain
		}
		for _, next := range imports[last] {
			queue = append(queue, append(slices.Clone(chain), next))
		}
		delete(imports, last)
	}
	return nil
}

// uncheckedCalls finds where a front end names Domain.Method, and that method has no caller among its parameters.
func uncheckedCalls(files map[string]*ast.File) (found []string) {
	unchecked := map[string]bool{}
	isCaller := func(parameter *ast.Field) bool { return types.ExprString(parameter.Type) == "auth.Caller" }
	for name, file := range files {
		for _, declaration := range file.Decls {
			method, ok := declaration.(*ast.FuncDecl)
			if ok && method.Recv != nil && within(path.Dir(name), allDomains...) && types.ExprString(method.Recv.List[0].Type) == "*Service" {
				field := strings.ToUpper(file.Name.Name[:1]) + file.Name.Name[1:]
				unchecked[field+"."+method.Name.Name] = !slices.ContainsFunc(method.Type.Params.List, isCaller)
			}
		}
	}
	for name, file := range files {
		if !within(path.Dir(name), frontEnds...) {
			continue
		}
		for node := range ast.Preorder(file) {
			method, ok := node.(*ast.SelectorExpr)
			if !ok {
				continue
			}
			if field, ok := method.X.(*ast.SelectorExpr); ok {
				call := field.Sel.Name + "." + method.Sel.Name
				if unchecked[call] && !slices.Contains(needNoCaller, call) {
					found = append(found, name+" calls "+call)
				}
			}
		}
	}
	return found
}

func breaches(t *testing.T, module fs.FS) (found []string) {
	t.Helper()
	for name, file := range sources(t, module) {
		for _, breach := range fileBreaches(path.Dir(name), file) {
			found = append(found, name+": "+breach)
		}
	}
	slices.Sort(found)
	return found
}

// sources parses all Go files but tests and the packages that serve tests.
func sources(t *testing.T, module fs.FS) map[string]*ast.File {
	t.Helper()
	files := map[string]*ast.File{}
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || entry.Name()[0] == '.' || servesTests(name)) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(module, name)
		if err != nil {
			return err
		}
		files[name], err = parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func fileBreaches(pkg string, file *ast.File) (found []string) {
	index := slices.IndexFunc(layers, func(l layer) bool { return within(pkg, l.packages...) })
	if index < 0 {
		return []string{"its package is in no layer; give it one in architecture_test.go"}
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if reason := refuseImport(layers[index], pkg, imported); reason != "" {
			found = append(found, fmt.Sprintf("imports %s, but %s", imported, reason))
		}
	}
	if within(pkg, core...) {
		ast.Inspect(file, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if qualifier, ok := selector.X.(*ast.Ident); ok && slices.Contains(impureCalls, qualifier.Name+"."+selector.Sel.Name) {
					found = append(found, fmt.Sprintf("uses %s.%s, but the core has no I/O and no clock", qualifier, selector.Sel))
				}
			}
			return true
		})
	}
	return found
}

func refuseImport(l layer, pkg, imported string) (reason string) {
	if within(imported, "countersign") {
		target := path.Join(".", strings.TrimPrefix(imported, "countersign"))
		own := l.packages[slices.IndexFunc(l.packages, func(root string) bool { return within(pkg, root) })]
		if servesTests(target) {
			return "that is for tests"
		}
		if !within(target, own) && !within(target, l.mayImport...) {
			return "imports point down the layers"
		}
	}
	for library, importers := range confined {
		if within(imported, library) && !within(pkg, importers...) {
			return "only " + strings.Join(importers, ", ") + " may"
		}
	}
	if within(pkg, core...) && within(imported, impureImports...) && imported != "net/url" {
		return "the core has no I/O and no clock"
	}
	return ""
}

func servesTests(pkg string) bool { return strings.HasSuffix(pkg, "test") }

// within reports whether pkg is one of the roots or lies under one.
func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == path.Clean(root) || strings.HasPrefix(pkg, root+"/") })
}
