package registry

import (
	"iter"
	"strings"

	"github.com/benbjohnson/immutable"
)

// index is an ordered map whose copies share their storage: changing a copy costs
// one path through a B+ tree and leaves the others alone. The zero value is empty.
type index[T any] struct {
	tree *immutable.SortedMap[string, T]
	trace
}

type byBytes struct{}

func (byBytes) Compare(a, b string) int { return strings.Compare(a, b) }

func (x index[T]) get(key string) (value T) {
	x.noteRead(key)
	if x.tree != nil {
		value, _ = x.tree.Get(key)
	}
	return value
}

func (x *index[T]) set(key string, value T) {
	x.noteWrite(key)
	if x.tree == nil {
		x.tree = immutable.NewSortedMap[string, T](byBytes{})
	}
	x.tree = x.tree.Set(key, value)
}

func (x *index[T]) remove(key string) {
	x.noteWrite(key)
	if x.tree != nil {
		x.tree = x.tree.Delete(key)
	}
}

// under yields, in order, what has a key that is the prefix and then something greater than after.
func (x index[T]) under(prefix, after string) iter.Seq2[string, T] {
	x.noteSearch(prefix)
	return func(yield func(string, T) bool) {
		if x.tree == nil {
			return
		}
		iterator := x.tree.Iterator()
		iterator.Seek(prefix + after + "\x00")
		for key, value, ok := iterator.Next(); ok && strings.HasPrefix(key, prefix); key, value, ok = iterator.Next() {
			if !yield(key[len(prefix):], value) {
				return
			}
		}
	}
}
