package registry

import (
	"bytes"
	"iter"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// index is an ordered map whose copies share their storage: changing a copy
// costs the length of the key and leaves the others alone. The zero value is empty.
type index[T any] struct{ tree *iradix.Tree[T] }

func (x index[T]) get(key string) (value T) {
	if x.tree != nil {
		value, _ = x.tree.Get([]byte(key))
	}
	return value
}

func (x *index[T]) set(key string, value T) {
	if x.tree == nil {
		x.tree = iradix.New[T]()
	}
	x.tree, _, _ = x.tree.Insert([]byte(key), value)
}

func (x *index[T]) remove(key string) {
	if x.tree != nil {
		x.tree, _, _ = x.tree.Delete([]byte(key))
	}
}

// under yields, in order, what has a key that is the prefix and then something greater than after.
func (x index[T]) under(prefix, after string) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		if x.tree == nil {
			return
		}
		iterator := x.tree.Root().Iterator()
		iterator.SeekLowerBound([]byte(prefix + after + "\x00"))
		for key, value, ok := iterator.Next(); ok && bytes.HasPrefix(key, []byte(prefix)); key, value, ok = iterator.Next() {
			if !yield(string(key[len(prefix):]), value) {
				return
			}
		}
	}
}
