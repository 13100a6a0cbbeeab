package recorded

import (
	"cmp"
	"slices"
	"time"
)

// Thin returns the indexes of n of the calls that take the given times, in order. Each stands for as many others of about
// its cost, so that a few have the mix of cheap and costly calls that all have.
func Thin(took []time.Duration, n int) (chosen []int) {
	byCost := make([]int, len(took))
	for i := range byCost {
		byCost[i] = i
	}
	slices.SortStableFunc(byCost, func(a, b int) int { return cmp.Compare(took[a], took[b]) })
	n = min(n, len(took))
	for k := range n {
		group := byCost[k*len(took)/n : (k+1)*len(took)/n]
		var sum time.Duration
		for _, i := range group {
			sum += took[i]
		}
		distance := func(i int) time.Duration { return (took[i] - sum/time.Duration(len(group))).Abs() }
		if len(group) == 2 { // both are as near, and the order of the calls is random
			chosen = append(chosen, slices.Min(group))
		} else {
			chosen = append(chosen, slices.MinFunc(group, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) }))
		}
	}
	slices.Sort(chosen)
	return chosen
}

// With returns the recording with only some of its calls.
func (r *Recording) With(indexes []int) *Recording {
	part := *r
	part.Calls = nil
	for _, i := range indexes {
		part.Calls = append(part.Calls, r.Calls[i])
	}
	return &part
}
