package confluent_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"countersign/internal/server/servertest"
	"countersign/internal/service"
	"countersign/registry"
)

const (
	manyEvents    = 10_000
	fewEvents     = 100
	scaleVersions = 5
)

func benchEvent(number, version int) []byte {
	return fmt.Appendf(nil, `{"kind":"event","name":"bench-%d","module":"shop","schema":%s}`, number, benchSchema(number, version))
}

// fill imports the events from first up to end, at FULL_TRANSITIVE, a few hundred to a proposal.
func (w world) fill(first, end, versions int) {
	const step = 250
	for ; first < end; first += step {
		var changes []registry.Change
		for number := first; number < min(first+step, end); number++ {
			history := new(registry.Import)
			for version := 1; version <= versions; version++ {
				history.Versions = append(history.Versions, registry.ImportedVersion{Version: version, ID: 1 + number*versions + version, Schema: benchSchema(number, version)})
			}
			changes = append(changes, registry.Change{Document: benchEvent(number, versions), Import: history})
		}
		w.Apply(changes...)
	}
}

// BenchmarkScale times a change to one event, through HTTP and PostgreSQL, among few events and among many. Run it with -benchtime 1x.
func BenchmarkScale(b *testing.B) {
	worlds := map[int]world{fewEvents: newWorld(b), manyEvents: newWorld(b)}
	for events, w := range worlds {
		w.fill(0, events, scaleVersions)
	}
	took := map[string]map[int][]float64{"plan": {}, "apply": {}}
	for turn := range fewEvents {
		for events, w := range worlds {
			request := service.ProposalRequest{Reasoning: "To measure.", Changes: []registry.Change{{Document: benchEvent(turn*events/fewEvents, scaleVersions+1)}}}
			start := time.Now()
			w.As(app).Post("/api/v1/plans", request).Want(http.StatusOK, `"schema_version":6`)
			planned := time.Now()
			w.Sign(w.As(app).Post("/api/v1/proposals", request).Want(http.StatusCreated).Proposal())
			took["plan"][events] = append(took["plan"][events], planned.Sub(start).Seconds()*1000)
			took["apply"][events] = append(took["apply"][events], time.Since(planned).Seconds()*1000)
		}
	}
	b.ReportMetric(0, "ns/op")
	for step, times := range took {
		b.ReportMetric(median(times[fewEvents]), step+"-ms-few")
		b.ReportMetric(median(times[manyEvents]), step+"-ms-many")
		b.ReportMetric(median(times[manyEvents])/median(times[fewEvents]), step+"-ratio")
	}
}

// BenchmarkMemory reports the highest resident memory of a server process, which it reads from Linux's /proc: of one that
// takes in all the events and then serves each of them, and of one that starts on them and does the same. Run it with -benchtime 1x.
func BenchmarkMemory(b *testing.B) {
	program := filepath.Join(b.TempDir(), "countersign")
	if printed, err := exec.Command("go", "build", "-o", program, "../../cmd/countersign").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, printed)
	}
	w := newWorld(b)
	w.Stop()
	b.ReportMetric(0, "ns/op")
	for _, life := range []string{"filled", "restarted"} {
		process := serveAgain(b, program, w.Server)
		if life == "filled" {
			w.fill(0, manyEvents, scaleVersions)
		}
		b.ReportMetric(peakMegabytes(b, process), life+"-MB")
		for number := range manyEvents {
			for version := 1; version <= scaleVersions; version++ {
				w.As(app).Get(fmt.Sprint("/schemas/ids/", 1+number*scaleVersions+version)).Want(http.StatusOK)
			}
			w.As(app).Post(fmt.Sprintf("/compatibility/subjects/bench-%d-value/versions", number), body(benchSchema(number, scaleVersions+1))).Want(http.StatusOK, "true")
		}
		b.ReportMetric(peakMegabytes(b, process), life+"-and-used-MB")
		if err := process.Process.Signal(os.Interrupt); err != nil {
			b.Fatal(err)
		}
		_ = process.Wait() // How it ends is not what is measured.
	}
}

// serveAgain runs a stopped server's database, keys and address in a process of its own.
func serveAgain(b *testing.B, program string, s *servertest.Server) *exec.Cmd {
	address := s.URL[len("http://"):]
	process := exec.CommandContext(b.Context(), program, "serve", "--listen", address, "--data-dir", s.Config.DataDir, "--database-url", s.Config.DatabaseURL)
	process.Stderr = b.Output()
	if err := process.Start(); err != nil {
		b.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
			s.With("").Get("/readyz").Want(http.StatusOK)
			return process
		}
		if time.Now().After(deadline) {
			b.Fatal(err)
		}
	}
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func peakMegabytes(b *testing.B, process *exec.Cmd) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
	if err != nil {
		b.Fatal(err)
	}
	kibibytes, err := strconv.ParseFloat(string(peakResident.FindSubmatch(status)[1]), 64)
	if err != nil {
		b.Fatal(err)
	}
	return kibibytes * 1024 / 1e6
}
