package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"countersign/internal/auth"
	"countersign/internal/ledger"
	"countersign/internal/store"
)

const maxRedactionReason = 4 << 10

// RedactionRequest asks to destroy free text.
type RedactionRequest struct {
	// Fields names the texts of the entry. None stands for all.
	Fields []string `json:"fields,omitempty"`
	Reason string   `json:"reason"`
}

// RedactionResult says what was redacted.
type RedactionResult struct {
	ledger.Redaction
	// RecordedAs is the entry that records the redaction.
	RecordedAs int64 `json:"recorded_as"`
	// Copies are other entries that still hold one of the same texts, as an amendment may.
	Copies []int64 `json:"copies"`
}

// Redact destroys free text of an entry, on the record.
func (s *Service) Redact(ctx context.Context, caller auth.Caller, seq int64, request RedactionRequest) (result RedactionResult, err error) {
	if err := needAdmin(caller); err != nil {
		return result, err
	}
	if strings.TrimSpace(request.Reason) == "" || len(request.Reason) > maxRedactionReason {
		return result, Refuse(Invalid, "Give a `reason` of at most %d bytes. It goes on the record, so do not repeat the text in it.", maxRedactionReason)
	}
	err = s.writeAs(ctx, caller, func(w *writer) error {
		target, err := w.tx.Record(ctx, seq)
		if errors.Is(err, store.ErrNotFound) {
			return Refuse(NotFound, "There is no entry %d. The ledger has %d.", seq, w.head.LedgerSize)
		}
		if err != nil {
			return err
		}
		result.Seq = seq
		if result.Fields, err = fieldsToRedact(target, request.Fields); err != nil {
			return err
		}
		if result.Copies, err = w.tx.Redact(ctx, seq, result.Fields); err != nil {
			return err
		}
		result.RecordedAs, err = w.record(ctx, ledger.Entry{
			Type: ledger.TypeRedacted, Actor: caller.Name,
			Proposal: target.Proposal, Modules: target.Modules, Documents: target.Documents,
			Texts: map[string]string{"reason": request.Reason},
		}, result.Redaction)
		return err
	})
	return result, err
}

func fieldsToRedact(target ledger.Record, asked []string) ([]string, error) {
	if len(target.Texts) == 0 {
		return nil, Refuse(Invalid, "Entry %d holds no free text, and nothing else can be redacted.", target.Seq)
	}
	known := slices.Sorted(maps.Keys(target.Texts))
	if len(asked) == 0 {
		asked = known
	}
	var fields []string
	for _, field := range slices.Compact(slices.Sorted(slices.Values(asked))) {
		text, exists := target.Texts[field]
		if !exists {
			return nil, Refuse(Invalid, "Entry %d has no text %q. It has: %s.", target.Seq, field, strings.Join(known, ", "))
		}
		if target.Salts[field] != nil || text != ledger.Redacted {
			fields = append(fields, field)
		}
	}
	if len(fields) == 0 {
		return nil, Refuse(Conflict, "In entry %d, that has been redacted already.", target.Seq)
	}
	return fields, nil
}
