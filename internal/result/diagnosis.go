package result

import "time"

// A Diagnosis is the result of "hotline diagnose".
type Diagnosis struct {
	Header
	Benchmarks List[Benchmark] `json:"benchmarks"`
	LeftOut    List[LeftOut]   `json:"left_out"`
	Functions  List[Function]  `json:"functions"` // the costliest by Self first
	Findings   List[Finding]   `json:"findings"`  // best first
	Routes     List[Route]     `json:"routes"`    // of a service, the costliest first
	Profiles   List[Profile]   `json:"profiles"`
	Traces     List[Trace]     `json:"traces"`
	Instances  List[Instance]  `json:"instances"`      // of a fleet
	Load       *Load           `json:"load,omitempty"` // that a service was under
	Suggestion *Suggestion     `json:"suggested_benchmark,omitempty"`
}

// A Profile is a file that was made elsewhere.
type Profile struct {
	File     string `json:"file"`
	Kind     string `json:"kind"`
	Stacks   int    `json:"stacks"`
	Duration int64  `json:"duration"` // 0 if the profile does not say
}

// An Instance is one process of a fleet. A figure that it did not give is nil.
type Instance struct {
	URL            string   `json:"url"`
	Error          string   `json:"error,omitempty"` // why it gave no profile
	Build          string   `json:"build,omitempty"`
	CPU            *float64 `json:"cpu,omitempty"` // cores
	BytesPerSecond *float64 `json:"bytes_per_second,omitempty"`
	LiveHeap       *float64 `json:"live_heap,omitempty"`
	Goroutines     *float64 `json:"goroutines,omitempty"`
	Unlike         string   `json:"unlike,omitempty"` // how it differs from the rest
}

// A Suggestion is a benchmark for the user to complete, when tests had to stand in.
type Suggestion struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Code     string `json:"code"`
}

// A Benchmark is one that was profiled.
type Benchmark struct {
	Package     string       `json:"package"`
	Name        string       `json:"name"`
	Kind        WorkloadKind `json:"kind"`
	PeakMemory  int64        `json:"peak_memory,omitempty"` // of a program or a service
	NsPerOp     float64      `json:"ns_per_op"`
	BytesPerOp  float64      `json:"bytes_per_op"`
	AllocsPerOp float64      `json:"allocs_per_op"`
	CPUSamples  int          `json:"cpu_samples"`

	// The three add up to 1 for CPU, and for allocation if there is any.
	Own          Share `json:"own"`          // the user's lines and what they call
	Harness      Share `json:"harness"`      // test files' code within the timed loop
	Unattributed Share `json:"unattributed"` // no line of the user's is on the stack
}

// A WorkloadKind says what an operation is.
type WorkloadKind string

const (
	KindBenchmark WorkloadKind = "benchmark"
	KindProgram   WorkloadKind = "program" // one run
	KindService   WorkloadKind = "service" // one request; its time is CPU time
)

// A LeftOut is a benchmark that was not profiled.
type LeftOut struct {
	Package string `json:"package"`
	Name    string `json:"name"`
	Reason  string `json:"reason"`
}

// A Share is a part of one workload's cost.
type Share struct {
	CPU    float64 `json:"cpu"` // includes GC
	GC     float64 `json:"gc"`  // the part of CPU that is owed to background collection
	Bytes  float64 `json:"bytes"`
	Allocs float64 `json:"allocs"`
	Live   float64 `json:"live"`
	Wait   float64 `json:"wait"`
	// Goroutines is of those in a goroutine profile.
	Goroutines float64 `json:"goroutines,omitempty"`
}

// Plus returns the sum of two shares.
func (s Share) Plus(t Share) Share {
	return Share{s.CPU + t.CPU, s.GC + t.GC, s.Bytes + t.Bytes, s.Allocs + t.Allocs, s.Live + t.Live, s.Wait + t.Wait, s.Goroutines + t.Goroutines}
}

// Less returns what is left of a share without another.
func (s Share) Less(t Share) Share {
	return Share{max(0, s.CPU-t.CPU), max(0, s.GC-t.GC), max(0, s.Bytes-t.Bytes), max(0, s.Allocs-t.Allocs), max(0, s.Live-t.Live), max(0, s.Wait-t.Wait), max(0, s.Goroutines-t.Goroutines)}
}

// A Function is one of the user's, with its closures. Its shares are the mean over the workloads.
type Function struct {
	Position
	Function string `json:"function"`
	Package  string `json:"package"`
	// Measure is what the shares are of. It is "cpu", unless no profile has that.
	Measure string       `json:"measure"`
	Self    float64      `json:"self"`  // includes the code of others that it calls
	Total   float64      `json:"total"` // also includes the user's functions that it calls
	Callers List[Caller] `json:"callers"`
	// Only the costliest few have these.
	Calls *CallCount   `json:"calls,omitempty"`
	Lines []CostedLine `json:"lines,omitempty"`
}

// A CallCount says how often a function is called in the benchmark that spends most in it.
type CallCount struct {
	PerOp     float64 `json:"per_op"`
	Benchmark string  `json:"benchmark"`
}

// A CostedLine is a line of a Function. Its Total includes all that it calls.
type CostedLine struct {
	Line   int     `json:"line"`
	Source string  `json:"source"`
	Total  float64 `json:"total"`
}

// A Caller is a function of the user's, with the part of another's Total that comes through it.
type Caller struct {
	Function string  `json:"function"`
	Package  string  `json:"package"`
	Share    float64 `json:"share"`
}

// A Finding is a hot line with its cause.
type Finding struct {
	Position
	Function string `json:"function"`
	Package  string `json:"package"`
	Source   string `json:"source"` // the text of the line
	Cause    string `json:"cause"`
	Summary  string `json:"summary"`
	Remedy   string `json:"remedy"`
	Fixable  bool   `json:"fixable"`
	// Diff is the first rewrite that fix would try. It has been neither checked nor measured.
	Diff string `json:"diff,omitempty"`
	// Declined says why a cause that has a rewrite gets none here.
	Declined string `json:"declined,omitempty"`

	// Share is of Benchmark, the one in which the finding weighs most.
	Share     Share        `json:"share"`
	LiveBytes int64        `json:"live_bytes,omitempty"` // what Share.Live comes to, for watch
	Benchmark string       `json:"benchmark"`
	AlsoIn    List[string] `json:"also_in"`
	// MaxSaving is the share of Benchmark's time that would go if the cost
	// were removed altogether.
	MaxSaving float64 `json:"max_saving"`

	Related List[Related] `json:"related"`
	// Module is the dependency, as path@version, in which the cost arises.
	Module string `json:"module,omitempty"`
}

// A Related is another line that belongs to a finding.
type Related struct {
	Position
	Role   Role   `json:"role"`
	Source string `json:"source"`
}

// A Role says what a related line has to do with its finding.
type Role string

// The roles of related lines.
const (
	RoleEdit Role = "edit" // the line to change
	RoleCost Role = "cost" // more of the same cost
	RoleCall Role = "call" // a call of the finding's function that much of the cost comes through
	RoleUse  Role = "use"  // the line that brings in the dependency where the cost arises
	RoleRace Role = "race" // the other access of a data race
)

// Weight puts the kinds of cost on one scale. Time is what users wait for;
// allocation counts too, as its share is exact where that of CPU is sampled.
func (s Share) Weight() float64 {
	return s.CPU + s.Wait + (s.Bytes+s.Allocs+s.Live+s.Goroutines)/4
}

// A Route is the requests to a service that differ only in an id, or the calls of one gRPC method.
type Route struct {
	Route         string          `json:"route"`
	Requests      int64           `json:"requests"`
	Share         CPUShare        `json:"share"`
	CPUPerRequest time.Duration   `json:"cpu_per_request"`
	Lines         List[RouteLine] `json:"lines"` // the costliest first
}

// A RouteLine is a hot line, with the share that it has under one route.
type RouteLine struct {
	Line
	Share CPUShare `json:"share"`
}

// A CPUShare is of all the CPU that a process used.
type CPUShare struct {
	CPU float64 `json:"cpu"`
}
