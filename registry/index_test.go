package registry

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAnIndexAndItsEarlierCopiesAgreeWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	key := func() string { return fmt.Sprintf("%d/%d", random.IntN(30), random.IntN(100)) }
	var x index[int]
	model := map[string]int{}
	var copies []index[int]
	var models []map[string]int
	for step := 1; step <= 40_000; step++ {
		// It grows and shrinks in turn, so that nodes split and empty.
		if k, growing := key(), step/10_000%2 == 0; growing || random.IntN(50) == 0 {
			x.set(k, step)
			model[k] = step
		} else {
			x.remove(k)
			delete(model, k)
		}
		if step%500 == 0 {
			copies, models = append(copies, x), append(models, maps.Clone(model))
		}
	}
	for i, x := range copies {
		keys := slices.Sorted(maps.Keys(models[i]))
		for range 30 {
			k := key()
			prefix, after, _ := strings.Cut(k, "/")
			var got, want []string
			for rest := range x.under(prefix+"/", after) {
				got = append(got, rest)
			}
			for _, other := range keys {
				if rest, under := strings.CutPrefix(other, prefix+"/"); under && rest > after {
					want = append(want, rest)
				}
			}
			if x.get(k) != models[i][k] || !slices.Equal(got, want) {
				t.Fatalf("copy %d at %s: got %d and %q, want %d and %q", i, k, x.get(k), got, models[i][k], want)
			}
		}
	}
}
