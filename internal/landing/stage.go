package landing

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"countersign/internal/avro"
	"countersign/internal/landing/row"
	"countersign/internal/store"
)

// blockBytes is the size of one value in the staging table.
const blockBytes = 1 << 20

// The event times that every engine can show.
var (
	firstTime = time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	lastTime  = time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC).UnixMicro()
)

// Batch is records on their way into one register. Close it after use.
type Batch struct {
	Register store.Register

	l          *Landing
	current    *avro.Schema
	converters map[*avro.Schema]*row.Converter
	id, time   []int
	// blocks hold the rows, framed.
	blocks  [][]byte
	scratch []byte
	rows    int
	size    int64
}

// NewBatch starts a batch. The event's current schema gives the defaults of the fields that a record lacks.
func (l *Landing) NewBatch(r store.Register, current *avro.Schema) *Batch {
	return &Batch{
		Register: r, l: l, current: current, converters: map[*avro.Schema]*row.Converter{},
		id: row.IDs(r.Layout.Find(r.Layout.ID)), time: row.IDs(r.Layout.Find(r.Layout.Time)),
	}
}

// Close gives back the batch's share of memory.
func (b *Batch) Close() {
	b.l.held.Add(-b.size)
	b.blocks, b.rows, b.size = nil, 0, 0
}

// Add takes the record at the start of data, in Avro's binary encoding under any version of the
// event's schema, and returns what follows it. A bad record is an *avro.Error. After an error
// the batch is as it was.
func (b *Batch) Add(writer *avro.Schema, data []byte) (rest []byte, err error) {
	if rest, err = b.convert(writer, data); err != nil {
		return nil, err
	}
	return rest, b.keep()
}

// AddMessage is Add for data that must be exactly one record.
func (b *Batch) AddMessage(writer *avro.Schema, data []byte) error {
	rest, err := b.convert(writer, data)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return &avro.Error{Message: fmt.Sprintf("%d bytes follow the end of the record, so it was written with another schema", len(rest))}
	}
	return b.keep()
}

// convert leaves a record's row in scratch.
func (b *Batch) convert(writer *avro.Schema, data []byte) (rest []byte, err error) {
	layout := b.Register.Layout
	converter := b.converters[writer]
	if converter == nil {
		converter = row.NewConverter(layout, writer, b.current)
		b.converters[writer] = converter
	}
	if b.scratch, rest, err = converter.Convert(b.scratch[:0], data); err != nil {
		return nil, err
	}
	if id := row.Get(b.scratch, b.id...); id.Form == row.Null || id.Form == row.Bytes && len(id.Data) == 0 {
		return nil, &avro.Error{Path: layout.ID, Message: "the event's id is empty, so a repeat could not be told from a new event"}
	}
	if at := row.Get(b.scratch, b.time...); at.Form == row.Null || at.Int < firstTime || at.Int > lastTime {
		return nil, &avro.Error{Path: layout.Time, Message: "the event's time is not within the years 1 to 9999; check its unit"}
	}
	return rest, nil
}

func (b *Batch) keep() error {
	// The rest is what staging needs for each row, so that many tiny rows count too.
	size := int64(len(b.scratch)) + 48
	if b.size+size > MaxBatchBytes {
		return ErrBatchSize
	}
	if err := b.l.hold(size); err != nil {
		return err
	}
	if n := len(b.blocks); n == 0 {
		b.blocks = append(b.blocks, nil)
	} else if len(b.blocks[n-1])+int(size) > blockBytes {
		b.blocks = append(b.blocks, make([]byte, 0, blockBytes))
	}
	last := &b.blocks[len(b.blocks)-1]
	*last, b.rows, b.size = row.Frame(*last, b.scratch), b.rows+1, b.size+size
	return nil
}

// Len is the number of records that the batch has taken.
func (b *Batch) Len() int { return b.rows }

// Receipt says what became of a batch's records.
type Receipt struct {
	Accepted int `json:"accepted"`
	// Duplicates have an id that was already taken, and Expired are older than the retention.
	Duplicates int `json:"duplicates"`
	Expired    int `json:"expired"`
}

// Stage makes a batch durable when the transaction commits, together with whatever else the
// caller writes in it. Stage several batches in the order of their registers' IDs. The batch is
// left as it was, so a transaction that failed can be tried again.
func (l *Landing) Stage(ctx context.Context, tx *store.Tx, b *Batch) (Receipt, error) {
	var kinds []string
	for _, entry := range b.Register.Layout.Erasure {
		kinds = append(kinds, entry.Of)
	}
	admission, err := tx.Admit(ctx, b.Register.ID, kinds)
	if err != nil || b.rows == 0 {
		return Receipt{}, err
	}
	if admission.StagedBytes >= l.StagingLimit {
		return Receipt{}, ErrFull
	}
	rows, receipt, err := b.fresh(ctx, tx)
	if err != nil || len(rows) == 0 {
		return receipt, err
	}
	if admission.Erasures {
		if err := b.keepErased(ctx, tx, rows); err != nil {
			return Receipt{}, err
		}
	}
	return receipt, tx.Stage(ctx, b.Register.ID, pack(rows), l.Now())
}

// fresh records the ids of the batch, and returns the rows that are neither repeats nor expired.
func (b *Batch) fresh(ctx context.Context, tx *store.Tx) (rows [][]byte, receipt Receipt, err error) {
	since := cutoff(b.Register.Layout, b.l.Now())
	rows, hashes := make([][]byte, 0, b.rows), make([][16]byte, 0, b.rows)
	salted := []byte(b.Register.UUID)
	for _, block := range b.blocks {
		for r := range row.All(block) {
			if row.Get(r, b.time...).Int < since {
				receipt.Expired++
				continue
			}
			salted = row.Append(salted[:len(b.Register.UUID)], 0, row.Get(r, b.id...))
			sum := sha256.Sum256(salted)
			rows, hashes = append(rows, r), append(hashes, [16]byte(sum[:]))
		}
	}
	sorted := slices.Clone(hashes)
	slices.SortFunc(sorted, func(a, b [16]byte) int { return bytes.Compare(a[:], b[:]) })
	sorted = slices.Compact(sorted)
	repeated, err := tx.MarkSeen(ctx, sorted, b.l.Now())
	if err != nil {
		return nil, receipt, err
	}
	if len(repeated) > 0 || len(sorted) < len(rows) {
		rows = firstOfEach(rows, hashes, repeated)
	}
	receipt.Accepted, receipt.Duplicates = len(rows), len(hashes)-len(rows)
	return rows, receipt, nil
}

func firstOfEach(rows [][]byte, hashes, repeated [][16]byte) [][]byte {
	seen := make(map[[16]byte]bool, len(hashes))
	for _, hash := range repeated {
		seen[hash] = true
	}
	kept := rows[:0]
	for i, hash := range hashes {
		if !seen[hash] {
			seen[hash], kept = true, append(kept, rows[i])
		}
	}
	return kept
}

// keepErased scrubs the rows that date from before the request of someone whom they name.
func (b *Batch) keepErased(ctx context.Context, tx *store.Tx, rows [][]byte) error {
	if err := b.l.CheckErasureKey(ctx, tx.Queries); err != nil {
		return err
	}
	all := b.l.subjectsOf(b.Register.Layout)
	var hashes [][]byte
	requested := map[string]int64{}
	note := func(hash string) bool {
		if _, noted := requested[hash]; !noted {
			requested[hash], hashes = firstTime-1, append(hashes, []byte(hash))
		}
		return false
	}
	for _, r := range rows {
		scrub(r, all, note)
	}
	erasures, err := tx.ErasuresOf(ctx, hashes)
	if err != nil || len(erasures) == 0 {
		return err
	}
	for _, e := range erasures {
		requested[string(e.Hash)] = max(requested[string(e.Hash)], e.RequestedAt.UnixMicro())
	}
	for i, r := range rows {
		at := row.Get(r, b.time...).Int
		rows[i] = scrub(r, all, func(hash string) bool { return at <= requested[hash] })
	}
	return nil
}

// pack puts rows into blocks.
func pack(rows [][]byte) []store.Block {
	var blocks []store.Block
	for len(rows) > 0 {
		some, size := fill(rows, blockBytes, func(r []byte) int { return len(r) + 2 })
		block := make([]byte, 0, size)
		for _, r := range some {
			block = row.Frame(block, r)
		}
		blocks, rows = append(blocks, store.Block{Rows: len(some), Data: block}), rows[len(some):]
	}
	return blocks
}
