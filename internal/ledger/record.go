package ledger

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"
)

// Redacted is what a text reads once it has been redacted.
const Redacted = "[redacted]"

// The types of the ledger's entries about itself.
const (
	TypeRedacted = "ledger.redacted"
	TypeRekeyed  = "ledger.rekeyed"
)

// Redaction is the data of a TypeRedacted entry.
type Redaction struct {
	Seq    int64    `json:"seq"`
	Fields []string `json:"fields"`
}

// Rekeying is the data of a TypeRekeyed entry, the first that the new key signs.
type Rekeying struct {
	FormerKey string `json:"former_key"`
	Key       string `json:"key"`
}

// Record is an entry with all that is needed to verify it.
type Record struct {
	Entry
	// Seals holds the salted hash of each text.
	Seals map[string][]byte `json:"seals,omitempty"`
	// Salts holds the salt of each text that has not been redacted.
	Salts     map[string][]byte `json:"salts,omitempty"`
	Signature []byte            `json:"signature"`
}

// sealed salts and hashes the texts of an entry. An empty text is no text.
func sealed(entry Entry) Record {
	record := Record{Entry: entry, Seals: map[string][]byte{}, Salts: map[string][]byte{}}
	record.Texts = map[string]string{}
	for field, text := range entry.Texts {
		if text == "" {
			continue
		}
		salt := make([]byte, sha256.Size)
		rand.Read(salt)
		record.Texts[field], record.Salts[field], record.Seals[field] = text, salt, seal(salt, text)
	}
	return record
}

func seal(salt []byte, text string) []byte {
	mac := hmac.New(sha256.New, salt)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// Leaf returns the bytes that the tree holds for a record: a run of netstrings,
// so that no JSON encoder has a say in them. Signed heads depend on these bytes,
// and they must never change. Another layout needs another first netstring.
func (r Record) Leaf() []byte {
	var leaf []byte
	put := func(values ...string) {
		for _, value := range values {
			leaf = fmt.Appendf(leaf, "%d:%s,", len(value), value)
		}
	}
	put("countersign-entry-1", strconv.FormatInt(r.Seq, 10), r.Time.UTC().Format("2006-01-02T15:04:05.000000000Z"))
	put(r.Type, r.Actor, strconv.FormatInt(r.Proposal, 10))
	for _, names := range [][]string{r.Modules, r.Documents} {
		put(strconv.Itoa(len(names)))
		put(names...)
	}
	put(string(normalJSON(r.Data)), strconv.Itoa(len(r.Seals)))
	for _, field := range slices.Sorted(maps.Keys(r.Seals)) {
		put(field, string(r.Seals[field]))
	}
	return leaf
}

func (r Record) hash() tlog.Hash { return tlog.RecordHash(r.Leaf()) }

// normalJSON drops the space between tokens and escapes <, >, &, U+2028 and U+2029,
// the two things that tools change when they pass JSON on. What is not JSON stays as it is.
func normalJSON(data []byte) []byte {
	var compact, escaped bytes.Buffer
	if json.Compact(&compact, data) != nil {
		return data
	}
	json.HTMLEscape(&escaped, compact.Bytes())
	return escaped.Bytes()
}
