package service

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/internal/ledger"
	"countersign/internal/store"
	"countersign/register"
	"countersign/registry"
)

// erasurePatience is how long a request waits for its erasure, which goes on without it.
const erasurePatience = 30 * time.Second

// ErasureRequest asks that a person's fields leave every register.
type ErasureRequest struct {
	// Of is the kind of person, as registers list it under `erasure`.
	Of string `json:"of"`
	// Subject is the value that names them: a string or a whole number.
	Subject json.RawMessage `json:"subject"`
}

// ErasureView is how far an erasure has come.
type ErasureView struct {
	ID          int64     `json:"id"`
	Of          string    `json:"of"`
	RequestedBy string    `json:"requested_by"`
	RequestedAt time.Time `json:"requested_at"`
	// State is pending or done.
	State     string           `json:"state"`
	Registers []ErasedRegister `json:"registers"`
}

// ErasedRegister is one register's part in an erasure.
type ErasedRegister struct {
	Name string `json:"name"`
	// Rows counts the rows that lost a value, staged ones included.
	Rows int64 `json:"rows"`
	Done bool  `json:"done"`
}

// ErasureAnswer also says where the fields are still held. Since its statements name the person, it is given once and not kept.
type ErasureAnswer struct {
	ErasureView
	Tables []HoldingTable `json:"tables"`
	Topics []HoldingTopic `json:"topics"`
}

func (r ErasureRequest) subject() (string, error) {
	var text string
	if json.Unmarshal(r.Subject, &text) != nil && strings.Trim(string(r.Subject), "-0123456789") == "" {
		text = string(r.Subject)
	}
	if strings.TrimSpace(text) == "" {
		return "", Refuse(Invalid, "An erasure needs a `subject`: the string or whole number that names the person, exactly as the events have it.")
	}
	return text, nil
}

// Erase removes a person's listed fields from every register that knows their kind, and keeps them out.
func (s *Service) Erase(ctx context.Context, caller auth.Caller, request ErasureRequest) (*ErasureAnswer, error) {
	if caller.Kind == auth.Agent {
		return nil, Refuse(Forbidden, "An agent may never order an erasure, and %s is one. Ask a person of the register's module.", caller.Name)
	}
	if err := need(caller, auth.ScopeErase); err != nil {
		return nil, err
	}
	subject, err := request.subject()
	if err != nil {
		return nil, err
	}
	answer := &ErasureAnswer{}
	err = s.writeAs(ctx, caller, func(w *writer) error {
		registers, err := w.registersKnowing(ctx, request.Of)
		if err != nil {
			return err
		}
		if err := mayErase(w.catalog, caller, registers); err != nil {
			return err
		}
		if answer.Tables, answer.Topics, err = w.holders(ctx, registers, request.Of, subject); err != nil {
			return err
		}
		if answer.Tables, err = w.forget(ctx, registers, answer.Tables, request.Of, subject); err != nil {
			return err
		}
		answer.ID, err = s.recordErasure(ctx, w, caller, request.Of, subject, registers)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.settleNow(ctx)
	answer.ErasureView, err = s.awaitErasure(ctx, answer.ID)
	return answer, err
}

func (w *writer) registersKnowing(ctx context.Context, kind string) ([]store.Register, error) {
	all, err := w.tx.Registers(ctx)
	if err != nil {
		return nil, err
	}
	kinds := map[string]bool{}
	knowing := slices.DeleteFunc(all, func(r store.Register) bool {
		for _, entry := range r.Layout.Erasure {
			kinds[entry.Of] = true
		}
		return len(erasableOf(r.Layout, kind)) == 0
	})
	switch {
	case len(kinds) == 0:
		return nil, Refuse(Invalid, "No register lists anything under `erasure`, so there is nothing to erase.")
	case len(knowing) == 0:
		return nil, Refuse(Invalid, "No register knows people of the kind %.80q. Set `of` to one of: %s.", kind, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	return knowing, nil
}

func erasableOf(layout *register.Layout, kind string) []document.Erasable {
	return slices.DeleteFunc(slices.Clone(layout.Erasure), func(entry document.Erasable) bool { return entry.Of != kind })
}

// mayErase admits any service, since an administrator gave it the scope, and a person of a module that has one of the registers.
func mayErase(catalog *registry.Catalog, caller auth.Caller, registers []store.Register) error {
	var modules []string
	for _, r := range registers {
		access := accessTo(catalog, caller, r.Layout)
		if access.owns || caller.Kind == auth.Service {
			return nil
		}
		modules = append(modules, access.modules...)
	}
	slices.Sort(modules)
	return Refuse(Forbidden, "This erasure is for a person of %s to order, and %s is not one. Ask one of them.",
		strings.Join(slices.Compact(modules), " or "), caller.Name)
}

func (s *Service) recordErasure(ctx context.Context, w *writer, caller auth.Caller, kind, subject string, registers []store.Register) (int64, error) {
	if err := s.registers.landing.CheckErasureKey(ctx, w.tx.Queries); err != nil {
		return 0, err
	}
	entry := ledger.Entry{Type: "erasure.ordered", Actor: caller.Name}
	var ids []int32
	for _, r := range registers {
		doc, _ := w.catalog.Register(r.Layout.Name)
		ids, entry.Documents, entry.Modules = append(ids, r.ID), append(entry.Documents, doc.Ref().String()), append(entry.Modules, doc.Module)
	}
	slices.Sort(entry.Modules)
	entry.Modules = slices.Compact(entry.Modules)
	erasure := store.Erasure{Kind: kind, Hash: s.registers.landing.SubjectHash(kind, subject), RequestedBy: caller.Name, RequestedAt: w.now}
	id, err := w.tx.AddErasure(ctx, erasure, ids)
	if err != nil {
		return 0, err
	}
	// Not even the hash goes into the ledger, which can never forget.
	_, err = w.record(ctx, entry, map[string]any{"erasure": id, "of": kind})
	return id, err
}

func (s *Service) awaitErasure(ctx context.Context, id int64) (ErasureView, error) {
	patience := time.After(erasurePatience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		s.nudgeLanding()
		view, err := s.erasureView(ctx, id)
		if err != nil || view.State == "done" {
			return view, err
		}
		select {
		case <-time.After(pause):
		case <-patience:
			return view, nil
		case <-s.Draining():
			return view, nil
		}
	}
}

// Erasure says how far an erasure has come. Like its entry in the ledger, that is open to every principal.
func (s *Service) Erasure(ctx context.Context, caller auth.Caller, id int64) (ErasureView, error) {
	if !caller.Has(auth.ScopeErase) {
		if err := need(caller, auth.ScopeRead); err != nil {
			return ErasureView{}, err
		}
	}
	return s.erasureView(ctx, id)
}

func (s *Service) erasureView(ctx context.Context, id int64) (ErasureView, error) {
	erasure, err := s.store.Erasure(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return ErasureView{}, Refuse(NotFound, "There is no erasure %d. The ledger lists them, with the type erasure.ordered.", id)
	} else if err != nil {
		return ErasureView{}, err
	}
	view := ErasureView{ID: id, Of: erasure.Kind, RequestedBy: erasure.RequestedBy, RequestedAt: erasure.RequestedAt.UTC(), State: "done"}
	tasks, err := s.store.ErasureTasks(ctx, id)
	for _, task := range tasks {
		if view.Registers = append(view.Registers, ErasedRegister{Name: task.Name, Rows: task.Rows, Done: task.Done}); !task.Done {
			view.State = "pending"
		}
	}
	return view, err
}
