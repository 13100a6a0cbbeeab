package gotool

import "sync"

// A cache computes each value once, and different values at the same time.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]func() (V, error)
}

func (c *cache[K, V]) get(key K, compute func() (V, error)) (V, error) {
	c.mu.Lock()
	entry := c.entries[key]
	if entry == nil {
		if c.entries == nil {
			c.entries = make(map[K]func() (V, error))
		}
		entry = sync.OnceValues(compute)
		c.entries[key] = entry
	}
	c.mu.Unlock()
	return entry()
}

// evict forgets the keys that match and returns their values.
func (c *cache[K, V]) evict(match func(K) bool) []V {
	c.mu.Lock()
	defer c.mu.Unlock()
	var values []V
	for key, entry := range c.entries {
		if match(key) {
			if value, err := entry(); err == nil {
				values = append(values, value)
			}
			delete(c.entries, key)
		}
	}
	return values
}
