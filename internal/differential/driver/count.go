//go:build go1.22

package driver

import (
	"encoding/gob"
	"errors"
	"os"
	"sync/atomic"
)

// CountsVariable names the file that SaveCounts writes.
const CountsVariable = "HOTLINE_COUNTS"

// MostCounters is how many places Count can tell apart.
const MostCounters = 1 << 16

var counters [MostCounters]atomic.Int64

// Count notes that a place in the user's code has run.
func Count(place int) { counters[place].Add(1) }

// SaveCounts writes the counts that are not zero, by place.
func SaveCounts() error {
	counts := make(map[int]int64)
	for place := range counters {
		if n := counters[place].Load(); n > 0 {
			counts[place] = n
		}
	}
	f, err := os.Create(os.Getenv(CountsVariable))
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(f).Encode(counts), f.Close())
}
