package result

import (
	"path"
	"strings"
)

// A Gap is something that a comparison could not compare. A loss may hide in it, so a gate cannot pass.
type Gap struct {
	Kind GapKind `json:"kind"`
	// The names are empty where it concerns a whole run.
	BenchmarkName
	Unit   string `json:"unit"`
	Detail string `json:"detail"` // what happened; it follows the benchmark's name, if there is one
	Remedy string `json:"remedy"` // what would settle it
}

// A GapKind says why something was not compared.
type GapKind string

// The kinds of gap.
const (
	GapFailed       GapKind = "failed" // it failed, crashed, was killed or did not build
	GapCutOff       GapKind = "cut-off"
	GapSkipped      GapKind = "skipped"
	GapMissing      GapKind = "missing" // the old side has the benchmark or the unit, and the new one does not
	GapNotANumber   GapKind = "not-a-number"
	GapUnclearUnit  GapKind = "unclear-unit"
	GapOtherInput   GapKind = "other-input"
	GapOtherMachine GapKind = "other-machine"
	GapOtherCode    GapKind = "other-code" // what was measured is not the version that was asked for
)

// Sentence says what happened, and what would settle it.
func (g Gap) Sentence() string {
	return strings.TrimSpace(g.Short() + " " + g.Detail + "; " + g.Remedy)
}

// Short returns the name with the last element of its package, such as "wire.BenchmarkDecode".
func (n BenchmarkName) Short() string {
	if n.Package == "" || n.Benchmark == "" {
		return n.Benchmark
	}
	return path.Base(n.Package) + "." + n.Benchmark
}

// IsWithin reports whether n is the benchmark of that name, or one of its sub-benchmarks.
func (n BenchmarkName) IsWithin(benchmark string) bool {
	return n.Benchmark == benchmark || strings.HasPrefix(n.Benchmark, benchmark+"/")
}
