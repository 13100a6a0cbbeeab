//go:build go1.22

// Package trial is compiled into the build in which "hotline record" tries recorded calls, before it makes a benchmark of them.
package trial

import (
	"encoding/json"
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// Variable names a folder. The calls are read from there, and the Report is written there as ReportName.
const Variable = "HOTLINE_TRIAL"

// ReportName is that of a file with a Report in JSON.
const ReportName = "report.json"

// A Report is what making the calls has shown.
type Report struct {
	// Calls are those that there was time for.
	Calls []Call
	// Changed are the objects that the calls have changed, and Restoring is how long it takes to undo that in the lasting ones.
	Changed   []int
	Restoring time.Duration
	// These are from many rounds. Slowdown is their whole time over that of the calls.
	NsPerOp, Slowdown float64
}

// A Call has a Fault if it cannot be replayed.
type Call struct {
	Took  time.Duration
	Fault string
}

// The faults, apart from Outside's. That of a panic is followed by its message.
const (
	Blocks = "it blocks, or takes too long"
	Panics = "it panics: "
)

var (
	isTrying atomic.Bool
	fault    atomic.Pointer[string]
)

// Outside comes before each statement that would reach beyond the process, and ends the call instead.
func Outside(callee string) {
	if isTrying.Load() {
		why := "it calls " + callee + ", which a benchmark would repeat"
		fault.Store(&why)
		panic(why)
	}
}

// Run makes the calls in turn, until they or its time run out. It ends the process if one blocks.
func Run(calls int, call func(i int)) (r Report) {
	const patience, enough = 3 * time.Second, time.Second
	isTrying.Store(true)
	for i, start := 0, time.Now(); i < calls && time.Since(start) < enough; i++ {
		watchdog := time.AfterFunc(patience, func() {
			Report{Calls: []Call{{Fault: Blocks}}}.Save()
			os.Exit(0)
		})
		c := try(func() { call(i) })
		watchdog.Stop()
		r.Calls = append(r.Calls, c)
	}
	return r
}

func try(call func()) (c Call) {
	start := time.Now()
	defer func() {
		c.Took = time.Since(start)
		r := recover()
		if why := fault.Swap(nil); why != nil { // the call may have recovered
			c.Fault = *why
		} else if r != nil {
			c.Fault = fmt.Sprint(Panics, r)
		}
	}()
	call()
	return c
}

// Save leaves the report for hotline, which notices if there is none.
func (r Report) Save() {
	text, _ := json.Marshal(r)
	_ = os.WriteFile(os.Getenv(Variable)+"/"+ReportName, text, 0o600)
}
