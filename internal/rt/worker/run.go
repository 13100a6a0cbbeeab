//go:build go1.22

package worker

import (
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/world"
)

// An execution is one run of one case.
type execution struct {
	*server
	*Case
	view world.View
	// Each step has its own entry, so threads need no lock, which would hide races.
	steps []stepRecord
	undo  []func()
	scope scope // of the main thread

	stubAddresses []string
}

// A thread runs steps one after another.
type thread struct {
	*execution
	scope scope
	stubs []liveStub
	held  []heldSlot
}

func (s *server) run(c *Case) *Outcome {
	e := &execution{server: s, Case: c, steps: make([]stepRecord, len(c.History)+1), scope: scope{}, stubAddresses: stubAddresses(c.History)}
	e.view = world.View{NoErrorText: c.NoErrorText, NilIsEmpty: c.NilIsEmpty, Hidden: trace.Hidden}
	if c.Private {
		e.view.Open = s.open
	}
	outcome, start := new(Outcome), time.Now()
	goroutines, openFiles := runtime.NumGoroutine(), 0
	if c.Files {
		openFiles = world.OpenFiles()
	}
	var watcher *watcher
	if c.Watch {
		watcher = startWatching(s.registry)
	}
	if c.Budget > 0 {
		trace.Start(c.Settings, overrun)
	}
	isDone := within(e.patience(), func() { e.runHistory(outcome) })
	if c.Budget > 0 {
		outcome.Record = trace.Stop()
	}
	if watcher != nil {
		outcome.Calls = watcher.stop()
	}
	e.gather(outcome, isDone)
	if isDone && world.FakeClock {
		e.cleanUp(outcome, goroutines)
	}
	if c.Files {
		outcome.OpenFiles = world.OpenFiles() - openFiles
	}
	outcome.LeftFiles = s.emptyFolder()
	for i := len(e.undo) - 1; i >= 0; i-- {
		e.undo[i]()
	}
	// Versions that wait for different times then start the next case together.
	if now := time.Now(); world.FakeClock && !now.Equal(start) && !outcome.IsSpent {
		time.Sleep(now.Truncate(time.Minute).Add(time.Minute).Sub(now))
	}
	if world.FakeClock {
		outcome.Clock = time.Now().Unix()
	}
	return outcome
}

// cleanUp counts the goroutines that are left over. If some keep working as time passes, they would slow down all later cases.
func (e *execution) cleanUp(outcome *Outcome, before int) {
	const busy = 300
	if world.Settle(); runtime.NumGoroutine() <= before {
		return
	}
	trace.Start(trace.Settings{Budget: max(e.Budget, 1<<20), Mutant: e.Mutant}, overrun)
	defer trace.Stop()
	for _, step := range e.Cleanup {
		go func() {
			defer func() { _ = recover() }() // it may have been closed before
			fn := e.funcs[step.Func]
			call(fn, builder{&thread{execution: e}, e.scope, 0, step.Func}.arguments(fn, step.Args))
		}()
		world.Settle()
	}
	start := trace.Cost()
	for wait := time.Microsecond; wait < 2*time.Minute && runtime.NumGoroutine() > before && !outcome.IsSpent; wait *= 10 {
		time.Sleep(wait)
		world.Settle()
		outcome.IsSpent = trace.Cost()-start > busy
	}
	if outcome.End != Panicked {
		outcome.Goroutines = runtime.NumGoroutine() - before
	}
	if e.Prints {
		e.takePrinted()
	}
}

// patience is how long a history may take before it counts as blocked.
func (e *execution) patience() time.Duration {
	if world.FakeClock {
		return 400 * 24 * time.Hour
	}
	return time.Duration(e.Millis) * time.Millisecond / 2
}

func within(patience time.Duration, f func()) (isDone bool) {
	done, timer := make(chan struct{}), time.NewTimer(patience)
	defer timer.Stop()
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
		return true
	case <-timer.C:
		return false
	}
}

func (e *execution) runHistory(outcome *Outcome) {
	debug.SetPanicOnFault(true)
	main := &thread{execution: e, scope: e.scope}
	for i := 0; i < len(e.History); {
		end := i + 1
		for e.History[i].Thread > 0 && end < len(e.History) && e.History[end].Thread > 0 {
			end++
		}
		switch {
		case e.Growth && end == len(e.History):
			outcome.Heap = main.measureGrowth(&e.History[i])
			return
		case i == len(e.History)-e.Timed:
			outcome.Took = main.measureTime(e.History[i:])
			return
		case e.History[i].Thread > 0:
			main.runThreads(i, end)
		default:
			if e.TraceLast && end == len(e.History) {
				trace.Stop()
				trace.Start(e.Settings, overrun)
			}
			main.runStep(i)
			world.Settle()
			main.observeWorld(i)
		}
		for ; i < end; i++ {
			if e.steps[i].stops {
				return
			}
		}
	}
	main.observeEnd()
}

// runThreads runs the steps from start to end at once or, if the case has an Order, in that.
func (t *thread) runThreads(start, end int) {
	threads, steps := map[int]*thread{}, map[int][]int{}
	for i := start; i < end; i++ {
		n := t.History[i].Thread
		threads[n], steps[n] = &thread{execution: t.execution, scope: t.scope.clone()}, append(steps[n], i)
	}
	if t.Order != nil {
		for _, n := range t.Order {
			threads[n].runStep(steps[n][0])
			steps[n] = steps[n][1:]
		}
	} else {
		var group sync.WaitGroup
		gate := make(chan struct{})
		for n := 1; n <= len(threads); n++ {
			group.Add(1)
			go func() {
				defer group.Done()
				<-gate
				for _, i := range steps[n] {
					threads[n].runStep(i)
				}
			}()
		}
		close(gate)
		group.Wait()
	}
	for n := 1; n <= len(threads); n++ {
		t.stubs = append(t.stubs, threads[n].stubs...)
	}
	world.Settle()
}

func (t *thread) runStep(i int) {
	step, record := &t.History[i], &t.steps[i]
	record.started, record.stops = true, true
	defer func() {
		if r := recover(); r != nil || record.stops {
			t.notePanic(i, r)
		}
	}()
	fn, stubs := t.funcs[step.Func], len(t.stubs)
	isOverwrite := step.Func == Overwrite || step.Func == AppendToEach
	if isOverwrite {
		t.markChanges(i-1, ChangedLater)
	}
	var args, results []reflect.Value
	var earlier uint32
	var passed []string
	for round := range max(step.Times, 1) {
		if round > 0 {
			earlier = t.sum(earlier, results, args)
		}
		var ok bool
		if args, ok = (builder{t, t.scope, round, step.Func}).tryArguments(fn, step.Args); !ok {
			record.skipped, record.stops = true, false
			t.stubs = t.stubs[:stubs] // a test leaves the step out, and so could not look at its stubs
			return
		}
		if t.Budget > 0 {
			trace.TakeReleased()
		}
		passed = t.describeLent(fn.Type(), args)
		results = call(fn, args)
		if t.NoErrorText && strings.HasSuffix(step.Func, ".Error") && len(args) == 1 && len(results) == 1 && results[0].Kind() == reflect.String {
			results[0].SetString("")
		}
	}
	t.observe(Place{After: i, Subject: Ending}, Returns)
	switch {
	case isOverwrite:
		t.forgive(step)
		t.markChanges(i, SharesMemory)
	case strings.HasPrefix(step.Func, SetPrefix):
		t.undo = append(t.undo, results[0].Interface().(func()))
	default:
		t.scope[step.ID] = append(usable(results), args...)
		for _, stub := range t.stubs[stubs:] {
			stub.made.Store(&scope{step.ID: usable(results)})
		}
		defer t.release(i, len(results), args)
		t.observeCall(i, results, args, passed, t.stubs[stubs:])
		if step.Times > 1 {
			t.observe(Place{After: i, Subject: Rounds}, fmt.Sprint(earlier))
		}
	}
	record.stops = false
}

// release marks an argument that a step has put into a pool. If the function is known for that, the caller forgets the pointer.
func (t *thread) release(i, results int, args []reflect.Value) {
	step, pooled := &t.History[i], []any(nil)
	if t.Budget > 0 {
		pooled = trace.TakeReleased()
	}
	for n, arg := range args {
		if !isObject(arg) {
			continue
		}
		isIt := func(v reflect.Value) bool { return v.IsValid() && isObject(v) && v.Interface() == arg.Interface() }
		if slot, ok := t.Releases[step.Func]; ok && slot == results+n {
			for id, slots := range t.scope {
				t.scope[id] = slices.Clone(slots)
				for j := range slots {
					if isIt(slots[j]) {
						t.scope[id][j] = reflect.Value{}
					}
				}
			}
			t.held = slices.DeleteFunc(t.held, func(held heldSlot) bool { return isIt(held.value) })
		} else if slices.ContainsFunc(pooled, func(x any) bool { return isIt(reflect.ValueOf(x)) }) {
			t.mark(Mark{Harm: Released, Func: step.Func, After: i, ID: step.ID, Slot: results + n})
		}
	}
}

// notePanic lets the history go on only if the step recovers, or after a stub's panic.
func (t *thread) notePanic(i int, r any) {
	message, _, _ := strings.Cut(fmt.Sprint(r), "\n") // a stack may follow
	record, text := &t.steps[i], Panics
	if _, isFault := r.(runtime.Error); isFault || strings.HasPrefix(message, "runtime error:") {
		record.isFault, text = true, Faults
	} else if !t.NoErrorText {
		text += ": " + message
	}
	record.panicked, record.stops = true, r != world.ErrStub && !t.History[i].Recovers
	t.observe(Place{After: i, Subject: Ending}, text)
}

// measureGrowth returns the live heap before, between and after two halves of a step's rounds.
func (t *thread) measureGrowth(step *value.Step) (heap []int) {
	defer func() { _ = recover() }() // the heap is then incomplete
	world.Forgetful = true
	defer func() { world.Forgetful = false }()
	fn := t.funcs[step.Func]
	for round := 0; ; round++ {
		if round%(step.Times/2) == 0 {
			if heap = append(heap, world.LiveHeap()); len(heap) == 3 {
				runtime.KeepAlive(t.scope)
				return heap
			}
		}
		call(fn, builder{t, t.scope, round, step.Func}.arguments(fn, step.Args))
		world.Pause(time.Second) // a cache may be bounded by age
	}
}

// measureTime returns how long some calls take, or 0 if one fails.
func (t *thread) measureTime(steps []value.Step) time.Duration {
	defer func() { _ = recover() }()
	funcs, args := make([]reflect.Value, len(steps)), make([][]reflect.Value, len(steps))
	for i, step := range steps {
		funcs[i] = t.funcs[step.Func]
		args[i] = builder{t, t.scope, 0, step.Func}.arguments(funcs[i], step.Args)
	}
	start := time.Now()
	for i, fn := range funcs {
		if fn.Type().IsVariadic() {
			fn.CallSlice(args[i])
		} else {
			fn.Call(args[i])
		}
	}
	return time.Since(start)
}
