package result

import (
	"math"
	"slices"
)

// A Verdict is the answer to "should this change be kept?".
type Verdict string

// The verdicts. A change gets the first that applies.
const (
	Broken     Verdict = "broken"
	Differs    Verdict = "differs"
	Slower     Verdict = "slower"
	Unverified Verdict = "unverified"
	NoGain     Verdict = "no-gain"
	Verified   Verdict = "verified"
)

// A Judgement is a verdict with its evidence.
type Judgement struct {
	Verdict  Verdict     `json:"verdict"`
	Reason   string      `json:"reason"`
	Checks   List[Check] `json:"checks"`
	Rows     List[Row]   `json:"rows"`
	Evidence Evidence    `json:"evidence"`
}

// A Check is one test of a change's behaviour.
type Check struct {
	Name   CheckName `json:"name"`
	Status Status    `json:"status"`
	Detail string    `json:"detail"`
	Output string    `json:"output,omitempty"` // of the tool that objected

	// NotChecked says what of the change it could not look at, each with what would settle that. Any of these forbids Verified.
	NotChecked []string `json:"-"`
	// Functions says how well it checked each edited function.
	Functions []FunctionEvidence `json:"-"`

	// Counterexample is the gravest difference, and OtherCounterexamples the other distinct ones. A check that passed may have some that are Allowed.
	Counterexample       *Counterexample  `json:"counterexample,omitempty"`
	OtherCounterexamples []Counterexample `json:"other_counterexamples,omitempty"`
	// VariedInputs holds the benchmarks whose gain depends on their repeating an input.
	VariedInputs []VariedInputs `json:"varied_inputs,omitempty"`
	Differences  []Difference   `json:"differences,omitempty"`
	// The coverage check lists the changed statements, and keeps the files that they stand in.
	Statements []Statement       `json:"statements,omitempty"`
	Files      map[string][]byte `json:"-"`
}

// Summary returns c. Evidence that embeds a Check thereby says what a report shows of it.
func (c Check) Summary() Check { return c }

// A Statement is one of the new code, by its first line.
type Statement struct {
	Position
	Source string `json:"source"`
	Ran    bool   `json:"ran"` // in a check
}

// A CheckName says what a check looked at.
type CheckName string

// The checks.
const (
	CheckBuild CheckName = "build"
	CheckVet   CheckName = "vet"
	CheckTests CheckName = "tests"
	// CheckNewTests is listed only when the change edits tests.
	CheckNewTests     CheckName = "new-tests"
	CheckDifferential CheckName = "differential"
	// CheckOutput is listed only for a program, and CheckResponses for a service.
	CheckOutput    CheckName = "output"
	CheckResponses CheckName = "responses"
	CheckRace      CheckName = "race"
	CheckCoverage  CheckName = "coverage"
	// CheckBenchmarks is listed only when the change makes a benchmark fail.
	CheckBenchmarks CheckName = "benchmarks"
)

// Rank gives the order of the checks in a report.
func (n CheckName) Rank() int {
	return slices.Index([]CheckName{CheckBuild, CheckVet, CheckTests, CheckNewTests, CheckOutput, CheckResponses, CheckRace, CheckDifferential, CheckCoverage, CheckBenchmarks}, n)
}

// A Status is how a check ended.
type Status string

// The statuses of a check.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// The units that every benchmark is measured in.
const (
	UnitTime   = "ns/op"
	UnitCPU    = "cpu-ns/op"
	UnitBytes  = "B/op"
	UnitAllocs = "allocs/op"
)

// The units that only a whole process is measured in.
const (
	UnitPeak   = "peak-RSS-bytes"
	UnitFailed = "failed/op" // the share of a service's requests that did not succeed
)

// Unbounded stands for an infinite ratio, which JSON cannot hold. Unlike
// null, it still compares correctly in a program that does not expect it.
const Unbounded = math.MaxFloat64

// A Row compares one unit of one benchmark before and after a change.
type Row struct {
	Package   string     `json:"package"`
	Benchmark string     `json:"benchmark"`
	Unit      string     `json:"unit"`
	Old       float64    `json:"old"`
	New       float64    `json:"new"`
	Ratio     float64    `json:"ratio"` // new over old
	Low       float64    `json:"low"`
	High      float64    `json:"high"`
	Verdict   RowVerdict `json:"verdict"`
	Samples   int        `json:"samples"` // independent ones: link layouts, or runs in a file

	HigherIsBetter bool `json:"higher_is_better,omitempty"`
	// PerRequest means that an operation is a request to a service, and its time the median latency.
	PerRequest bool `json:"per_request,omitempty"`
	// SameCode means that both sides are the same machine code, so the ratio is 1 whatever the timing says.
	SameCode bool `json:"same_code,omitempty"`
}

// Name returns that of the row's benchmark.
func (r Row) Name() BenchmarkName { return BenchmarkName{r.Package, r.Benchmark} }

// A RowVerdict says which way a row moved.
type RowVerdict string

// The verdicts of a row.
const (
	Better RowVerdict = "better"
	Worse  RowVerdict = "worse"
	Same   RowVerdict = "same"
	Unsure RowVerdict = "unsure"
)
