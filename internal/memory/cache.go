// Package memory bounds what the server holds in memory. A Cache is bounded in
// bytes, and a Budget is shared by the large requests that run at one time.
package memory

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache keeps the values that were used last, up to a number of bytes. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limit int

	mutex   sync.Mutex
	bytes   int
	entries *simplelru.LRU[K, sized[V]]
}

type sized[V any] struct {
	value V
	bytes int
}

// NewCache returns a cache that holds up to limit bytes.
func NewCache[K comparable, V any](limit int) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit}
	// NewLRU fails only for a size that is not positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, dropped sized[V]) { c.bytes -= dropped.bytes })
	return c
}

// Get returns the value under a key, if the cache still has it.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry, found := c.entries.Get(key)
	return entry.value, found
}

// Add keeps a value that takes so many bytes, and drops the least recently used to make room.
// A value that is larger than the whole cache is not kept.
func (c *Cache[K, V]) Add(key K, value V, bytes int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries.Remove(key)
	if bytes > c.limit {
		return
	}
	c.entries.Add(key, sized[V]{value, bytes})
	c.bytes += bytes
	for c.bytes > c.limit {
		c.entries.RemoveOldest()
	}
}

// Remove drops the value under a key.
func (c *Cache[K, V]) Remove(key K) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries.Remove(key)
}

// Clear drops every value.
func (c *Cache[K, V]) Clear() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries.Purge()
}
