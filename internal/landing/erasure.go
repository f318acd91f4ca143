package landing

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"countersign/internal/landing/datafile"
	"countersign/internal/landing/metadata"
	"countersign/internal/landing/row"
	"countersign/internal/store"
	"countersign/register"
)

// keyMarkBytes at the start of each hash tell which key made it.
const keyMarkBytes = 8

var errOtherSecret = errors.New("people were erased under another --erasure-secret, and could not be kept out with this one; give every instance the secret that was used then, or none if there was none")

func (l *Landing) loadErasureKey(ctx context.Context) error {
	stored, err := l.Store.ErasureKey(ctx, []byte(rand.Text()+rand.Text()))
	if err != nil {
		return err
	}
	l.erasureKey = append(stored, l.ErasureSecret...)
	mark := sha256.Sum256(append([]byte("mark"), l.erasureKey...))
	l.keyMark = mark[:keyMarkBytes:keyMarkBytes]
	return l.CheckErasureKey(ctx, l.Store.Queries)
}

// CheckErasureKey fails if any erasure was hashed with another key than this instance's.
func (l *Landing) CheckErasureKey(ctx context.Context, q store.Queries) error {
	other, err := q.ErasedUnderOtherKey(ctx, l.keyMark)
	if other {
		return errOtherSecret
	}
	return err
}

// SubjectHash is all that is kept of the value that names a person of some kind.
func (l *Landing) SubjectHash(kind, subject string) []byte {
	// Letter case means nothing in a UUID, and producers differ in it.
	if len(subject) == len(uuid.Nil.String()) && uuid.Validate(subject) == nil {
		subject = strings.ToLower(subject)
	}
	mac := hmac.New(sha256.New, l.erasureKey)
	mac.Write([]byte(kind + "\x00" + subject))
	return mac.Sum(l.keyMark)
}

// subjects hashes the values of one eraser's subject column. People recur, so it remembers many.
type subjects struct {
	*row.Eraser
	l      *Landing
	hashes map[string]string
	entry  []byte
}

func (l *Landing) subjectsOf(layout *register.Layout) []*subjects {
	var all []*subjects
	for _, entry := range layout.Erasure {
		all = append(all, &subjects{Eraser: row.NewEraser(layout, entry), l: l, hashes: map[string]string{}})
	}
	return all
}

func (s *subjects) hash(v row.Value) string {
	const remembered = 100_000
	s.entry = row.Append(s.entry[:0], 0, v)
	hash, known := s.hashes[string(s.entry)]
	if !known {
		if len(s.hashes) == remembered {
			clear(s.hashes)
		}
		hash = string(s.l.SubjectHash(s.Of, row.Text(s.Subject.Column().Type, v)))
		s.hashes[string(s.entry)] = hash
	}
	return hash
}

// scrub removes from a row the fields of everyone whose hash is wanted. All the subjects are
// looked for first, since one entry's fields may include another's subject.
func scrub(r []byte, all []*subjects, wanted func(hash string) bool) []byte {
	result := r
	for _, s := range all {
		result = s.Erase(result, r, func(v row.Value) bool { return wanted(s.hash(v)) })
	}
	return result
}

// Erase carries out the requests that a register has open.
func (l *Landing) Erase(ctx context.Context, id int32) error { return l.erase(ctx, id, true) }

func (l *Landing) erase(ctx context.Context, id int32, wait bool) error {
	open, err := l.Store.OpenErasures(ctx, id)
	if err != nil || len(open) == 0 {
		return err
	}
	if err := l.CheckErasureKey(ctx, l.Store.Queries); err != nil {
		return err
	}
	// After this, whatever is staged without regard to these requests is there to be found.
	if err := l.Store.AwaitSenders(ctx, id); err != nil {
		return err
	}
	err = l.edit(ctx, id, wait, func(e *edit) error {
		p := &purge{edit: e, subjects: l.subjectsOf(e.Register.Layout), rows: map[string]int64{}}
		return p.run(ctx, open)
	})
	if err != nil {
		return err
	}
	// The replaced files can only go once the table without them is committed. A crash
	// in between leaves the tasks open, and they are done again from the start.
	return l.edit(ctx, id, true, func(e *edit) error {
		if err := e.sweep(ctx); err != nil {
			return err
		}
		for _, erasure := range open {
			if err := e.tx.AdvanceErasure(ctx, erasure.ID, id, 0, true); err != nil {
				return err
			}
		}
		return nil
	})
}

// purge is the edit that erases some people.
type purge struct {
	*edit
	subjects []*subjects
	// rows has the hash of each of them, and counts the rows that have changed.
	rows map[string]int64
}

func (p *purge) run(ctx context.Context, open []store.Erasure) error {
	for _, erasure := range open {
		p.rows[string(erasure.Hash)] = 0
	}
	if err := p.staging(ctx); err != nil {
		return err
	}
	for _, f := range p.Files {
		if err := p.file(ctx, f); err != nil {
			return err
		}
	}
	// Even if no present file names them, one that was replaced or has expired may.
	p.operation, p.forget = "overwrite", true
	if err := p.commit(ctx); err != nil {
		return err
	}
	if _, err := p.tx.TakeGarbage(ctx, p.Register.ID, p.now.AddDate(1, 0, 0)); err != nil {
		return err
	}
	for _, erasure := range open {
		if err := p.tx.AdvanceErasure(ctx, erasure.ID, p.Register.ID, p.rows[string(erasure.Hash)], false); err != nil {
			return err
		}
	}
	return nil
}

func (p *purge) wanted(hash string) bool {
	_, wanted := p.rows[hash]
	return wanted
}

// block scrubs the rows of a block. It returns nil if none changes.
func (p *purge) block(block []byte) []byte {
	scrubbed := make([]byte, 0, len(block))
	var named []string
	note := func(hash string) bool {
		if p.wanted(hash) && !slices.Contains(named, hash) {
			named = append(named, hash)
		}
		return p.wanted(hash)
	}
	for r := range row.All(block) {
		named = named[:0]
		after := scrub(r, p.subjects, note)
		if len(after) < len(r) {
			for _, hash := range named {
				p.rows[hash]++
			}
		}
		scrubbed = row.Frame(scrubbed, after)
	}
	if len(scrubbed) == len(block) {
		return nil
	}
	return scrubbed
}

func (p *purge) staging(ctx context.Context) error {
	id := p.Register.ID
	backlog, err := p.tx.Staged(ctx, id)
	if err != nil {
		return err
	}
	for after := int64(0); after < backlog.Last; {
		blocks, err := p.tx.StagedBlocks(ctx, id, after)
		if err != nil || len(blocks) == 0 {
			return err
		}
		blocks, _ = fill(blocks, p.l.FileBytes, func(b store.StagedBlock) int { return b.Bytes })
		scrubbed := map[int64][]byte{}
		if err := p.tx.ReadStaged(ctx, id, blocks, func(seq int64, data []byte) { scrubbed[seq] = p.block(data) }); err != nil {
			return err
		}
		for _, b := range blocks {
			if after = b.Seq; scrubbed[b.Seq] == nil {
				continue
			}
			if err := p.tx.Restage(ctx, id, b, scrubbed[b.Seq]); err != nil {
				return err
			}
		}
	}
	return nil
}

// file rewrites a file if it names anyone, which reading the subject columns tells.
func (p *purge) file(ctx context.Context, f *metadata.File) error {
	named := false
	err := p.inspect(ctx, f, func(file *datafile.File) (err error) {
		for _, s := range p.subjects {
			if named, err = file.Holds(s.Subject.Column(), func(v row.Value) bool { return p.wanted(s.hash(v)) }); named || err != nil {
				break
			}
		}
		return err
	})
	if err != nil || !named {
		return err
	}
	block, err := p.remove(ctx, f)
	if err != nil {
		return err
	}
	if block = p.block(block); block == nil {
		p.removed = p.removed[:len(p.removed)-1]
		return nil
	}
	return p.add(ctx, block)
}
