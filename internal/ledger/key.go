package ledger

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const keyName = "countersign"

// Key signs a ledger.
type Key struct {
	signer note.Signer
	public string
}

// GenerateKey returns the text of a new private key.
func GenerateKey() (string, error) {
	private, _, err := note.GenerateKey(rand.Reader, keyName)
	return private, err
}

// ParseKey reads the text of a private key. Its error never quotes that text.
func ParseKey(text string) (*Key, error) {
	text = strings.TrimSpace(text)
	signer, err := note.NewSigner(text)
	if err != nil {
		return nil, errors.New("this is not a ledger key, which is one line that starts with PRIVATE+KEY+, as `countersign ledger keygen` prints it")
	}
	// The signer does not give its public half. The text is PRIVATE+KEY+name+hash+base64(algorithm, seed).
	secret, err := base64.StdEncoding.DecodeString(strings.SplitN(text, "+", 5)[4])
	if err != nil {
		return nil, err
	}
	public := ed25519.PublicKey(ed25519.NewKeyFromSeed(secret[1:])[ed25519.SeedSize:])
	key := &Key{signer: signer}
	key.public, err = note.NewEd25519VerifierKey(signer.Name(), public)
	return key, err
}

// Public is the key that verifies what this one signs.
func (k *Key) Public() string { return k.public }

func verifierOf(public string) (note.Verifier, error) {
	verifier, err := note.NewVerifier(public)
	if err != nil {
		return nil, errors.New("a ledger's public key looks like countersign+1a2b3c4d+AbC…, as in the `key` of a head")
	}
	return verifier, nil
}

// Begin signs the head of a new, empty ledger.
func (k *Key) Begin() (Head, error) {
	origin := keyName + "/" + strings.ToLower(rand.Text())
	return k.sign(Head{Origin: origin, Root: new(frontier).root()})
}

// TakeOver signs a head that a former key signed.
func (k *Key) TakeOver(head Head, formerKey string) (Head, error) {
	if err := head.Check(formerKey); err != nil {
		return Head{}, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return k.sign(head)
}

func (k *Key) sign(head Head) (Head, error) {
	signed, err := note.Sign(&note.Note{Text: head.text()}, k.signer)
	head.Key, head.Note = k.public, string(signed)
	return head, err
}

// Extension is all that one more entry adds to storage.
type Extension struct {
	Record Record
	// Hashes are stored from the index FirstHash on.
	Hashes    []tlog.Hash
	FirstHash int64
	Head      Head
}

// Extend numbers an entry and signs the head that follows from it. It builds only on a
// head that this key signed, and on stored hashes that give that head's root, so
// whoever can change the storage cannot have the change signed.
func (k *Key) Extend(head Head, stored tlog.HashReader, entry Entry) (Extension, error) {
	if err := head.Check(k.public); err != nil {
		return Extension{}, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	tree, err := readFrontier(head.Size, stored)
	if err != nil {
		return Extension{}, err
	}
	if tree.root() != head.Root {
		return Extension{}, errHashes
	}
	entry.Seq = head.Size + 1
	next := Extension{Record: sealed(entry), FirstHash: tlog.StoredHashCount(head.Size)}
	leaf := next.Record.hash()
	if next.Record.Signature, err = k.signer.Sign(leafStatement(head.Origin, leaf)); err != nil {
		return Extension{}, err
	}
	next.Hashes = tree.add(leaf)
	next.Head, err = k.sign(Head{Origin: head.Origin, Size: tree.size, Root: tree.root()})
	return next, err
}

// leafStatement is what an entry's signature covers. Its second line is no number, so it cannot pass for a head.
func leafStatement(origin string, leaf tlog.Hash) []byte {
	return fmt.Appendf(nil, "%s\nentry\n%s\n", origin, leaf)
}
