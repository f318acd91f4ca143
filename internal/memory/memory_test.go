package memory_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"countersign/internal/memory"
)

const mib = 1 << 20

func TestACacheDropsTheLeastRecentlyUsedToStayWithinItsBytes(t *testing.T) {
	t.Parallel()
	cache := memory.NewCache[string, int](100)
	want := func(keys ...string) {
		t.Helper()
		kept := slices.DeleteFunc([]string{"a", "b", "c", "d"}, func(key string) bool {
			_, found := cache.Get(key)
			return !found
		})
		if !slices.Equal(kept, keys) {
			t.Fatalf("it keeps %v, want %v", kept, keys)
		}
	}
	cache.Add("a", 1, 40)
	cache.Add("b", 2, 40)
	cache.Get("a")
	cache.Add("c", 3, 40)
	want("a", "c")
	cache.Add("c", 4, 60)
	want("a", "c")
	cache.Add("d", 5, 101)
	want("a", "c")
	cache.Remove("c")
	cache.Add("b", 6, 60)
	want("a", "b")
	cache.Clear()
	cache.Add("d", 7, 100)
	want("d")
}

// passes starts a call that may wait, and returns a function that says whether it has succeeded.
func passes(call func() error) func() bool {
	result := make(chan error, 1)
	go func() { result <- call() }()
	passed := false
	return func() bool {
		synctest.Wait()
		if len(result) > 0 {
			passed = <-result == nil
		}
		return passed
	}
}

func TestLargeWorkWaitsAndSmallWorkDoesNot(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		budget := memory.NewBudget(4*mib, 4*mib)
		reserving := func(ctx context.Context, bytes int) func() bool {
			return passes(func() error { return memory.Reserve(ctx, bytes) })
		}
		first, firstShare := budget.Open(t.Context())
		second, _ := budget.Open(t.Context())
		third, _ := budget.Open(t.Context())
		if !reserving(first, 3*mib)() {
			t.Fatal("an unused budget made a request wait")
		}
		huge := reserving(second, 100*mib)
		if huge() {
			t.Fatal("the budget was overdrawn")
		}
		if !reserving(third, memory.Small)() || !reserving(memory.Exempt(third), 4*mib)() || !reserving(first, 4*mib)() {
			t.Fatal("a small request, an exempt one or one that holds a share had to wait")
		}
		firstShare.Send(20 * mib)
		if !huge() {
			t.Fatal("a reply on its way to a client held up other work")
		}
		next := reserving(third, mib)
		if next() {
			t.Fatal("a request larger than the budget did not take all of it")
		}
		memory.Release(second)
		if !next() {
			t.Fatal("released work was not given back")
		}
	})
}

func TestOneBodyAtATimeMayArriveWithoutRoom(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		budget := memory.NewBudget(4*mib, 4*mib)
		receiving := func(share *memory.Share, bytes int) func() bool {
			return passes(func() error { return share.Receive(t.Context(), bytes) })
		}
		_, first := budget.Open(t.Context())
		_, second := budget.Open(t.Context())
		if !receiving(first, 2*mib)() || !receiving(second, 2*mib)() || !receiving(first, 2*mib)() || !receiving(first, 2*mib)() {
			t.Fatal("two bodies that had arrived in part waited for each other")
		}
		rest := receiving(second, 2*mib)
		if rest() {
			t.Fatal("two bodies overdrew the budget at once")
		}
		first.Close()
		if !rest() {
			t.Fatal("a closed share kept its room")
		}
	})
}
