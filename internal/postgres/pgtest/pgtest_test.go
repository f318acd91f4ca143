package pgtest

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestEachDatabaseStartsEmpty(t *testing.T) {
	first, second := URL(t), URL(t)
	for _, url := range []string{first, second} {
		if err := execute(url, "CREATE TABLE parts (id int)"); err != nil {
			t.Fatal(err)
		}
	}
	if err := execute(first, "CREATE TABLE parts (id int)"); err == nil {
		t.Error("the same URL led to another database")
	}
}

func TestNothingOutlivesTheTestBinary(t *testing.T) {
	folder := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestEachDatabaseStartsEmpty$")
	child.Env = append(os.Environ(), "TMPDIR="+folder, "GOTMPDIR=")
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		left, err := os.ReadDir(folder)
		if err != nil {
			t.Fatal(err)
		}
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("left behind: %v", left)
		}
	}
}
