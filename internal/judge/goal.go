package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// A Goal says what counts as a gain.
type Goal struct {
	Margin float64 // a ratio this close to 1 is the same
	// Require, if set, takes the place of any gain beyond the margin. Each must be met, in some benchmark.
	Require []Requirement
	// NoCaches means that a gain does not count if it needs inputs to repeat.
	NoCaches bool
}

// A Requirement is the least that must be saved in one unit, as a share of the old cost.
type Requirement struct {
	Unit  string
	Least float64
}

// DefaultMargin is the usual one.
const DefaultMargin = 0.02

// ParseRequirements reads "time=20%,bytes=5%".
func ParseRequirements(text string) (all []Requirement, err error) {
	units := map[string]string{"time": result.UnitTime, "cpu": result.UnitCPU, "bytes": result.UnitBytes, "allocs": result.UnitAllocs}
	for part := range strings.SplitSeq(text, ",") {
		name, percent, _ := strings.Cut(part, "=")
		q := Requirement{Unit: units[strings.ToLower(strings.TrimSpace(name))]}
		if q.Unit == "" {
			return nil, errors.New("write time, cpu, bytes or allocs, and the share to save, as in time=20%")
		}
		if q.Least, err = result.ParsePercent(percent); err != nil {
			return nil, err
		}
		if q.Least == 0 || q.Least > 1 {
			return nil, errors.New("the share to save is more than 0% and at most 100%; twice as fast is time=50%")
		}
		all = append(all, q)
	}
	return all, nil
}

// rounding keeps an exact saving of a fifth from falling short of 20%.
const rounding = 1e-9

func (q Requirement) isMetBy(r result.Row) bool {
	return r.Unit == q.Unit && r.High < 1 && r.High <= 1-q.Least+rounding
}

func (q Requirement) mayBeMetBy(r result.Row) bool {
	return r.Unit == q.Unit && r.Low < 1 && r.Low <= 1-q.Least+rounding
}

// weigh says whether rows meet the requirement, fall short of it, or cannot tell.
func (q Requirement) weigh(rows []result.Row) (result.Verdict, string) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r result.Row) bool { return r.Unit != q.Unit })
	wanted := fmt.Sprintf("the required %.6g%%", 100*q.Least)
	if len(rows) == 0 {
		return result.Unverified, fmt.Sprintf("%s was not measured, so %s cannot be shown", result.Row{Unit: q.Unit}.Measure(), wanted)
	}
	slices.SortStableFunc(rows, func(a, b result.Row) int { return cmp.Compare(a.Ratio, b.Ratio) })
	if i := slices.IndexFunc(rows, q.isMetBy); i >= 0 {
		return result.Verified, rows[i].Sentence() + ", which meets " + wanted
	}
	if i := slices.IndexFunc(rows, q.mayBeMetBy); i >= 0 {
		return result.Unverified, "the runs cannot tell whether the gain reaches " + wanted + ": " + rows[i].Sentence()
	}
	return result.NoGain, "it falls short of " + wanted + ": " + rows[0].Sentence()
}

// Pays reports whether rows show a gain that is worth having, if the change passes its checks.
func (g Goal) Pays(rows []result.Row) bool {
	verdict, _ := g.weigh(rows)
	return verdict == result.Verified
}

// weigh returns the verdict for a change that passes all checks.
func (g Goal) weigh(rows []result.Row) (result.Verdict, string) {
	verdict, reason := weigh(rows, g.Margin)
	if len(g.Require) == 0 || len(rows) == 0 || verdict == result.Slower || verdict == result.Differs {
		return verdict, reason
	}
	reasons := make(map[result.Verdict][]string)
	for _, q := range g.Require {
		met, why := q.weigh(rows)
		reasons[met] = append(reasons[met], why)
	}
	fatter := find(rows, result.Row.IsMemory, result.Worse)
	switch {
	case reasons[result.NoGain] != nil:
		return result.NoGain, reasons[result.NoGain][0]
	case reasons[result.Unverified] != nil:
		return result.Unverified, reasons[result.Unverified][0]
	case fatter != nil && verdict != result.Verified:
		return verdict, reason
	case fatter != nil:
		reasons[result.Verified] = append(reasons[result.Verified], "memory is traded for time: "+fatter.Sentence())
	}
	return result.Verified, strings.Join(reasons[result.Verified], "; ")
}

// isOpen reports whether more runs of a benchmark may yet meet a requirement that none has.
func (g Goal) isOpen(own, all []result.Row) bool {
	verdict, _ := g.weigh(all)
	return verdict == result.Unverified && slices.ContainsFunc(g.Require, func(q Requirement) bool {
		return !slices.ContainsFunc(all, q.isMetBy) && slices.ContainsFunc(own, q.mayBeMetBy)
	})
}
