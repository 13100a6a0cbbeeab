// Package memo keeps the results of slow work. Its one type is Map.
package memo

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A Map computes each value once, and different values at the same time. It keeps no
// error, since one may be due to a cancellation or a full disk. The zero Map is ready to use.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	computing sync.Mutex
	// The map's lock guards the rest.
	value   V
	isKnown bool
	used    time.Time
}

// Get returns the value for a key, and computes it if it is not known.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	e := m.entry(key)
	e.computing.Lock()
	defer e.computing.Unlock()
	value, isKnown := e.value, e.isKnown
	if !isKnown {
		var err error
		if value, err = compute(); err != nil {
			return value, err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	e.value, e.isKnown, e.used = value, true, time.Now()
	return value, nil
}

func (m *Map[K, V]) entry(key K) *entry[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = make(map[K]*entry[V])
	}
	if m.entries[key] == nil {
		m.entries[key] = new(entry[V])
	}
	m.entries[key].used = time.Now()
	return m.entries[key]
}

// Len returns how many keys have been asked for, and not trimmed.
func (m *Map[K, V]) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.entries)
}

// Trim forgets the values that were used longest ago until the sizes of the rest add up
// to at most limit, and returns those that it forgot. It spares any that was used after since.
func (m *Map[K, V]) Trim(limit int64, since time.Time, size func(V) int64) (forgotten []V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	latestFirst := slices.SortedFunc(maps.Keys(m.entries), func(a, b K) int {
		return m.entries[b].used.Compare(m.entries[a].used)
	})
	total := int64(0)
	for _, key := range latestFirst {
		e := m.entries[key]
		if !e.isKnown {
			continue
		}
		total += size(e.value)
		if total > limit && !e.used.After(since) {
			forgotten = append(forgotten, e.value)
			delete(m.entries, key)
		}
	}
	return forgotten
}
