package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/text/encoding/unicode"
)

// book is a ledger in memory.
type book struct {
	key      *Key
	heads    []Head
	hashes   []tlog.Hash
	records  []Record
	revision int64
	catalog  Inventory
}

var bookTime = time.Unix(1_700_000_000, 0)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newBook(entries int) *book {
	key := must(ParseKey(must(GenerateKey())))
	b := &book{key: key, heads: []Head{must(key.Begin())}}
	for i := range entries {
		b.add(Entry{Type: "note.made", Actor: "ann", Modules: []string{"planning"}, Texts: map[string]string{"comment": fmt.Sprint("Grüße ", i)}},
			map[string]any{"n": i, "html": "<&>"})
	}
	return b
}

func (b *book) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	for _, index := range indexes {
		hashes = append(hashes, b.hashes[index])
	}
	return hashes, nil
}

func (b *book) head() Head { return b.heads[len(b.heads)-1] }

func (b *book) add(entry Entry, facts any) {
	entry.Time, entry.Data = bookTime, must(json.Marshal(facts))
	next := must(b.key.Extend(b.head(), b, entry))
	b.hashes = append(b.hashes[:next.FirstHash], next.Hashes...)
	b.heads, b.records = append(b.heads, next.Head), append(b.records, next.Record)
}

// cut makes the ledger shorter, as only the holder of an old head can.
func (b *book) cut(size int) { b.heads, b.records = b.heads[:size+1], b.records[:size] }

func (b *book) blank(seq int) {
	b.records[seq-1].Texts["comment"] = Redacted
	delete(b.records[seq-1].Salts, "comment")
}

func (b *book) export() string {
	var export bytes.Buffer
	export.Write(must(json.Marshal(Preface{Format: Format, Head: b.head(), Revision: b.revision, Catalog: b.catalog})))
	for _, record := range b.records {
		export.WriteByte('\n')
		export.Write(must(json.Marshal(record)))
	}
	return export.String() + "\n"
}

// faults verifies an export, and spells its problems as "fault seq, fault seq".
func faults(t *testing.T, export string, trust Trust) string {
	t.Helper()
	report, err := VerifyExport(strings.NewReader(export), trust)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, problem := range report.Problems {
		found = append(found, fmt.Sprint(problem.Fault, " ", problem.Seq))
	}
	if report.OK != (len(found) == 0) {
		t.Errorf("OK is %v with the problems %v", report.OK, found)
	}
	return strings.Join(found, ", ")
}

func TestLeafBytesNeverChange(t *testing.T) {
	record := Record{
		Entry: Entry{
			Seq: 7, Time: time.Date(2026, 3, 1, 13, 0, 0, 1000, time.FixedZone("", 3600)), Type: "a.b", Actor: "zoë", Proposal: 3,
			Modules: []string{"m", "n"}, Data: json.RawMessage(`{"b": "<", "a": 1.0}`), Texts: map[string]string{"title": "left out"},
		},
		Seals: map[string][]byte{"title": []byte("T"), "comment": []byte("C")},
	}
	const want = `19:countersign-entry-1,1:7,30:2026-03-01T12:00:00.000001000Z,3:a.b,4:zoë,1:3,1:2,1:m,1:n,1:0,` +
		`22:{"b":"\u003c","a":1.0},1:2,7:comment,1:C,5:title,1:T,`
	if got := string(record.Leaf()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestVerificationNamesWhatWasDone(t *testing.T) {
	swapContents := func(b *book, i, j int) {
		b.records[i-1], b.records[j-1] = b.records[j-1], b.records[i-1]
		b.records[i-1].Seq, b.records[j-1].Seq = int64(i), int64(j)
	}
	redaction := func(b *book) { b.add(Entry{Type: TypeRedacted}, Redaction{Seq: 4, Fields: []string{"comment"}}) }
	for name, c := range map[string]struct {
		tamper func(*book)
		want   string
	}{
		"nothing":            {func(*book) {}, ""},
		"more entries":       {func(b *book) { b.add(Entry{Type: "a.b"}, nil) }, ""},
		"actor":              {func(b *book) { b.records[3].Actor = "bob" }, "edited 4"},
		"type":               {func(b *book) { b.records[3].Type = "a.b" }, "edited 4"},
		"time":               {func(b *book) { b.records[3].Time = b.records[3].Time.Add(1) }, "edited 4"},
		"proposal":           {func(b *book) { b.records[3].Proposal = 1 }, "edited 4"},
		"module to document": {func(b *book) { b.records[3].Documents, b.records[3].Modules = b.records[3].Modules, nil }, "edited 4"},
		"two edits":          {func(b *book) { b.records[0].Data, b.records[8].Data = nil, nil }, "edited 1, edited 9"},
		"text with its seal": {func(b *book) { b.records[3].Seals["comment"] = seal(b.records[3].Salts["comment"], "x") }, "edited 4"},
		"first dropped":      {func(b *book) { b.records = b.records[1:] }, "dropped 1"},
		"two dropped":        {func(b *book) { b.records = slices.Delete(b.records, 3, 5) }, "dropped 4"},
		"lines swapped":      {func(b *book) { b.records[2], b.records[3] = b.records[3], b.records[2] }, "swapped 3"},
		"neighbours swapped": {func(b *book) { swapContents(b, 3, 4) }, "swapped 4, swapped 3"},
		"far ones swapped":   {func(b *book) { swapContents(b, 2, 7) }, "swapped 2"},
		"repeated":           {func(b *book) { b.records = slices.Insert(b.records, 3, b.records[3]) }, "added 4"},
		"end cut":            {func(b *book) { b.records = b.records[:7] }, "truncated 8, truncated 8"},
		"end and head cut":   {func(b *book) { b.cut(7) }, "truncated 8"},
		"beyond the head":    {func(b *book) { b.add(Entry{Type: "a.b"}, nil); b.heads = b.heads[:10] }, "added 10"},
		"head forged":        {func(b *book) { b.heads[9].Root = b.heads[8].Root }, "key 0"},
		"rewritten with key": {func(b *book) { b.cut(8); b.add(Entry{Type: "a.b"}, nil) }, "rewritten 0"},
		"another ledger":     {func(b *book) { *b = *newBook(9) }, "key 0, rewritten 0"},
		"text changed":       {func(b *book) { b.records[3].Texts["comment"] = "x" }, "text 4"},
		"text deleted":       {func(b *book) { b.records[3].Texts = nil }, "text 4"},
		"text added":         {func(b *book) { b.records[3].Texts["title"] = "x" }, "text 4"},
		"text blanked":       {func(b *book) { b.blank(4) }, "text 4"},
		"text redacted":      {func(b *book) { b.blank(4); redaction(b) }, ""},
		"redaction undone":   {redaction, "text 4"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBook(9)
			saved := b.head()
			c.tamper(b)
			if got := faults(t, b.export(), Trust{Head: &saved}); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoChangedByteOfAnEntryPasses(t *testing.T) {
	export := newBook(1).export()
	for i := strings.Index(export, "\n"); i < len(export); i++ {
		changed := []byte(export)
		changed[i] ^= 0x10
		// The last character of base64 has spare bits, and the last byte is the line's end.
		if i == len(export)-1 || export[i+1] == '=' {
			continue
		}
		if report, err := VerifyExport(bytes.NewReader(changed), Trust{}); err == nil && report.OK {
			t.Errorf("this passes: %s", changed)
		}
	}
}

func TestAKeyInAnotherCaseCannotHideAnEdit(t *testing.T) {
	export := strings.Replace(newBook(1).export(), `"actor":"ann"`, `"actor":"bob","Actor":"ann"`, 1)
	if got := faults(t, export, Trust{}); !strings.HasPrefix(got, "edited 1") {
		t.Errorf("got %q", got)
	}
}

func TestFilesVerifyHoweverTheyWereSaved(t *testing.T) {
	b := newBook(3)
	wide := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(s string) string { return must(unicode.UTF16(order, mark).NewEncoder().String(s)) }
	}
	for name, save := range map[string]func(string) string{
		"BOM":             func(s string) string { return "\ufeff" + s },
		"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
		"CR":              strings.NewReplacer("\n", "\r").Replace,
		"blank lines":     strings.NewReplacer("\n", "\n \n").Replace,
		"no last newline": strings.TrimSpace,
		"through jq":      strings.NewReplacer(`\u003c`, "<", `\u0026`, "&", `":`, `": `).Replace,
		"UTF-16":          wide(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 unmarked": wide(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, file := range []string{b.export(), string(must(json.MarshalIndent(b.head(), "", " ")))} {
			head, err := ReadHead(strings.NewReader(save(file)))
			if err != nil || head != b.head() {
				t.Fatalf("%s: the head is %v, %v", name, head, err)
			}
			if got := faults(t, save(b.export()), Trust{Head: &head}); got != "" {
				t.Errorf("%s: %s", name, got)
			}
		}
	}
}

func TestWhatCannotBeReadGetsNoVerdict(t *testing.T) {
	export := newBook(3).export()
	for want, input := range map[string]io.Reader{
		"is empty":      strings.NewReader("\n"),
		"not an export": strings.NewReader(`{"items": []}`),
		"this release":  strings.NewReader(`{"format": "countersign-ledger-2"}`),
		"to its end":    io.MultiReader(strings.NewReader(export[:len(export)-40]), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		if _, err := VerifyExport(input, Trust{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryProofHoldsUnderTlog(t *testing.T) {
	b := newBook(19)
	for _, head := range b.heads[1:] {
		root := must(tlog.ParseHash(head.Root))
		for n := int64(1); n <= head.Size; n++ {
			included, continued := must(head.ProveInclusion(b.records[n-1], b)), must(head.ProveConsistency(n, b))
			err := errors.Join(
				tlog.CheckRecord(included.Hashes, head.Size, root, n-1, tlog.RecordHash(included.Leaf)),
				tlog.CheckTree(continued.Hashes, head.Size, root, n, must(tlog.ParseHash(b.heads[n].Root))),
				head.Continues(b.heads[n], b))
			if err != nil {
				t.Fatalf("%d under %d: %v", n, head.Size, err)
			}
		}
	}
}

func TestTheKeySignsNothingThatItDidNotBuild(t *testing.T) {
	for name, tamper := range map[string]func(*book){
		"a hash":      func(b *book) { b.hashes[len(b.hashes)-1][0]++ },
		"the size":    func(b *book) { b.heads[5].Size, b.heads[5].Root = 4, b.heads[4].Root },
		"another key": func(b *book) { key := b.key; *b = *newBook(5); b.key = key },
	} {
		b := newBook(5)
		tamper(b)
		if _, err := b.key.Extend(b.head(), b, Entry{}); !errors.Is(err, ErrBroken) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkVerifyExport(b *testing.B) {
	const entries = 2000
	export := newBook(entries).export()
	for b.Loop() {
		if !must(VerifyExport(strings.NewReader(export), Trust{})).OK {
			b.Fatal("it does not verify")
		}
	}
	b.ReportMetric(float64(entries*b.N)/b.Elapsed().Seconds(), "entries/s")
}
