package measure

import (
	"math"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

// runs are the results of one benchmark on one side, from a file or live.
type runs struct {
	count   int
	columns []column
	// smallest and largest bound what the runs gave to b.SetBytes, which is their throughput times their time.
	smallest, largest float64
}

// A column is what the runs report in one unit.
type column struct {
	unit        string
	values      []float64 // the finite ones
	isNotFinite bool
}

func (r *runs) add(reading workload.Reading) {
	if r.count++; r.count == 1 {
		r.smallest, r.largest = math.MaxFloat64, -1
	}
	for unit, value := range reading.PerOp {
		c := r.column(unit)
		c.values = append(c.values, value)
	}
	for _, unit := range reading.NotFinite {
		r.column(unit).isNotFinite = true
	}
	// Throughput is printed with two decimals, and time with at least four digits.
	const step, slack = 0.005, 0.002
	rate, hasRate := reading.PerOp[unitThroughput]
	if ns := reading.PerOp[result.UnitTime]; hasRate && ns > 0 {
		r.smallest, r.largest = min(r.smallest, (rate-step)*ns/1e3*(1-slack)), max(r.largest, (rate+step)*ns/1e3*(1+slack))
	}
}

func (r *runs) search(unit string) (int, bool) {
	return slices.BinarySearchFunc(r.columns, unit, func(c column, unit string) int { return strings.Compare(c.unit, unit) })
}

func (r *runs) column(unit string) *column {
	i, found := r.search(unit)
	if !found {
		r.columns = slices.Insert(r.columns, i, column{unit: unit})
	}
	return &r.columns[i]
}

// values returns the finite values of a unit.
func (r *runs) values(unit string) []float64 {
	if i, found := r.search(unit); found {
		return r.columns[i].values
	}
	return nil
}

// unitsOf returns all that any run reports, finite or not.
func unitsOf(sides ...*runs) (units []string) {
	for _, r := range sides {
		for _, c := range r.columns {
			units = append(units, c.unit)
		}
	}
	slices.SortFunc(units, compareUnits)
	return slices.Compact(units)
}

func (r *runs) isFinite(unit string) bool {
	i, found := r.search(unit)
	return !found || !r.columns[i].isNotFinite
}

func (r *runs) inputSize() (low, high float64, isKnown bool) {
	return r.smallest, r.largest, r.count > 0 && r.smallest <= r.largest
}
