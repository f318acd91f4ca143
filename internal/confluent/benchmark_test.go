package confluent_test

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	otherRegistry = flag.String("other", "", "the `URL` of another registry to measure, as http://user:password@host:port; it is given the subjects bench-N-value")
	rounds        = flag.Int("rounds", 15, "how many turns each side of a benchmark gets")
)

const (
	benchSubjects = 1000
	benchVersions = 3
	connections   = 16
	roundLength   = 200 * time.Millisecond
	// serialMark is in the name of a field, and is overwritten so that each checked schema is a new one.
	serialMark = "0000000000"
)

// benchSchema is about 1.7 KB. Each version adds an optional field.
func benchSchema(subject, version int, more ...string) string {
	fields := []string{`{"name":"event_id","type":"string"}`, `{"name":"occurred_at","type":{"type":"long","logicalType":"timestamp-millis"}}`}
	for i := range 14 + version {
		fields = append(fields, fmt.Sprintf(`{"name":"attribute_%02d","type":["null",%q],"doc":"What was measured at step %[1]d.","default":null}`,
			i, []string{"string", "long", "double"}[i%3]))
	}
	return record(fmt.Sprintf("Event%d", subject), append(fields, more...)...)
}

// target is a server under load, and the requests of each kind of load as they go over the wire.
type target struct {
	name, address, authorization string
	loads                        map[string][][]byte
}

func newTarget(b *testing.B, name, address string) *target {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" || u.Port() == "" {
		b.Fatalf("%s: the address must be http://HOST:PORT", name)
	}
	password, _ := u.User.Password()
	credentials := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
	return &target{name: name, address: u.Host, authorization: "Basic " + credentials, loads: map[string][][]byte{}}
}

func (t *target) request(method, path, schema string) []byte {
	content := ""
	if schema != "" {
		content = `{"schema":` + quoted(schema) + "}"
	}
	return fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: registry\r\nAuthorization: %s\r\nContent-Type: application/vnd.schemaregistry.v1+json\r\nContent-Length: %d\r\n\r\n%s",
		method, path, t.authorization, len(content), content)
}

// connection is a client that costs little, so that the servers' own costs show.
type connection struct {
	net.Conn
	reader *bufio.Reader
}

func (t *target) dial(b *testing.B) connection {
	conn, err := net.Dial("tcp", t.address)
	if err != nil {
		b.Fatal(err)
	}
	return connection{conn, bufio.NewReader(conn)}
}

func (c connection) exchange(request []byte, reply io.Writer) error {
	if _, err := c.Write(request); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%.60s: %s: %s", request, response.Status, text)
	}
	_, err = io.Copy(reply, response.Body)
	return err
}

// prepare registers the schemas, which gives their IDs, and makes the loads.
func (t *target) prepare(b *testing.B) {
	conn := t.dial(b)
	defer conn.Close()
	add := func(load, method, path, schema string) {
		t.loads[load] = append(t.loads[load], t.request(method, path, schema))
	}
	for subject := range benchSubjects {
		path := fmt.Sprintf("/subjects/bench-%d-value", subject)
		for version := 1; version <= benchVersions; version++ {
			var reply bytes.Buffer
			var registered struct{ ID int }
			if err := conn.exchange(t.request(http.MethodPost, path+"/versions", benchSchema(subject, version)), &reply); err != nil {
				b.Fatal(err)
			}
			if err := json.Unmarshal(reply.Bytes(), &registered); err != nil {
				b.Fatal(err)
			}
			add("by-id", http.MethodGet, fmt.Sprint("/schemas/ids/", registered.ID), "")
			add("lookup", http.MethodPost, path, benchSchema(subject, version))
		}
		add("latest", http.MethodGet, path+"/versions/latest", "")
		unseen := benchSchema(subject, benchVersions, `{"name":"new_`+serialMark+`","type":["null","string"],"default":null}`)
		add("compatibility", http.MethodPost, "/compatibility"+path+"/versions/latest", unseen)
		add("compatibility-all", http.MethodPost, "/compatibility"+path+"/versions", unseen)
	}
}

// bareCopy is a net/http server that reads the same requests and sends the same replies, and does nothing else.
func (t *target) bareCopy(b *testing.B) *target {
	type key struct {
		path   string
		length int64
	}
	replies := map[key][]byte{}
	conn := t.dial(b)
	defer conn.Close()
	for load, requests := range t.loads {
		for _, request := range requests {
			var reply bytes.Buffer
			parsed, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(request)))
			if err == nil {
				err = conn.exchange(request, &reply)
			}
			if err != nil || strings.HasPrefix(load, "compatibility") && reply.String() != `{"is_compatible":true}` {
				b.Fatalf("%s: %v", &reply, err)
			}
			replies[key{parsed.RequestURI, parsed.ContentLength}] = reply.Bytes()
		}
	}
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		reply := replies[key{r.RequestURI, r.ContentLength}]
		w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = w.Write(reply)
	}))
	b.Cleanup(bare.Close)
	return &target{name: "bare", address: bare.Listener.Addr().String(), loads: t.loads}
}

var serial atomic.Int64

// rate runs one round, and returns its requests per second.
func (t *target) rate(b *testing.B, load string) float64 {
	conns := make([]connection, connections)
	for i := range conns {
		conns[i] = t.dial(b)
		defer conns[i].Close()
	}
	var clients errgroup.Group
	requests, unseen := t.loads[load], strings.HasPrefix(load, "compatibility")
	first, start := serial.Load(), time.Now()
	for _, conn := range conns {
		clients.Go(func() (err error) {
			var own []byte
			for err == nil && time.Since(start) < roundLength {
				n := serial.Add(1)
				request := requests[n%int64(len(requests))]
				if unseen {
					own = append(own[:0], request...)
					copy(own[bytes.LastIndex(own, []byte(serialMark)):], strconv.FormatInt(1e9+n, 10))
					request = own
				}
				err = conn.exchange(request, io.Discard)
			}
			return err
		})
	}
	if err := clients.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(serial.Load()-first) / time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkProtocol runs the same loads against this server, a bare one, and any other registry.
// They take short turns, so that whatever else the machine does falls on all alike. Run it with -benchtime 1x.
func BenchmarkProtocol(b *testing.B) {
	w := newWorld(b)
	w.fill(0, benchSubjects, benchVersions)
	ours := newTarget(b, "ours", strings.Replace(w.URL, "://", "://bench:"+w.Token(app)+"@", 1))
	ours.prepare(b)
	targets := []*target{ours.bareCopy(b), ours}
	if *otherRegistry != "" {
		other := newTarget(b, "other", *otherRegistry)
		other.prepare(b)
		targets = append(targets, other)
	}
	for _, load := range []string{"by-id", "latest", "lookup", "compatibility", "compatibility-all"} {
		b.Run(load, func(b *testing.B) {
			rates := map[string][]float64{}
			for range *rounds {
				for _, t := range targets {
					rates[t.name] = append(rates[t.name], t.rate(b, load))
				}
			}
			b.ReportMetric(0, "ns/op")
			for _, t := range targets {
				b.ReportMetric(median(rates[t.name]), t.name+"-req/s")
				if t.name != "bare" {
					b.ReportMetric(100*median(rates[t.name])/median(rates["bare"]), t.name+"-%")
				}
			}
		})
	}
}
