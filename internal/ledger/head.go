package ledger

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// ErrBroken marks a stored ledger that is not the one that was signed.
var ErrBroken = errors.New("the ledger was changed outside Countersign")

// Head is a signed statement of how many entries a ledger has, and of their root hash.
type Head struct {
	// Origin tells one ledger from another.
	Origin string `json:"origin"`
	Size   int64  `json:"size"`
	Root   string `json:"root"`
	// Key is the public key that signed Note.
	Key string `json:"key"`
	// Note is the three facts above as a signed checkpoint (c2sp.org/tlog-checkpoint).
	Note string `json:"note"`
}

func (h Head) text() string { return fmt.Sprintf("%s\n%d\n%s\n", h.Origin, h.Size, h.Root) }

// Check returns an error unless this public key signed the head.
func (h Head) Check(key string) error {
	verifier, err := verifierOf(key)
	if err != nil {
		return err
	}
	opened, err := note.Open([]byte(h.Note), note.VerifierList(verifier))
	if err != nil || opened.Text != h.text() {
		return fmt.Errorf("the head of %d entries is not signed by the key %s", h.Size, key)
	}
	return nil
}

// Continues returns ErrBroken unless the ledger at this head starts with the one at an earlier head.
func (h Head) Continues(earlier Head, hashes tlog.HashReader) error {
	switch {
	case h.Origin != earlier.Origin:
		return fmt.Errorf("%w: %s stands where %s was", ErrBroken, h.Origin, earlier.Origin)
	case h.Size < earlier.Size:
		return fmt.Errorf("%w: it has gone back from %d entries to %d", ErrBroken, earlier.Size, h.Size)
	case earlier.Size == 0, h.Size == earlier.Size && h.Root == earlier.Root:
		return nil
	}
	proof, err := h.ProveConsistency(earlier.Size, hashes)
	if err == nil && proof.FromRoot != earlier.Root {
		return fmt.Errorf("%w: its first %d entries are not those that were signed before", ErrBroken, earlier.Size)
	}
	return err
}

// InclusionProof shows that an entry is under a head.
type InclusionProof struct {
	Head   Head             `json:"head"`
	Record Record           `json:"entry"`
	Leaf   []byte           `json:"leaf"`
	Hashes tlog.RecordProof `json:"hashes"`
}

// ProveInclusion returns a proof that it has checked, or ErrBroken.
func (h Head) ProveInclusion(record Record, hashes tlog.HashReader) (InclusionProof, error) {
	proof, err := tlog.ProveRecord(h.Size, record.Seq-1, hashes)
	if err != nil {
		return InclusionProof{}, err
	}
	root, err := tlog.ParseHash(h.Root)
	if err != nil || tlog.CheckRecord(proof, h.Size, root, record.Seq-1, record.hash()) != nil {
		return InclusionProof{}, fmt.Errorf("%w: entry %d is not under the signed head", ErrBroken, record.Seq)
	}
	return InclusionProof{Head: h, Record: record, Leaf: record.Leaf(), Hashes: proof}, nil
}

// ConsistencyProof shows that the ledger at a head starts with the From entries whose root is FromRoot.
type ConsistencyProof struct {
	Head     Head           `json:"head"`
	From     int64          `json:"from"`
	FromRoot string         `json:"from_root"`
	Hashes   tlog.TreeProof `json:"hashes"`
}

// ProveConsistency returns a proof that it has checked, or ErrBroken.
func (h Head) ProveConsistency(from int64, hashes tlog.HashReader) (ConsistencyProof, error) {
	proof, err := tlog.ProveTree(h.Size, from, hashes)
	if err != nil {
		return ConsistencyProof{}, err
	}
	fromRoot, err := tlog.TreeHash(from, hashes)
	if err != nil {
		return ConsistencyProof{}, err
	}
	root, err := tlog.ParseHash(h.Root)
	if err != nil || tlog.CheckTree(proof, h.Size, root, from, fromRoot) != nil {
		return ConsistencyProof{}, errHashes
	}
	return ConsistencyProof{Head: h, From: from, FromRoot: fromRoot.String(), Hashes: proof}, nil
}

var errHashes = fmt.Errorf("%w: its stored hashes do not give the signed root", ErrBroken)

// frontier is the roots of a tree's complete subtrees, by their place in
// tlog's storage. It is all that is needed to add a leaf and to find the root.
type frontier struct {
	size   int64
	hashes map[int64]tlog.Hash
}

func frontierIndexes(size int64) []int64 {
	var indexes []int64
	for level := bits.Len64(uint64(size)) - 1; level >= 0; level-- {
		if count := size >> level; count%2 == 1 {
			indexes = append(indexes, tlog.StoredHashIndex(level, count-1))
		}
	}
	return indexes
}

func readFrontier(size int64, stored tlog.HashReader) (*frontier, error) {
	indexes := frontierIndexes(size)
	hashes, err := stored.ReadHashes(indexes)
	if err != nil {
		return nil, err
	}
	f := &frontier{size: size, hashes: map[int64]tlog.Hash{}}
	for i, index := range indexes {
		f.hashes[index] = hashes[i]
	}
	return f, nil
}

// ReadHashes serves tlog, which asks for nothing off the frontier when it adds a leaf or finds the root.
func (f *frontier) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = f.hashes[index]
	}
	return hashes, nil
}

// add returns the hashes that a new leaf brings, which belong in storage from tlog.StoredHashCount(size before) on.
func (f *frontier) add(leaf tlog.Hash) []tlog.Hash {
	added, _ := tlog.StoredHashesForRecordHash(f.size, leaf, f) // ReadHashes cannot fail.
	f.hashes[tlog.StoredHashCount(f.size)+int64(len(added))-1] = added[len(added)-1]
	f.size++
	needed := frontierIndexes(f.size)
	for index := range f.hashes {
		if !slices.Contains(needed, index) {
			delete(f.hashes, index)
		}
	}
	return added
}

func (f *frontier) root() string {
	root, _ := tlog.TreeHash(f.size, f) // ReadHashes cannot fail.
	return root.String()
}
