//go:build engines

package sparktest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"countersign/internal/enginetest/sparktest"
)

// TestSparkSessionOutlivesARefusal needs no connector, so it is where CI compiles and runs SparkShell.java.
func TestSparkSessionOutlivesARefusal(t *testing.T) {
	spark := sparktest.Start(t, "spark.sql.ansi.enabled=true")
	spark.Run(t, "CREATE TEMPORARY VIEW one AS\nSELECT 'é' AS text, 1.50 AS amount, CAST(NULL AS INT) AS nothing, TIMESTAMP '2026-10-20 03:00:00' AS at")
	if got := spark.Refusal(t, "SELECT 1 / 0"); !strings.Contains(got, "DIVIDE_BY_ZERO") {
		t.Errorf("with the setting, a division by zero gives %s", got)
	}
	got, err := json.Marshal(spark.Run(t, "SELECT * FROM one"))
	if want := `[{"amount":1.50,"at":"2026-10-20T03:00:00.000000Z","nothing":null,"text":"é"}]`; err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}
