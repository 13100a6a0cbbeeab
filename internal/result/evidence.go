package result

import "fmt"

// Evidence says how far a verdict reaches.
type Evidence struct {
	NotChecked List[string]           `json:"not_checked"`
	Functions  List[FunctionEvidence] `json:"functions"`
}

// FunctionEvidence says how well one edited function was checked.
type FunctionEvidence struct {
	Function string      `json:"function"`
	File     string      `json:"file"`
	Line     int         `json:"line"`
	Compared bool        `json:"compared"` // old against new
	Cases    int         `json:"cases"`
	Branches BranchCount `json:"branches"`
	Mutants  MutantCount `json:"mutants"`
	// Reason says why it was not compared, or what is missing. It is empty if nothing is.
	Reason string `json:"reason"`
}

// A BranchCount says how many of a function's edited branches the checks reached.
type BranchCount struct {
	Reached int `json:"reached"`
	Total   int `json:"total"`
}

// A MutantCount says how many small deliberate faults in a function's new lines the checks caught.
type MutantCount struct {
	Caught int `json:"caught"`
	Total  int `json:"total"`
}

// VariedInputs compares a benchmark's own call with calls that are like it, but do not repeat.
type VariedInputs struct {
	BenchmarkName
	Function string `json:"function"`
	// Ratio is the new time over the old, for calls that do not repeat.
	Ratio float64 `json:"ratio"`
	// SpecialCase means that only this very input gains, and not any input that repeats.
	SpecialCase bool `json:"special_case"`
}

// Sentence gives the figure.
func (v VariedInputs) Sentence() string {
	return fmt.Sprintf("with inputs that do not repeat, %s takes %.0f%% of its old time", v.Function, 100*v.Ratio)
}
