package cli_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"countersign/internal/finding"
	"countersign/registry"
)

func TestExitCodesWithoutAServer(t *testing.T) {
	w := newWorkspace(t)
	w.write("broken/a.yaml", "kind: event\nname: [")
	w.write("broken/b.yaml", "kind: event\nname: [")
	w.write("empty/README.md", "")
	w.run(0, "check example").says("Passes", "by themselves", "assembly_order.row.json holds no document").lacks("\x1b")
	w.run(1, "check broken").says("broken/a.yaml:2: error", "broken/b.yaml:2: error", "2 errors")
	w.run(1, "derive broken --out out")
	w.run(2, "check absent").says("cannot read absent")
	w.run(2, "check empty").says("no document")
	w.run(2, "check").says("Usage: countersign check PATH...")
	w.run(2, "check example --format yaml").says("markdown")
	w.run(2, "check example --against broken").says("nothing sure to compare with")
	w.run(2, "check example --approved").says("COUNTERSIGN_URL")
	w.run(2, "check example --breaking why").says("--against")
	w.run(2, "chekc").says("check")
	w.run(2, "proposals aprove 1")
	if _, err := os.Stat("out"); err == nil {
		t.Error("a derive that failed wrote a folder")
	}
}

func TestCheckAgainstFiles(t *testing.T) {
	w := newWorkspace(t)
	w.copy("example/contracts", "new")
	const check = "check new --against example/contracts"
	w.run(0, check).says("No changes.")

	w.edit("new/warehouse.yaml", receivedQty, receivedQty+carrier)
	var plan registry.Plan
	w.run(0, check+" --format json").into(&plan)
	var modules []string
	for _, approver := range plan.Approvers {
		modules = append(modules, approver.Module)
	}
	if !slices.Equal(modules, []string{"commerce", "finance", "warehouse"}) || len(plan.Documents) != 1 {
		t.Errorf("%d documents, signed by %v", len(plan.Documents), modules)
	}
	w.run(0, check+" --diff").says("    +" + carrier)
	w.Setenv("CLICOLOR_FORCE", "1")
	w.run(0, check).says("\x1b[32m+ ", "carrier")
	w.Setenv("NO_COLOR", "1")
	w.run(0, check).lacks("\x1b")

	w.edit("new/warehouse.yaml", "ordered_qty, type: int", "ordered_qty, type: string")
	line := 1 + slices.Index(strings.Split(w.read("new/warehouse.yaml"), "\n"), "    - {name: ordered_qty, type: string}")
	w.run(1, check+" --format json").into(&plan)
	if !slices.ContainsFunc(plan.Findings, func(f finding.Finding) bool { return f.File == "new/warehouse.yaml" && f.Line == line }) {
		t.Errorf("no finding at line %d: %+v", line, plan.Findings)
	}
	w.run(1, check+" --format github").says("::error file=new/warehouse.yaml,line=")
	w.run(1, check+" --format markdown").says("### Countersign: Blocked", "```diff", "ordered_qty")
}

func TestBreakingAndDeleting(t *testing.T) {
	w := newWorkspace(t)
	const events = "kind: event\nname: a\nmodule: m\nschema: int\n---\nkind: event\nname: b\nmodule: m\nschema: int\n"
	w.write("old.yaml", events)
	w.write("new.yaml", strings.Replace(events, "int", "string", 1)+"doc: Harmless.\n")
	w.run(1, "check new.yaml --against old.yaml")
	w.run(0, "check new.yaml --against old.yaml --breaking unused").says("hazard: event/a", "A deliberate break: unused")
	w.write("new.yaml", events+"doc: Harmless.\n")
	w.run(1, "check new.yaml --against old.yaml --breaking unused").says("breaking-unneeded")

	w.write("new.yaml", "kind: event\nname: a\nmodule: m\nschema: int\n")
	w.run(0, "check new.yaml --against old.yaml").says("No changes.", "event/b", "--prune")
	w.run(0, "check new.yaml --against old.yaml --prune").says("- event/b")
	w.run(0, "check old.yaml --against old.yaml --delete event/a").says("- event/a").lacks("event/b")
}

func TestAnAuthorCannotDriveTheReader(t *testing.T) {
	w := newWorkspace(t)
	const hostile = `x\e[2J\u009b\u202e\r\n::add-mask::x\n##[error]y\n` + "```" + `\n![i](http://example.com/i) @all`
	w.write("old.yaml", "kind: event\nname: a\nmodule: m\nschema: int")
	w.write("a,b:c.yaml", "kind: event\nname: a\nmodule: m\ndoc: \""+hostile+"\"\nschema: {type: \""+hostile+"\"}\n---\nkind: module\nname: m\napprovers: [\"::stop-commands::x ##[error]\"]")
	for _, format := range []string{"text", "json", "markdown", "github"} {
		out := w.run(1, "check a,b:c.yaml --against old.yaml --format "+format, "--breaking", "\n::error::\x1b[2J```").lacks("\x1b", "\u009b", "\u202e", "\r", "##[")
		for line := range strings.Lines(out.stdout) {
			ours := format == "github" && strings.HasPrefix(line, "::error file=a%2Cb%3Ac.yaml,line=")
			if strings.HasPrefix(strings.TrimSpace(line), "::") && !ours {
				t.Errorf("%s: a runner would obey %q", format, line)
			}
		}
		if format == "markdown" {
			outside := regexp.MustCompile("(?s)\n```(text|diff)\n.*?\n```\n").ReplaceAllString(out.says("@all").stdout, "")
			output{t: t, stdout: outside}.lacks("@all", "![", "`")
		}
	}
}

func TestDeriveAndSimulate(t *testing.T) {
	w := newWorkspace(t)
	w.run(0, "derive example/contracts --out out").says("out/jobs/lot.sql", "out/registers/goods_receipts.json")
	w.file("out/tables/lot.json").says(`"primary_key"`, `"merge-engine": "first-row"`)
	w.file("out/tables/item.sql").says("CREATE TABLE")
	w.file("out/jobs/item.sql").says("INSERT INTO")

	const simulate = "simulate example/contracts --object assembly_order --events "
	if got, want := w.run(0, simulate+"example/samples/assembly_order.jsonl").stdout, w.read("example/samples/assembly_order.row.json"); got != want {
		t.Errorf("got %swant %s", got, want)
	}
	first, _, _ := strings.Cut(w.read("example/samples/assembly_order.jsonl"), "\n")
	w.stdin = first + "\n" + first
	w.run(0, simulate+"- --steps").says(`"outcome":"merged"`, `"outcome":"repeated"`)
	w.stdin = first + "\n" + strings.Replace(first, `"quantity": 10`, `"quantity": "many"`, 1)
	w.run(1, simulate+"-").says("line 2", "quantity").lacks("AO-1042")
	w.run(2, "simulate example/contracts --object assembly --events -").says("did you mean assembly_order")
}

func TestTheManualsDocumentsPass(t *testing.T) {
	manual, err := os.ReadFile("../../docs/documents.md")
	if err != nil {
		t.Fatal(err)
	}
	w := newWorkspace(t)
	var documents []string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(kind:.*?)```").FindAllStringSubmatch(string(manual), -1) {
		documents = append(documents, block[1])
	}
	w.write("manual.yaml", strings.Join(documents, "---\n"))
	w.run(0, "check manual.yaml").says("5 documents")
}

func TestEveryCommandHasAnExample(t *testing.T) {
	w := newWorkspace(t)
	listed := regexp.MustCompile(`(?m)^([a-z-]+)\t`)
	var visit func(command string)
	visit = func(command string) {
		help := w.run(0, command+" --help").says("Examples:\n")
		if !strings.Contains(help.stdout, " [command]") {
			return
		}
		for _, sub := range listed.FindAllStringSubmatch(w.run(0, "__complete "+command, "").stdout, -1) {
			if sub[1] != "help" && sub[1] != "completion" {
				visit(command + " " + sub[1])
			}
		}
	}
	visit("")
	w.run(0, "__complete check --format", "").says("markdown")
	w.run(0, "completion zsh").says("#compdef countersign")
	w.run(0, "version").says("countersign ")
	w.run(0, "json-schema event").says(`"schema_file"`).lacks("batch_interval")
}
