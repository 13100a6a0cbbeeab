//go:build go1.22

package driver

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

// The variables that name the files of a batch and of its outcomes.
const (
	BatchVariable    = "HOTLINE_BATCH"
	OutcomesVariable = "HOTLINE_OUTCOMES"
)

// A Registry gives the driver the user's functions, and types, by name.
type Registry struct {
	Functions map[string]reflect.Value
	Types     map[string]reflect.Type
}

// NewRegistry returns an empty registry.
func NewRegistry() Registry { return Registry{map[string]reflect.Value{}, map[string]reflect.Type{}} }

// Run runs the batch that the environment names. Each outcome is written at
// once, so that hotline can tell which case killed the process.
func Run(registry Registry) error {
	var batch Batch
	in, err := os.Open(os.Getenv(BatchVariable))
	if err != nil {
		return err
	}
	defer in.Close()
	if err := gob.NewDecoder(in).Decode(&batch); err != nil {
		return err
	}
	out, err := os.Create(os.Getenv(OutcomesVariable))
	if err != nil {
		return err
	}
	defer out.Close()

	debug.SetMaxStack(128 << 20)
	w := &watchdog{outcomes: gob.NewEncoder(out), batch: &batch, since: time.Now()}
	go w.watch()
	start := time.Now()
	for _, c := range batch.Cases {
		if time.Since(start) > time.Duration(batch.BatchMillis)*time.Millisecond {
			break
		}
		m := &machine{registry: registry, batch: &batch, values: map[string]reflect.Value{}, logs: map[string]*[]string{}}
		if err := w.report(m.run(c)); err != nil {
			return err
		}
	}
	return nil
}

// A watchdog ends the process when a case overruns: a goroutine cannot be stopped.
type watchdog struct {
	batch *Batch

	mu       sync.Mutex
	outcomes *gob.Encoder
	since    time.Time
}

func (w *watchdog) report(outcome Outcome) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.outcomes.Encode(outcome)
	w.since = time.Now()
	return err
}

// OverrunStatus is the exit status after a case that has overrun.
const OverrunStatus = 97

func (w *watchdog) watch() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		metrics.Read(heap)
		w.mu.Lock()
		cut := ""
		if heap[0].Value.Uint64() > w.batch.MemoryBytes {
			cut = TooLarge
		} else if time.Since(w.since) > time.Duration(w.batch.CaseMillis)*time.Millisecond {
			cut = TooSlow
		}
		if cut != "" {
			_ = w.outcomes.Encode(Outcome{Cut: cut}) // without it, the case counts as a crash
			os.Exit(OverrunStatus)
		}
		w.mu.Unlock()
	}
}

// A machine runs one case.
type machine struct {
	registry Registry
	batch    *Batch

	observed []string // the variables, other than those of set-up
	values   map[string]reflect.Value
	results  []string
	inputs   [][]byte             // the []byte arguments
	logs     map[string]*[]string // the calls that each callback got
	// faulty means that a writer fails. How far the code got by then is not a
	// part of its behaviour, so only whether it returns an error is observed.
	faulty  bool
	cancels []func()
	outcome Outcome
}

func (m *machine) run(c Case) Outcome {
	defer func() {
		for _, cancel := range m.cancels {
			cancel()
		}
	}()
	for i, step := range c.Steps {
		if c.Duet && i == len(c.Steps)-2 {
			return m.together(c.Steps[i:])
		}
		var function reflect.Value
		var args, results []reflect.Value
		if recovered(func() { function, args = m.prepare(step) }) != "" {
			return Outcome{Cut: SetupFailed}
		}
		fault := recovered(func() { results = call(function, args) })
		if step.Setup && (fault != "" || len(results) > 1 && step.Results[0] != "_" && failed(results)) {
			m.outcome.Cut = SetupFailed
			return m.outcome
		}
		if !step.Setup {
			m.note(i, PanicPath, "recover()", fault)
		}
		if fault != "" {
			m.outcome.Cut = Panicked
			return m.outcome
		}
		for j, name := range step.Results {
			if m.bind(name, results[j]); name != "_" && !step.Setup {
				m.results = append(m.results, name)
			}
		}
		if !step.Setup {
			for _, arg := range step.Args {
				if !slices.Contains(m.observed, arg.Name) && !slices.Contains(m.results, arg.Name) {
					m.observed = append(m.observed, arg.Name)
				}
			}
			m.observe(i, slices.Concat(m.results, m.observed))
			m.observeSharing(i)
		}
	}
	// A result that changes now holds the caller's bytes instead of a copy.
	for _, input := range m.inputs {
		for i := range input {
			input[i] = '#'
		}
	}
	if len(m.inputs) > 0 {
		m.observe(len(c.Steps), m.results)
	}
	return m.outcome
}

func call(function reflect.Value, args []reflect.Value) []reflect.Value {
	if function.Type().IsVariadic() {
		return function.CallSlice(args)
	}
	return function.Call(args)
}

func (m *machine) together(steps []Step) Outcome {
	var calls []func()
	for _, step := range steps {
		if recovered(func() {
			function, args := m.prepare(step)
			calls = append(calls, func() { call(function, args) })
		}) != "" {
			return Outcome{Cut: SetupFailed}
		}
	}
	var running sync.WaitGroup
	running.Add(len(calls))
	for _, f := range calls {
		go func() {
			defer running.Done()
			recovered(f)
		}()
	}
	running.Wait()
	return Outcome{}
}

// PanicPath is the path of the observation of whether a step panics.
const PanicPath = "panic"

func (m *machine) prepare(step Step) (reflect.Value, []reflect.Value) {
	function, registered := m.registry.Functions[step.Function]
	if !registered {
		if function = m.values[step.Function]; function.Kind() != reflect.Func {
			function = function.MethodByName("ServeHTTP")
		}
	}
	if function.IsNil() {
		panic("nothing to call")
	}
	args := make([]reflect.Value, len(step.Args))
	for i, arg := range step.Args {
		t := function.Type().In(i)
		if _, bound := m.values[arg.Name]; !bound {
			if arg.Value.Type == "" {
				panic("the step that made the variable is gone")
			}
			m.bind(arg.Name, m.build(arg.Value, t, arg.Name))
		}
		args[i] = fit(m.values[arg.Name], t)
	}
	return function, args
}

func (m *machine) bind(name string, v reflect.Value) {
	if name != "_" {
		variable := reflect.New(v.Type()).Elem()
		variable.Set(v)
		m.values[name] = variable
	}
}

// fit takes a variable's address or follows it, as t needs.
func fit(v reflect.Value, t reflect.Type) reflect.Value {
	switch {
	case v.Type().AssignableTo(t):
		return v
	case v.Kind() == reflect.Pointer:
		return v.Elem()
	}
	return v.Addr()
}

var errorType = reflect.TypeFor[error]()

func failed(results []reflect.Value) bool {
	last := len(results) - 1
	return last >= 0 && results[last].Type() == errorType && !results[last].IsNil()
}

// RuntimeError stands for any panic that the runtime raises. Which index or
// which pointer was at fault is not behaviour that a caller relies on.
const RuntimeError = "a runtime error"

// recovered calls f and describes its panic, if any.
func recovered(f func()) (fault string) {
	defer func() {
		r := recover()
		if err, ok := r.(error); ok && errors.As(err, new(runtime.Error)) {
			fault = RuntimeError
		} else if r != nil {
			fault = fmt.Sprintf("panic(%q)", fmt.Sprint(r))
		}
	}()
	f()
	return ""
}
