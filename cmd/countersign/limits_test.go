//go:build engines && linux

package main

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/enginetest"
	"countersign/internal/postgres/pgtest"
	"countersign/internal/webtest"
)

const (
	mib       = 1 << 20
	memoryCap = 1024 * mib

	plansPath    = "/api/v1/plans"
	recordsPath  = "/api/v1/events/goods-receipt/records"
	simulatePath = "/api/v1/simulations"
	versionsPath = "/subjects/wide-value/versions"
	reportPath   = "/iceberg/v1/namespaces/register/tables/goods_receipts/metrics"
	databasePath = "/paimon/v1/countersign/databases"
	jsonLines    = "application/x-ndjson"
	avroBinary   = "application/avro"
	webForm      = "application/x-www-form-urlencoded"
)

// cappedServer is the demo in a process that the kernel gives no more than memoryCap. PostgreSQL is not under the cap.
type cappedServer struct {
	*process
	pid int
}

func serveCapped(t *testing.T) cappedServer {
	t.Helper()
	dataDir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", enginetest.FreePort(t))
	uncapped := program("serve", "--demo", "--listen", address, "--data-dir", dataDir, "--database-url", pgtest.URL(t))
	command := enginetest.Command(t, "prlimit", append([]string{fmt.Sprint("--data=", memoryCap), "--core=0"}, uncapped.Args...)...)
	// The stacks of threads count too, so their number must not depend on the machine.
	command.Env = append(uncapped.Env, "GOMAXPROCS=2", "GOGC=", "GOMEMLIMIT=")
	enginetest.Serve(t, command, address)
	s := cappedServer{&process{t: t, url: "http://" + address, dataDir: dataDir}, command.Process.Pid}
	s.send(t, input{path: "/readyz", status: http.StatusOK}, "") // It answers once the demo is loaded.
	if limit := s.kernelSays(t, "limits", "Max data size"); limit != memoryCap {
		t.Fatalf("the cap is %d", limit)
	}
	return s
}

func (s cappedServer) kernelSays(t *testing.T, file, label string) int {
	t.Helper()
	match := regexp.MustCompile(label + `\s+(\d+)`).FindStringSubmatch(read(t, "/proc", strconv.Itoa(s.pid), file))
	if match == nil {
		t.Fatalf("the server's %s file has no number for %q", file, label)
	}
	return must(strconv.Atoi(match[1]))
}

// input is a request, and what must be answered to it. It is a GET if it has no body.
type input struct {
	name, path, contentType, encoding string
	body                              io.Reader
	status                            int
	says                              string
}

func (s cappedServer) send(t *testing.T, in input, token string) {
	t.Helper()
	method := http.MethodPost
	if in.body == nil {
		method = http.MethodGet
	}
	request := must(http.NewRequestWithContext(t.Context(), method, s.url+in.path, in.body))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", cmp.Or(in.contentType, "application/json"))
	if in.encoding != "" {
		request.Header.Set("Content-Encoding", in.encoding)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatalf("%.300v", err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != in.status || !bytes.Contains(answer, []byte(in.says)) || len(answer) > 8*mib {
		t.Errorf("got %d with %d bytes (%v), want %d and %q: %.600s", response.StatusCode, len(answer), err, in.status, in.says, answer)
	}
}

// try runs a subtest, after which the server must still answer from its database.
func (s cappedServer) try(t *testing.T, name string, attempt func(t *testing.T)) {
	t.Helper()
	t.Run(name, attempt)
	s.as("ops-agent").Get("/api/v1/proposals/1").Want(http.StatusOK)
}

// stall has many clients begin a large body, or only its headers, and then send nothing more.
func (s cappedServer) stall(t *testing.T, token string) {
	var stalled []net.Conn
	for n := range 200 {
		conn := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.url, "http://")))
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
		must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n", plansPath, token, 15*mib))
		if n%2 == 0 {
			must(io.WriteString(conn, "\r\n{"))
		}
		stalled = append(stalled, conn)
	}
	s.send(t, input{path: "/readyz", status: http.StatusOK}, "")
	for n, conn := range stalled {
		if answer, err := io.ReadAll(conn); err != nil || n%2 == 0 && !bytes.Contains(answer, []byte("could not be read to its end")) {
			t.Fatalf("client %d was not told and cut off (%v): %.300s", n, err, answer)
		}
	}
}

func TestInputPastEachLimitIsRefusedUnderAMemoryCap(t *testing.T) {
	s := serveCapped(t)
	token := s.token("warehouse-owner")
	schema := s.as("ops-agent").Get(goodsReceipt).At("document.schema")
	for _, in := range slices.Concat(largeInputs(), deepInputs(), wideInputs(), packedInputs(t, schema)) {
		s.try(t, in.name, func(t *testing.T) { s.send(t, in, token) })
	}

	s.try(t, "slow clients", func(t *testing.T) { s.stall(t, token) })

	admin := s.as("admin")
	admin.Post("/api/v1/principals", map[string]string{"name": "visitor", "kind": "human", "module": "warehouse"}).Want(http.StatusCreated)
	visitor := webtest.NewVisitor(t, s.url)
	visitor.Get(admin.Post("/api/v1/invitations", map[string]string{"principal": "visitor"}).At("url")).Want(http.StatusOK)
	for _, typed := range typedDocuments() {
		s.try(t, "editor/"+typed.name, func(t *testing.T) {
			visitor.In(t).Post("/ui/propose", url.Values{"documents": {typed.text}}).Want(typed.status, typed.says)
		})
	}

	s.try(t, "page size", func(t *testing.T) {
		for n := range 1001 {
			admin.Post("/api/v1/principals", map[string]string{"name": fmt.Sprint("p", n), "kind": "service"}).Want(http.StatusCreated)
		}
		for _, list := range []string{"principals", "ledger"} {
			var page struct {
				Items []json.RawMessage
				Next  string
			}
			admin.Get("/api/v1/" + list + "?limit=9223372036854775807").Want(http.StatusOK).Into(&page)
			if len(page.Items) != 1000 || page.Next == "" {
				t.Errorf("a page of %s has %d items, and the cursor %q", list, len(page.Items), page.Next)
			}
		}
	})
	t.Logf("resident memory peaked at %d MiB", s.kernelSays(t, "status", "VmHWM:")>>10)
}

// endless never ends, so only a server that stops reading can answer.
type endless byte

func (e endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = byte(e)
	}
	return len(buffer), nil
}

func largeInputs() []input {
	text := func(start string) io.Reader { return io.MultiReader(strings.NewReader(start), endless('a')) }
	return []input{
		{name: "large/headers", path: "/api/v1/search?q=" + strings.Repeat("a", 80<<10), status: 431},
		{name: "large/REST", path: plansPath, body: text(`{"title":"`), status: 413, says: "limit of 16 MiB"},
		{name: "large/sign-in", path: "/api/v1/sign-ins", body: text(`{"code":"`), status: 413, says: "limit of 16 KiB"},
		{name: "large/records", path: recordsPath, contentType: jsonLines, body: text(`{"lot":"`), status: 413, says: "limit of 64 MiB"},
		{name: "large/Confluent", path: versionsPath, body: text(`{"schema":"`), status: 422, says: "limit of 9 MiB"},
		{name: "large/schema", path: versionsPath, body: registering(`"int"` + strings.Repeat(" ", avro.MaxSchemaBytes)), status: 422, says: "limit"},
		{name: "large/MCP", path: "/mcp", body: text(`{"method":"`), status: 413, says: "limit of 16 MiB"},
		{name: "large/form", path: "/ui/sign-in", contentType: webForm, body: text("name="), status: 413, says: "limit of 4 MiB"},
		{
			name: "large/multipart form", path: "/ui/sign-in", contentType: "multipart/form-data; boundary=b",
			body: text("--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"f\"\r\n\r\n"), status: 413, says: "limit of 4 MiB",
		},
		{name: "large/Iceberg", path: reportPath, body: text(`{"filter":"`), status: 413, says: "limit of 1 MiB"},
		{name: "large/Paimon", path: databasePath, body: text(`{"name":"`), status: 403, says: "cannot create"},
		{name: "large/scan", path: "/api/v1/registers/goods_receipts/scan", body: body(`{"limit":10001}`), status: 422, says: "10000"},
		{name: "large/MCP scan", path: "/mcp", body: calling("scan", `{"register":"goods_receipts","columns":["lot"],"limit":1000000000}`), status: 200, says: "at most 200"},
	}
}

func deepInputs() []input {
	const pastJSON, pastDocument, pastSchema = 400_000, 2000, 256
	schema := strings.Repeat(`{"type":"array","items":`, pastSchema) + `"int"` + strings.Repeat("}", pastSchema)
	return []input{
		{name: "deep/REST", path: plansPath, body: body(`{"evidence":%s}`, nested(pastJSON)), status: 400, says: "max depth"},
		{name: "deep/REST document", path: plansPath, body: body(`{"changes":[%s]}`, eventOf(nested(pastDocument))), status: 200, says: "1000 levels deep"},
		{name: "deep/REST schema", path: plansPath, body: body(`{"changes":[%s]}`, eventOf(schema)), status: 200, says: "256 deep"},
		{name: "deep/REST expansion", path: plansPath, body: body(`{"changes":[%s]}`, eventOf(doubling())), status: 200, says: "500000 types"},
		{name: "deep/record", path: recordsPath, contentType: jsonLines, body: body(`{"lot":%s}`, nested(pastJSON)), status: 422, says: "1000"},
		{name: "deep/simulation", path: simulatePath, body: body(`{"object":"lot","events":[{"event":"goods-receipt","data":{"lot":%s}}]}`, nested(pastDocument)), status: 422, says: "1000 deep"},
		{name: "deep/container schema", path: recordsPath, contentType: avroBinary, body: container(schema, avro.NoCodec, nil), status: 422, says: "256 deep"},
		{name: "deep/Confluent", path: versionsPath, body: body(`{"metadata":%s}`, nested(pastJSON)), status: 400, says: "max depth"},
		{name: "deep/Confluent text", path: versionsPath, body: registering(nested(pastJSON)), status: 422, says: "1000"},
		{name: "deep/Confluent schema", path: versionsPath, body: registering(schema), status: 422, says: "256 deep"},
		{name: "deep/Confluent expansion", path: versionsPath, body: registering(doubling()), status: 422, says: "500000 types"},
		{name: "deep/MCP", path: "/mcp", body: calling("plan", `{"changes":`+nested(pastJSON)+`}`), status: 400, says: "depth"},
		{name: "deep/MCP schema", path: "/mcp", body: calling("plan", `{"changes":[`+eventOf(schema)+`]}`), status: 200, says: "256 deep"},
		{name: "deep/Iceberg", path: reportPath, body: body(`{"filter":%s}`, nested(pastJSON)), status: 400, says: "max depth"},
		{name: "deep/Paimon", path: databasePath, body: body(`{"options":%s}`, nested(pastJSON)), status: 403, says: "cannot create"},
	}
}

// wideInputs fit their limit on size, and are made of the shortest values, each of which takes far more memory than text.
func wideInputs() []input {
	const toolCall = `{"jsonrpc":"2.0","id":%d,"method":"tools/list"}`
	most := many("{}", 3*(document.MaxValues/2-100)) // An empty object counts as two values.
	var batch []string
	for id := range 200_000 {
		batch = append(batch, fmt.Sprintf(toolCall, id))
	}
	return []input{
		{name: "wide/Iceberg", path: reportPath, body: body(`{"filter":%s}`, many("{}", mib-100)), status: 400, says: "report-type"},
		{name: "wide/record", path: recordsPath, contentType: jsonLines, body: body(`{"lot":%s}`, many("0", 63*mib)), status: 422, says: "limit"},
		{name: "wide/simulation", path: simulatePath, body: body(`{"object":"lot","events":%s}`, most), status: 413, says: "10000"},
		{name: "wide/Confluent schema", path: versionsPath, body: registering(many("0", 4*mib-100)), status: 422, says: "is not a type"},
		{name: "wide/Confluent references", path: versionsPath, body: body(`{"schema":"\"int\"","references":%s}`, many("{}", 8*mib)), status: 422, says: "1000000 JSON values"},
		{name: "wide/REST", path: plansPath, body: body(`{"changes":%s}`, many("{}", 15*mib)), status: 413, says: "1000000 JSON values"},
		{name: "wide/REST changes", path: plansPath, body: body(`{"changes":%s}`, most), status: 200, says: "10,000 faults"},
		{name: "wide/REST document", path: plansPath, body: body(`{"changes":[%s]}`, eventOf(many("0", 7*mib))), status: 413, says: "1000000 JSON values"},
		{name: "wide/REST schema text", path: plansPath, body: body(`{"changes":[%s]}`, eventOf(strconv.Quote(many("0", 7*mib)))), status: 200, says: "1,000,000 values"},
		{name: "wide/MCP", path: "/mcp", body: calling("plan", `{"edits":`+many("{}", 15*mib)+`}`), status: 413, says: "1000000 JSON values"},
		{name: "wide/MCP edits", path: "/mcp", body: calling("plan", `{"edits":`+most+`}`), status: 200, says: "500"},
		{name: "wide/MCP changes", path: "/mcp", body: calling("plan", `{"changes":`+most+`}`), status: 200, says: "change-invalid"},
		{name: "wide/proposal", path: "/api/v1/proposals", body: body(`{"reasoning":"x","changes":%s}`, most), status: 201, says: "10,000 faults"},
		{name: "wide/MCP batch", path: "/mcp", body: body("[%s]", strings.Join(batch, ",")), status: 413, says: "100 messages"},
		{name: "wide/form", path: "/ui/sign-in", contentType: webForm, body: body("%s", strings.Repeat("a&", mib)), status: 400, says: "limit"},
	}
}

// packedInputs each unpack to twice the cap, or say that they do.
func packedInputs(t *testing.T, schema string) []input {
	t.Helper()
	spaces := bytes.Repeat([]byte(" "), mib)
	var member, segment bytes.Buffer
	zipper, deflater := gzip.NewWriter(&member), must(flate.NewWriter(&segment, flate.BestCompression))
	must(zipper.Write(spaces))
	must(deflater.Write(spaces))
	if err := errors.Join(zipper.Close(), deflater.Flush()); err != nil {
		t.Fatal(err)
	}
	repeated := func(piece []byte) []byte { return bytes.Repeat(piece, 2*memoryCap/mib) }
	zipped := func(name, path string, status int, says string) input {
		return input{name: name, path: path, encoding: "gzip", body: bytes.NewReader(repeated(member.Bytes())), status: status, says: says}
	}
	file := func(codec avro.Codec, block []byte) input {
		return input{name: "packed/" + string(codec), path: recordsPath, contentType: avroBinary, body: container(schema, codec, block), status: 413, says: "limit of 96 MiB"}
	}
	records := zipped("packed/records", recordsPath, 413, "limit of 64 MiB")
	records.contentType = jsonLines
	return []input{
		records,
		zipped("packed/REST", plansPath, 400, "not UTF-8"),
		zipped("packed/Confluent", versionsPath, 400, "not UTF-8"),
		zipped("packed/MCP", "/mcp", 400, "malformed"),
		file(avro.Deflate, repeated(segment.Bytes())),
		file(avro.Zstandard, repeated(must(zstd.NewWriter(nil)).EncodeAll(spaces, nil))),
		file(avro.Snappy, append(binary.AppendUvarint(nil, 2*memoryCap), "checksum"...)),
	}
}

type typedDocument struct {
	name, text string
	status     int
	says       string
}

// typedDocuments are for the editor, which is the only place where the server reads YAML.
func typedDocuments() []typedDocument {
	aliases := "a0: &a0 [x, x]\n"
	for n := range 60 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", n+1, n)
	}
	return []typedDocument{
		{"deep", "schema: " + nested(2000), 422, "1000 levels deep"},
		{"deeper than YAML goes", "schema: " + nested(100_000), 422, "max depth"},
		{"aliases", aliases, 422, "200,000 values"},
		{"wide", "schema: " + many("0", 2*mib-1000), 422, "200,000 of the marks"},
		{"many documents", many("0", 2*199_000), 200, "10,000 faults"},
	}
}

func body(format string, parts ...any) io.Reader {
	return strings.NewReader(fmt.Sprintf(format, parts...))
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// many is an array of about so many bytes.
func many(item string, size int) string {
	return "[" + strings.Repeat(item+",", size/(len(item)+1)) + item + "]"
}

// doubling is a short schema in which each record uses the one before twice.
func doubling() string {
	fields := []string{`{"name":"f0","type":{"type":"record","name":"R0","fields":[]}}`}
	for n := range 60 {
		fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":{"type":"record","name":"R%[1]d","fields":[{"name":"a","type":"R%d"},{"name":"b","type":"R%[2]d"}]}}`, n+1, n))
	}
	return `{"type":"record","name":"Top","fields":[` + strings.Join(fields, ",") + `]}`
}

func eventOf(schema string) string {
	return `{"document":{"kind":"event","name":"wide","module":"warehouse","schema":` + schema + `}}`
}

func registering(schema string) io.Reader { return body(`{"schema":%q}`, schema) }

func calling(tool, arguments string) io.Reader {
	return body(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
}

// container is an Avro file of one block, whose schema and content need not be valid.
func container(schema string, codec avro.Codec, block []byte) io.Reader {
	header := must(avro.Encode(must(avro.Parse(`{"type":"map","values":"bytes"}`)), map[string]any{"avro.schema": []byte(schema), "avro.codec": []byte(codec)}))
	marker, countAndSize := make([]byte, 16), binary.AppendVarint(binary.AppendVarint(nil, 1), int64(len(block)))
	return bytes.NewReader(slices.Concat([]byte("Obj\x01"), header, marker, countAndSize, block, marker))
}
