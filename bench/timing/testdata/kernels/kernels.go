// Package kernels is ten kinds of work, each done Rounds times an operation.
package kernels

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Sink keeps results alive.
var Sink int

// Repeat runs a kernel Rounds times.
func Repeat(kernel func() int) (sum int) {
	for range Rounds {
		sum += kernel()
	}
	return sum
}

var (
	numbers = func() []int {
		all := make([]int, 256)
		for i := range all {
			all[i] = i * 7919 % 1009
		}
		return all
	}()
	text    = strings.Repeat("the quick brown fox, 42 times; ", 8)
	pattern = regexp.MustCompile(`\b\d+ \w+;`)
	table   = func() map[int]int {
		m := make(map[int]int)
		for i, n := range numbers {
			m[n] = i
		}
		return m
	}()
	mu sync.Mutex
)

// Arithmetic is a tight loop, whose speed depends on its alignment.
func Arithmetic() (sum int) {
	for i, n := range numbers {
		sum += n * i % 13
	}
	return sum
}

// Hash is assembly.
func Hash() int { return int(sha256.Sum256([]byte(text))[0]) }

// Lookup reads a map.
func Lookup() (sum int) {
	for _, n := range numbers {
		sum += table[n]
	}
	return sum
}

// Sort branches unpredictably.
func Sort() int { return slices.Sorted(slices.Values(numbers))[0] }

// Format makes many small objects.
func Format() int { return len(fmt.Sprintf("%d %s %v", 123456, text[:20], numbers[:4])) }

// Match runs a regular expression.
func Match() int { return len(pattern.FindAllStringIndex(text, 2)) }

// Encode uses reflection.
func Encode() int {
	encoded, _ := json.Marshal(map[string][]int{"a": numbers[:8], "b": numbers[8:16]})
	return len(encoded)
}

type node struct{ left, right *node }

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

var root *node

// Tree keeps the garbage collector busy.
func Tree() int {
	root = grow(6)
	return 1
}

// Split allocates a slice of strings.
func Split() int { return len(strings.Fields(text)) }

// Locked is for goroutines that now and then meet at a lock.
func Locked() int {
	n := Arithmetic()
	mu.Lock()
	defer mu.Unlock()
	Sink += n
	return n
}
