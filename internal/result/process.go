package result

import "time"

// A Trace sums up an execution trace.
type Trace struct {
	Workload string        `json:"workload"` // or the file
	Duration time.Duration `json:"duration"`
	// Cores has the share of the time that each was running goroutines, the collector's too.
	Cores           List[float64]     `json:"cores"`
	GC              TraceGC           `json:"gc"`
	SchedulingDelay Quantiles         `json:"scheduling_delay"`
	GoStatements    List[GoStatement] `json:"go_statements"` // busiest first
	Heap            List[HeapPoint]   `json:"heap"`
}

// Busy returns how many cores ran goroutines, on average.
func (t *Trace) Busy() (cores float64) {
	for _, share := range t.Cores {
		cores += share
	}
	return cores
}

// Quantiles summarise many times.
type Quantiles struct {
	Total time.Duration `json:"total"`
	P50   time.Duration `json:"50th"`
	P90   time.Duration `json:"90th"`
	P99   time.Duration `json:"99th"`
	Max   time.Duration `json:"max"`
}

// TraceGC is the garbage collection in a trace, but for that which the program forced.
type TraceGC struct {
	Count     int64     `json:"count"`
	PerSecond float64   `json:"per_second"`
	Pauses    Quantiles `json:"pauses"`
	// CPU is the share of the running time that went to collection. Assists is
	// the part of that share which goroutines did because they allocated.
	CPU     float64 `json:"cpu"`
	Assists float64 `json:"assists"`
	// The heap rises from Trough to Peak between two collections, on average.
	Trough int64 `json:"heap_trough"`
	Peak   int64 `json:"heap_peak"`
}

// A HeapPoint is the least and the greatest size of the heap in a stretch of a trace.
type HeapPoint struct {
	At          time.Duration `json:"at"`
	Low         int64         `json:"low"`
	High        int64         `json:"high"`
	Collections int64         `json:"collections"` // that had ended by then
}

// A GoStatement is a place that starts goroutines.
type GoStatement struct {
	Position
	Function string `json:"function"`
	Own      bool   `json:"own"` // it is the user's
	Started  int64  `json:"started"`
	Ended    int64  `json:"ended"`
	// Median and Mean are how long those that ended were running.
	Median time.Duration `json:"median"`
	Mean   time.Duration `json:"mean"`
}

// A Watch is the result of "hotline watch".
type Watch struct {
	Header
	Target   string        `json:"target"`
	Duration time.Duration `json:"duration"`
	Exited   bool          `json:"exited"` // the program ended the watch
	Verdict  LeakVerdict   `json:"verdict"`
	Reason   string        `json:"reason"`
	Doubt    Doubt         `json:"doubt,omitempty"` // if it cannot tell
	Leaks    List[Leak]    `json:"leaks"`
	Findings List[Finding] `json:"findings"` // what holds the live heap
	GC       GCSummary     `json:"gc"`
	Memory   *Memory       `json:"memory,omitempty"`
	Samples  List[Vitals]  `json:"samples"`
	Load     *Load         `json:"load,omitempty"`
	// CanPause means that, with leave to stop the process, hotline would look for what holds its leaks.
	CanPause bool `json:"-"`
}

// A LeakVerdict answers "does it leak?".
type LeakVerdict string

const (
	Leaks      LeakVerdict = "leak"
	NoLeak     LeakVerdict = "no-leak"
	CannotTell LeakVerdict = "cannot-tell"
)

// A Doubt is why a watch cannot tell.
type Doubt string

const (
	DoubtTime     Doubt = "time"     // the run was too short, or growth had not settled
	DoubtProcess  Doubt = "process"  // it failed, was lost or was restarted
	DoubtLoad     Doubt = "load"     // the requests did not keep it at its work
	DoubtResident Doubt = "resident" // memory grows where no profile looks
	DoubtUnseen   Doubt = "unseen"   // it does not tell its goroutines or its RSS
)

// Memory says where a process's memory is, in bytes. The first five add up to Resident. If that is 0, it is not known, and they are the runtime's counts.
type Memory struct {
	Heap       int64 `json:"heap"` // that is alive
	Stacks     int64 `json:"stacks"`
	Runtime    int64 `json:"runtime"`
	Unreturned int64 `json:"unreturned"` // garbage, or free but not given back to the system
	OutsideGo  int64 `json:"outside_go"` // the binary included
	Resident   int64 `json:"resident"`
	Untouched  int64 `json:"untouched"` // live heap that is not resident
}

// A LeakKind is what grows.
type LeakKind string

const (
	HeapLeak      LeakKind = "heap"
	GoroutineLeak LeakKind = "goroutine"
)

// A Leak is something that grows and does not level off.
type Leak struct {
	Kind LeakKind `json:"kind"`
	// The line that allocates, or that starts the goroutines.
	Line
	PerSecond float64      `json:"per_second"` // bytes, or goroutines
	Now       int64        `json:"now"`
	Course    List[Amount] `json:"course"`
	// Goroutines are Stuck at a line, in a State such as "chan receive".
	Stuck *Line  `json:"stuck,omitempty"`
	State string `json:"state,omitempty"`
	// HeldBy is the chain of names from a root to the memory, if that was found.
	HeldBy List[string] `json:"held_by"`
}

// An Amount is the bytes or the goroutines of a leak at one time.
type Amount struct {
	At     time.Duration `json:"at"`
	Amount int64         `json:"amount"`
}

// A Line is a position, with what stands there.
type Line struct {
	Position
	Function string `json:"function"`
	Source   string `json:"source"`
}

// A GCSummary is the garbage collection in the time that a process was watched.
type GCSummary struct {
	Count  int64     `json:"count"`
	Forced int64     `json:"forced"` // of those, mostly by hotline
	Pauses Quantiles `json:"pauses"`
	// CPU is a share of the CPU that was used or, if OfAllCores, of all that could have been since the start.
	CPU            float64 `json:"cpu"`
	OfAllCores     bool    `json:"cpu_of_all_cores,omitempty"`
	AllocationRate float64 `json:"bytes_per_second"`
	Live           int64   `json:"live_heap"`
	System         int64   `json:"system_memory"`
}

// Vitals are the state of a process at one time. Zero means not known.
type Vitals struct {
	At          time.Duration `json:"at"`
	CPU         float64       `json:"cpu"` // cores, since the sample before
	RSS         int64         `json:"rss"`
	Heap        int64         `json:"heap"`
	Live        int64         `json:"live_heap"`
	Goroutines  int64         `json:"goroutines"`
	Collections int64         `json:"collections"` // since the first sample
	Allocated   int64         `json:"allocated"`
	Requests    int64         `json:"requests,omitempty"` // that mirror has sent since the first sample began
}

// A Setting is a way to run or build the code that was measured against the usual one.
type Setting struct {
	Name    string    `json:"name"` // such as "GOGC=400" or "PGO"
	How     string    `json:"how"`  // to adopt it
	Verdict Verdict   `json:"verdict"`
	Reason  string    `json:"reason"`
	Rows    List[Row] `json:"rows"`
	// CPUSaved is a share. MemorySpent is in bytes, at the peak.
	CPUSaved    float64 `json:"cpu_saved"`
	MemorySpent int64   `json:"memory_spent"`
}

// A Difference is a field in which the replies or the output of two versions differ.
type Difference struct {
	Field string `json:"field"`
	Route string `json:"route,omitempty"`
	// Unconfirmed means that the old version was not asked twice, so the field may vary by itself.
	Unconfirmed bool              `json:"unconfirmed,omitempty"`
	Count       int               `json:"count"`
	Example     DifferenceExample `json:"example"`
}

// A DifferenceExample is the first case of a difference.
type DifferenceExample struct {
	Request string `json:"request,omitempty"`
	Curl    string `json:"curl,omitempty"`
	Old     string `json:"old"`
	New     string `json:"new"`
}
