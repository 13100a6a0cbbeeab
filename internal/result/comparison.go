package result

// A Verification is the result of "hotline verify".
type Verification struct {
	Header
	Base  string       `json:"base,omitempty"` // the commit, unless a patch was given
	Files List[string] `json:"files"`          // that the change touches
	Diff  string       `json:"diff"`           // of those that are source
	Judgement
	Completion
	Moved List[MovedLine] `json:"moved"` // only if there is to be a page
}

// A Comparison is the result of "hotline compare".
type Comparison struct {
	Header
	Base   string    `json:"base,omitempty"` // the commit
	Paired bool      `json:"paired"`         // hotline made the runs
	Rows   List[Row] `json:"rows"`

	Added   List[BenchmarkName] `json:"added"`
	Removed List[BenchmarkName] `json:"removed"`
	// Changed are in both versions, but their own code differs.
	Changed List[BenchmarkName] `json:"changed"`
	LeftOut List[LeftOut]       `json:"left_out"`
	Moved   List[MovedLine]     `json:"moved"`
	Gaps    List[Gap]           `json:"gaps"`

	// Here any gap makes it incomplete, and a gate cannot pass then.
	Completion
	Gate *Gate `json:"gate,omitempty"`
}

// A BenchmarkName identifies a benchmark.
type BenchmarkName struct {
	Package   string `json:"package"`
	Benchmark string `json:"benchmark"`
}

// A MovedLine is one whose cost differs between two versions. Edited lines that
// stand together count as one.
type MovedLine struct {
	BenchmarkName
	Position         // in the new version or, if Removed, in the old
	Function string  `json:"function"`
	Source   string  `json:"source"`
	Edited   bool    `json:"edited"`
	Removed  bool    `json:"removed"`
	Unit     string  `json:"unit"`
	Old      float64 `json:"old"`
	New      float64 `json:"new"`
}

// A Gate is the answer to "is any row worse by more than FailOver?".
type Gate struct {
	FailOver float64    `json:"fail_over"`
	Status   GateStatus `json:"status"`
	Reason   string     `json:"reason"`
	Rows     List[Row]  `json:"rows"` // those that failed it or, if none, leave it open
}

// A GateStatus is how a gate ended.
type GateStatus string

// The statuses of a gate.
const (
	GatePassed GateStatus = "passed"
	GateFailed GateStatus = "failed"
	GateUnsure GateStatus = "unsure"
)
