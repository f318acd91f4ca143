package auth

import (
	"strings"
	"sync"
	"sync/atomic"
)

// memoSize bounds the memory that verified tokens take.
const memoSize = 10_000

// memo remembers what verified tokens said. When it is full it starts again,
// which costs each token in use one more verification and keeps reads free of locks.
type memo[T any] struct {
	said  sync.Map
	count atomic.Int64
}

func (m *memo[T]) get(token string) *T {
	known, _ := m.said.Load(token)
	said, _ := known.(*T)
	return said
}

func (m *memo[T]) put(token string, said *T) {
	if m.count.Add(1) > memoSize {
		m.said.Clear()
		m.count.Store(1)
	}
	m.said.Store(strings.Clone(token), said)
}
