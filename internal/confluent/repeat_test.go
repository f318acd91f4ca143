package confluent_test

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/server"
	"countersign/internal/server/servertest"
)

const run, runVersions = "/subjects/run-value", "/subjects/run-value/versions"

// withRun has the subject run-value at three versions, whose changes app must wait for.
func withRun(t *testing.T, options ...servertest.Option) world {
	t.Helper()
	w := newWorld(t, options...)
	for _, schema := range []string{orderWith("a"), orderWith("a", "b"), orderWith("a", "b", "c")} {
		w.create("run-value", schema)
	}
	return w
}

// wantAnswer sends a DELETE, which must get this answer and open no proposal.
func (w world) wantAnswer(as, path, want string) {
	w.t.Helper()
	w.wantNoWrite(func() {
		if got := string(w.delete(as, path).Want(http.StatusOK).Body); got != want {
			w.t.Fatalf("DELETE %s: got %s, want %s", path, got, want)
		}
	})
}

func TestARepeatedCallGetsTheAnswerOfItsOwnProposal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before       []string
		path, answer string
		read, left   string
	}{
		"the latest version":      {nil, runVersions + "/latest", "3", runVersions, "[1,2]"},
		"a version":               {nil, runVersions + "/2", "2", runVersions, "[1,3]"},
		"a subject":               {nil, run, "[1,2,3]", "/subjects", `["order-value"]`},
		"a version for good":      {[]string{runVersions + "/2"}, runVersions + "/2?permanent=true", "2", runVersions + "?deleted=true", "[1,3]"},
		"the latest one for good": {[]string{run}, runVersions + "/-1?permanent=true", "3", runVersions + "?deleted=true", "[1,2]"},
		"a subject for good":      {[]string{run}, run + "?permanent=true", "[1,2,3]", "/subjects?deleted=true", `["order-value"]`},
	} {
		for _, upgraded := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				w := withRun(t)
				for _, path := range c.before {
					w.delete(solo, path).Want(http.StatusOK)
				}
				p := w.waiting(w.delete(app, c.path))
				w.wantNoWrite(func() { w.waiting(w.delete(app, c.path)) })
				if upgraded {
					w.migrateWaitingCalls()
				}
				w.Sign(p)
				w.wantAnswer(app, c.path, c.answer)
				world{w.Twin(), t}.wantAnswer(app, c.path, c.answer)
				w.wantJSON(c.read, c.left)
			})
		}
	}
}

// migrateWaitingCalls forgets the calls that wait, and has the migration find them again, as it does those of an earlier release.
func (w world) migrateWaitingCalls() {
	w.t.Helper()
	migration, err := os.ReadFile("../../migrations/00013_proposal_index.sql")
	if err != nil {
		w.t.Fatal(err)
	}
	conn, err := pgx.Connect(w.t.Context(), w.Config.DatabaseURL)
	if err != nil {
		w.t.Fatal(err)
	}
	defer func() { _ = conn.Close(w.t.Context()) }()
	_, backfill, _ := strings.Cut(string(migration), "WITH deletions")
	if _, err := conn.Exec(w.t.Context(), "DELETE FROM waiting_calls; WITH deletions"+backfill); err != nil {
		w.t.Fatal(err)
	}
}

func TestTheLatestVersionStaysTheOneThatWasFirstMeant(t *testing.T) {
	t.Parallel()
	w := withRun(t)
	const latest = runVersions + "/latest"
	first := w.waiting(w.delete(app, latest))
	if shared := w.waiting(w.delete(owner, latest)); shared.ID != first.ID {
		t.Fatalf("the same call of another opened proposal %d", shared.ID)
	}
	w.create("run-value", orderWith("a", "b", "c", "d"))
	renewed := w.waiting(w.delete(app, latest))
	if renewed.ID != first.ID || renewed.Title != first.Title {
		t.Fatalf("the repeat went to proposal %d: %s", renewed.ID, renewed.Title)
	}
	w.Sign(renewed)
	w.create("run-value", orderWith("a", "b", "c", "d", "e"))
	w.wantAnswer(app, latest, "3")
	w.wantAnswer(owner, latest, "3")
	w.wantJSON(runVersions, "[1,2,4,5]")
}

func TestACallIsNewAgainOnceItsAnswerIsOldOrItsSubjectHasChanged(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	w := withRun(t, func(config *server.Config) {
		config.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	const latest = runVersions + "/latest"
	deleteLatest := func(want string) {
		t.Helper()
		w.Sign(w.waiting(w.delete(app, latest)))
		w.wantAnswer(app, latest, want)
	}
	deleteLatest("3")
	ahead.Store(int64(61 * time.Minute))
	deleteLatest("2")
	w.create("run-value", orderWith("a", "b", "c", "d"))
	deleteLatest("4")

	// This deletion is never repeated. Its caller registers a schema instead.
	w.Sign(w.waiting(w.delete(app, run)))
	w.Sign(w.waiting(w.register(app, "run-value", orderWith("a", "b", "c", "d", "e"))))
	w.Sign(w.waiting(w.delete(app, run)))
	w.wantAnswer(app, run, "[5]")
	w.refused(w.delete(owner, run), 40404)
}

func TestARepeatAfterAHazardIsNotAppliedAtOnceToTheNextVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create("run-value", record("R", `{"name":"a","type":"int"}`, `{"name":"b","type":"int"}`))
	w.create("run-value", record("R", `{"name":"a","type":"int"}`))
	w.Sign(w.waiting(w.delete(solo, runVersions+"/latest")))
	w.wantAnswer(solo, runVersions+"/latest", "2")
	w.wantJSON(runVersions, "[1]")
}

func TestARepeatedResetGetsTheLevelThatItReplaced(t *testing.T) {
	t.Parallel()
	w := withRun(t)
	const level, none, full = "/config/run-value", `{"compatibilityLevel":"NONE"}`, `{"compatibilityLevel":"FULL"}`
	w.Sign(w.waiting(w.setLevel(app, level, "NONE")))
	w.wantNoWrite(func() { w.setLevel(app, level, "NONE").Want(http.StatusOK) })
	p := w.waiting(w.delete(app, level))
	w.setLevel(admin, "/config", "FULL").Want(http.StatusOK)
	w.wantNoWrite(func() { w.waiting(w.delete(app, level)) })
	w.Sign(p)
	w.wantAnswer(app, level, none)
	w.wantJSON(level, `{"compatibilityLevel":"BACKWARD"}`)

	w.Sign(w.waiting(w.delete(app, "/config")))
	w.wantAnswer(app, "/config", full)
	w.Sign(w.waiting(w.setLevel(app, "/config/later-value", "NONE")))
	w.Sign(w.waiting(w.delete(app, "/config/later-value")))
	w.wantAnswer(app, "/config/later-value", none)
}

func TestAVerboseCheckListsTheHazardsThatRegisteringWouldWaitOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	price := func(scale string, more ...string) string {
		return record("R", append(more, `{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":`+scale+`}}`)...)
	}
	const versions, hazard = "/compatibility/subjects/run-value/versions", "A hazard, which an approver must acknowledge: "
	w.create("run-value", price("2"))
	for _, against := range []string{"", "/latest", "/1"} {
		path := versions + against + "?verbose=true"
		w.As(app).Post(path, body(price("4"))).Want(http.StatusOK, `"is_compatible":true`, hazard, " at price]")
		w.As(app).Post(path, body(price("4", `{"name":"b","type":"int"}`))).Want(http.StatusOK, `"is_compatible":false`, " at b]", hazard)
		w.As(app).Post(path, body(price("2"))).Want(http.StatusOK, `{"is_compatible":true,"messages":[]}`)
		w.As(app).Post(versions+against, body(price("4"))).Want(http.StatusOK, `{"is_compatible":true}`)
	}
	w.Apply(w.Changes("{kind: subscription, name: billing-run, module: billing, event: run}")...)
	said := w.As(app).Post(versions+"?verbose=true", body(price("4"))).At("messages.0")
	if p := w.waiting(w.register(app, "run-value", price("4"))); !strings.Contains(said, p.Plan.Findings[0].Message) {
		t.Errorf("the check said %q, and the proposal says %+v", said, p.Plan.Findings)
	}
}
