package service

import (
	"context"
	"encoding/json"
	"fmt"

	"countersign/internal/finding"
	"countersign/internal/memory"
	"countersign/internal/store"
	"countersign/registry"
)

// planned is some changes with their plan. It is never changed.
type planned struct {
	changes []registry.Change
	plan    *registry.Plan
	// askedPeople are the keys of the people that the plan has asked about.
	askedPeople []string
}

// planKey is equal wherever a plan comes out the same to the last byte.
type planKey struct {
	digest   string
	revision int64
	people   uint64
}

func (at *snapshot) planKey(digest string) planKey {
	return planKey{digest, at.head.Revision, at.people}
}

func (at *snapshot) plan(changes []registry.Change, addressee string) *registry.Plan {
	return at.planChanges(changes, addressee).plan
}

func (at *snapshot) planChanges(changes []registry.Change, addressee string) planned {
	made := planned{changes: changes}
	if addressee != "" {
		made.plan = at.catalog.PlanAction(addressee)
	} else {
		made.plan = at.catalog.Plan(changes, at.directory.notingPeople(&made.askedPeople))
	}
	return made
}

// planStored reads the changes of a proposal's present draft, and plans them.
func (at *snapshot) planStored(ctx context.Context, q store.Queries, p store.Proposal) (planned, error) {
	changes, err := storedChanges(ctx, q, p.ID, p.Number)
	if err != nil {
		return planned{}, err
	}
	made := at.planChanges(changes, p.Addressee)
	made.plan.Findings = finding.AsOf(p.Edition, made.plan.Findings)
	return made, nil
}

func storedChanges(ctx context.Context, q store.Queries, proposal int64, draft int) (changes []registry.Change, err error) {
	text, err := q.Changes(ctx, proposal, draft)
	if err == nil {
		err = json.Unmarshal(text, &changes)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the changes of proposal %d: %w", proposal, err)
	}
	return changes, nil
}

// A plan holds what it changes as text, as documents, as diffs and as the rows that it would write.
const (
	planCacheBytes = 32 << 20
	planPerByte    = 4
	planOverhead   = 8 << 10
)

// planCache keeps the plans of the proposals that were read last, so that reading one and then deciding on it takes one plan.
type planCache struct {
	plans *memory.Cache[planKey, planned]
}

func newPlanCache() planCache {
	return planCache{memory.NewCache[planKey, planned](planCacheBytes)}
}

// of returns the plan of a stored proposal at a snapshot.
func (c planCache) of(ctx context.Context, q store.Queries, at *snapshot, p store.Proposal) (planned, error) {
	if p.Edition != finding.Edition {
		return at.planStored(ctx, q, p) // A new draft can have the same digest, and has other hazards.
	}
	key := at.planKey(p.Digest)
	if cached, found := c.plans.Get(key); found {
		return cached, nil
	}
	made, err := at.planStored(ctx, q, p)
	if err == nil {
		c.add(key, made, p.Size)
	}
	return made, err
}

// add keeps a plan, of changes whose text has so many bytes.
func (c planCache) add(key planKey, made planned, size int) {
	if planPerByte*size > planCacheBytes/4 {
		return
	}
	// A small change can have a large plan, so the plan itself is measured.
	if text, err := json.Marshal(made.plan); err == nil {
		c.plans.Add(key, made, planOverhead+planPerByte*(size+len(text)))
	}
}

// memo holds something that takes planning, for as long as the catalog and the people stay as they were.
// A write makes it before it takes the lock, and finds it ready there.
type memo[T any] struct {
	key   *planKey
	value T
	err   error
}

// at returns the value for a snapshot and a digest, and calls build unless it has that.
func (m *memo[T]) at(at *snapshot, digest string, build func() (T, error)) (T, error) {
	if key := at.planKey(digest); m.key == nil || *m.key != key {
		*m = memo[T]{key: &key} // The last value is freed before the next is made.
		m.value, m.err = build()
	}
	return m.value, m.err
}

// in is at for a write. If the value is not ready, the write gives up its connection while it is built, and starts again.
func (m *memo[T]) in(w *writer, digest string, build func(store.Queries) (T, error)) (value T, err error) {
	if w.mayPostpone && (m.key == nil || *m.key != w.planKey(digest)) {
		return value, store.Postponed(func() error {
			_, _ = m.at(w.snapshot, digest, func() (T, error) { return build(w.pool) }) // The next attempt finds any error too.
			return nil
		})
	}
	return m.at(w.snapshot, digest, func() (T, error) { return build(w.tx.Queries) })
}
