//go:build engines && spark

package statetables_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"countersign/internal/enginetest"
	"countersign/internal/enginetest/flinktest"
	"countersign/internal/ontologytest"
	"countersign/ontology"
)

// TestSparkReadsTheSameRows has a tag of its own because it takes Paimon's connector from a folder.
func TestSparkReadsTheSameRows(t *testing.T) {
	const variable = "COUNTERSIGN_TEST_PAIMON_SPARK_JARS"
	connector, _ := filepath.Glob(filepath.Join(os.Getenv(variable), "*.jar"))
	if len(connector) == 0 {
		t.Fatalf("set %s to a folder that holds Paimon 2.0's connector for Spark 3.5 and Scala 2.12", variable)
	}
	e := &engines{topics: flinktest.StartTopics(t), flink: flinktest.Start(t)}
	s := e.site(t, ontologytest.Load(t, factory+"contracts"))
	s.prove(t, rand.New(rand.NewPCG(4, 4)), factoryEvents(t), s.catalog.Objects...)

	settings := filepath.Join(t.TempDir(), "spark-defaults.conf")
	if err := os.WriteFile(settings, []byte(s.sql(t, "item").Catalogs[0].Text), 0o644); err != nil {
		t.Fatal(err)
	}
	arguments := []string{"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/java.nio=ALL-UNNAMED",
		"--add-opens=java.base/sun.util.calendar=ALL-UNNAMED", "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED", "SparkRead", settings}
	for _, name := range s.catalog.Objects {
		arguments = append(arguments, fmt.Sprintf("SELECT %s FROM lake.state.%s", fieldList(s.object(t, name)), name))
	}
	spark := enginetest.CompileJava(t, enginetest.Classpath(t, "org.apache.spark:spark-hive_2.12:3.5.7"), "testdata/SparkRead.java")
	classpath := strings.Join(append([]string{spark}, connector...), string(filepath.ListSeparator))
	printed := enginetest.Output(t, enginetest.Java(t, classpath, arguments...))

	for i, name := range s.catalog.Objects {
		var rows []flinktest.Row
		for line := range strings.Lines(printed) {
			if text, ours := strings.CutPrefix(line, fmt.Sprint(i, " ")); ours {
				rows = append(rows, nil)
				if err := json.Unmarshal([]byte(text), &rows[len(rows)-1]); err != nil {
					t.Fatal(err)
				}
			}
		}
		if diff := difference(written(t, s.object(t, name), rows), s.simulated(t, name)); diff != "" {
			t.Errorf("%s in Spark: %s", name, diff)
		}
	}
}

func fieldList(obj *ontology.Object) string {
	var names []string
	for _, f := range obj.Fields {
		names = append(names, f.Name)
	}
	return strings.Join(names, ", ")
}
