//go:build go1.22

// Package worker runs histories in one version of the user's code, for the differential check.
//
// A worker is a test binary. It prints Ready, and then reads each Case from standard
// input and writes its Outcome to standard output, both as gobs, until its input ends.
// A case that overruns its limits ends the process with OverrunStatus. Package-level
// state lasts from case to case, as it would in a program.
package worker

import (
	"time"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
)

// Ready comes before the first outcome, and after whatever packages print as they start.
const Ready = "\nhotline worker ready\n"

// OverrunStatus is the exit status after a case took too long, or too much memory.
const OverrunStatus = 97

// The variables of a worker's environment, besides trace.WorkerVariable.
const (
	ScratchVariable   = "HOTLINE_SCRATCH"    // an empty folder to work in
	RealClockVariable = "HOTLINE_REAL_CLOCK" // set if the code cannot run in a bubble
	LinksVariable     = "HOTLINE_LINKS"      // the folder of the package, if the code may read files there
)

// The functions that a worker treats specially.
const (
	Overwrite    = "world.Overwrite"
	AppendToEach = "world.AppendToEach"
	// Refill starts the name of one that stands in an argument, and puts new contents into memory that was passed before.
	Refill = "world.Refill"
	// SetPrefix starts the name of one that sets a package-level variable, and returns a function that undoes that.
	SetPrefix = "set "
	// GetPrefix starts the name of one that returns a package-level variable.
	GetPrefix = "get "
)

// A Case is a history, with how to run it.
type Case struct {
	History value.History
	// Cleanup stops what the history has started. It runs however that ends, and nothing about it is observed.
	Cleanup value.History
	Options
}

// Options say how to run a history.
type Options struct {
	trace.Settings
	Millis, Megabytes int // the limits

	Detailed                bool // return the observations, and not only their sums
	NoErrorText, NilIsEmpty bool
	Private                 bool // show the fields of the types in trace.Open
	Files, Prints           bool // look at the folder after each step; look at standard output and error
	TraceLast               bool // trace only the last step
	Watch                   bool // return the calls of watched functions
	StartUp                 bool // return the sites that ran as the packages started
	// Releases holds the functions that take an argument away from their caller, with its slot. Steps that need it later are skipped.
	Releases map[string]int
	// Order, if set, runs the threads one step at a time. It gives the thread of each.
	Order []int
	// Growth measures the heap around the rounds of the last step, and observes nothing.
	Growth bool
	// Timed is how many of the last steps to time, once their arguments are made. It needs the real clock.
	Timed int
}

// An End says how a history ended.
type End uint8

// The ends. The coordinator sets the last two, as the process is gone.
const (
	Finished End = iota
	Panicked
	Blocked
	Overran
	Crashed
)

// An Outcome is what a caller saw of a history.
type Outcome struct {
	End End
	// Sums has a checksum of the observations of each step that started. If the history finished, one more covers its end.
	Sums         []uint32
	Observations []Observation
	Marks        []Mark
	Skipped      []int // the steps that lacked an argument, by index
	// IsFault means that a panic came from the runtime, and not from a call of panic.
	IsFault bool

	Goroutines, OpenFiles int // how many more there were at the end
	LeftFiles             bool
	Heap                  []int
	Took                  time.Duration // by the timed steps
	Clock                 int64         // the fake time after the case, in Unix seconds
	trace.Record
	Calls   []Call
	StartUp []int
	// IsSpent means that the process has gathered too much to be quick, or its clock is too far on.
	IsSpent bool
}

// A Subject is a sort of thing that can be observed.
type Subject uint8

// The subjects.
const (
	Ending    Subject = iota // whether the step returned
	Result                   // Slot
	Sentinel                 // whether the error in Slot is, or wraps, the one called Name
	Argument                 // Slot, after the call
	Rounds                   // a sum of all but the last round of a repeated step
	StubCalls                // of the stub ID
	Folder
	Printed
	Final // Slot of the step ID, at the end of the history
)

// A Place says what was observed, and when.
type Place struct {
	After    int // the index of a step or, at the end, the number of steps
	Subject  Subject
	ID, Slot int
	Name     string
}

// An Observation is one thing that a caller saw.
type Observation struct {
	Place
	Text string
	// IsGoSyntax means that fmt's %#v gives the same text.
	IsGoSyntax bool
}

// The texts of an Ending. A panic's is followed by its message.
const (
	Returns = "returns"
	Panics  = "panics"
	Faults  = "panics with a runtime error"
	Blocks  = "blocks for ever"
)

// A Harm is something that code had better not do to its caller.
type Harm uint8

// The harms.
const (
	ChangedLater  Harm = iota // a later call changed the slot
	SharesMemory              // the slot changed when the caller overwrote another, or appended to it
	WroteSpare                // the call wrote beyond the length of the slice in the slot
	ChangedHanded             // a value that the stub ID was handed changed later
	Consumed                  // the call changed the slice in the slot, and returned one like it, as slices.Delete does
	Released                  // the call put the pointer in the slot into a sync.Pool
	ReadAhead                 // the call read all the input of the stub ID
)

// A Mark is a harm that was done. It counts against the new code only if the old never does the same.
type Mark struct {
	Harm     Harm
	Func     string // whose slot or stub it is
	After    int
	ID, Slot int
	// Before and Now describe the value, if the case was detailed.
	Before, Now string
}

// A Call is one of a watched function.
type Call struct {
	value.Step
	// Given and Gave are checksums of its arguments, and of what it made of them.
	Given, Gave uint32
	// IsEdited means that edited code ran in it.
	IsEdited bool
	// At is when a test made it, in Unix nanoseconds.
	At int64
}
