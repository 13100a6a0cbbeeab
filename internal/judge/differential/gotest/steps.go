package gotest

// This file writes steps as statements.

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

type slot struct{ step, index int }

// A writer writes source in which packages are still ⟦paths⟧.
type writer struct {
	Claim
	api  *api.API
	home Home

	lines, after []string
	needed       map[slot]bool
	names        map[slot]string
	types        map[slot]*api.Type
	stubs        map[int]string // the variable of each
	stubTypes    []*api.Type
	taken        map[string]bool
	outer        []string // the variables that are declared outside any block
	depth, notes int
}

func newWriter(a *api.API, claim Claim, home Home) *writer {
	w := &writer{Claim: claim, api: a, home: home, needed: map[slot]bool{}, names: map[slot]string{}, types: map[slot]*api.Type{}, stubs: map[int]string{}, taken: map[string]bool{}}
	for name := range strings.FieldsSeq("t want ending seen together heap grown files goroutines printed args round") {
		w.taken[name] = true
	}
	claim.History.Walk(func(v *value.Value) {
		if v.Kind == value.Ref {
			w.needed[slot{v.Step, v.Slot}] = true
		}
	})
	if subject := claim.Place.Subject; claim.Check <= Spare && (subject == worker.Result || subject == worker.Sentinel || subject == worker.Argument || subject == worker.Final) {
		w.needed[slot{claim.Place.ID, claim.Place.Slot}] = true
	}
	return w
}

// add appends a statement, with one of args in place of each ⟪⟫.
func (w *writer) add(format string, args ...string) {
	for _, arg := range args {
		format = strings.Replace(format, "⟪⟫", arg, 1)
	}
	w.lines = append(w.lines, format)
}

func (w *writer) world(name string) string { return "⟦" + w.api.World() + "⟧." + name }

// newName returns an unused variable's name, much like the one that is wanted.
func (w *writer) newName(wanted string) string {
	if !token.IsIdentifier(wanted) || wanted == "_" {
		wanted = "x"
	}
	name := wanted
	for n := 2; w.taken[name] || types.Universe.Lookup(name) != nil || w.home.IsPackage(name) || wanted != "got" && wanted != "err" && w.home.Declares(name); n++ {
		name = wanted + strconv.Itoa(n)
	}
	if w.taken[name] = true; w.depth == 0 {
		w.outer = append(w.outer, name)
	}
	return name
}

func (w *writer) declare(s slot, t *api.Type, wanted string) string {
	w.names[s], w.types[s] = w.newName(wanted), t
	return w.names[s]
}

var lastWord = regexp.MustCompile(`[A-Z]?[a-z0-9]*$`)

func (w *writer) resultName(s slot, t *api.Type) string {
	isLookedAt := w.Check == Observed && s == slot{w.Place.ID, w.Place.Slot} && w.Place.Subject != worker.Final && w.Place.Subject != worker.Argument
	name, _, _ := strings.Cut(api.Plain(t.Name), "[")
	switch {
	case isLookedAt && t.Name == "error":
		return "err"
	case isLookedAt:
		return "got"
	case strings.HasSuffix(name, "CancelFunc"):
		return "cancel"
	case name == "context.Context":
		return "ctx"
	case t.Name == "error":
		return "failure"
	case strings.Contains(name, ".") && !strings.HasPrefix(name, "func"):
		return strings.ToLower(lastWord.FindString(name))
	}
	return "result"
}

func (w *writer) steps(h value.History) {
	for i := 0; i < len(h); i++ {
		switch step := &h[i]; {
		case step.Thread > 0:
			end := i + 1
			for end < len(h) && h[end].Thread > 0 {
				end++
			}
			w.threads(h[i:end])
			i = end - 1
		case w.Check == Observed && w.Place.Subject == worker.Ending && i == w.Place.After:
			w.add("ending := ⟪⟫(func() { ⟪⟫ })", w.world("Ending"), w.inner(func() { w.step(step, "") }))
		case slices.Contains(w.Panicking, i):
			w.add("⟪⟫(func() { ⟪⟫ })", w.world("Ending"), w.call(step, false))
		case w.Check == Serial && w.notes > 0:
			w.step(step, w.note())
		default:
			w.step(step, "")
		}
		if w.api.Uses.Goroutines && w.needsBubble() {
			w.add(settle)
		}
	}
}

// settle stands for a wait until all goroutines are blocked. A reader need not see it.
const settle = "⟪settle⟫"

func (w *writer) settled() []string {
	lines := slices.Concat(w.lines, w.after)
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(line, settle, w.world("Settle")+"()")
	}
	return lines
}

// inner returns the statements that write adds, for a block of their own.
func (w *writer) inner(write func()) string {
	outer := w.lines
	w.lines, w.depth = nil, w.depth+1
	write()
	text := strings.Join(w.lines, "\n")
	if len(w.lines) > 1 {
		text = "\n" + text + "\n"
	}
	w.lines, w.depth = outer, w.depth-1
	return text
}

// note returns the start of a statement that keeps some values for the comparison with serial runs.
func (w *writer) note() string {
	if w.Check != Serial {
		return ""
	}
	w.notes++
	return fmt.Sprintf("seen[%d] = %s([]any{⟪⟫})", w.notes-1, w.world("Describe"))
}

func (w *writer) threads(steps []value.Step) {
	var lists []string
	for _, step := range steps {
		for len(lists) < step.Thread {
			lists = append(lists, "")
		}
		lists[step.Thread-1] += "func() { " + w.inner(func() { w.step(&step, w.note()) }) + " }, "
	}
	w.add("together(\n[]func(){⟪⟫},\n)", strings.Join(lists, "},\n[]func(){"))
}

// step writes a call. If use is not empty, it is a statement that takes all its results.
func (w *writer) step(step *value.Step, use string) {
	fn := w.api.ByKey[step.Func]
	if step.Times > 1 {
		pause := ""
		if w.Check == Growth && w.needsBubble() {
			pause = "\n" + w.world("Pause") + "(⟦time⟧.Second)"
		}
		body := w.inner(func() { w.add(w.discarding(fn, w.call(step, true))) })
		w.add("for round := 0; round < ⟪⟫; round++ {\n⟪⟫⟪⟫\n}", strconv.Itoa(step.Times-1), strings.TrimSpace(body), pause)
		if !slices.ContainsFunc(w.slotsOf(step), func(s slot) bool { return w.needed[s] }) && use == "" && w.Check == Growth {
			return
		}
	}
	var kept []string
	for i, s := range w.slotsOf(step) {
		isResponse := i >= len(fn.Results) && fn.Slot(i).Has("WriteHeader") && step.Args[i-len(fn.Results)].Kind != value.Ref
		w.needed[s] = w.needed[s] || use != "" && (i < len(fn.Results) || isResponse && w.Check == Serial)
	}
	results, assign, isRecursive := slices.Repeat([]string{"_"}, len(fn.Results)), ":=", false
	declare := func() {
		for i, t := range fn.Results {
			if s := (slot{step.ID, i}); w.needed[s] {
				if results[i] = w.declare(s, t, w.resultName(s, t)); isRecursive {
					w.add("var ⟪⟫ ⟪⟫", results[i], t.Name)
				}
			}
		}
	}
	value.History{*step}.Walk(func(v *value.Value) { isRecursive = isRecursive || v.Kind == value.Ref && v.Step == step.ID })
	if isRecursive { // a stub among the arguments uses a result
		declare()
		assign = "="
	}
	call := w.call(step, false)
	if !isRecursive {
		declare()
	}
	switch {
	case fn.Role == api.Setting && !strings.HasPrefix(call, "defer "):
		variable, _, _ := strings.Cut(call, " = ")
		saved := w.newName("saved")
		w.add("⟪⟫ := ⟪⟫\ndefer func() { ⟪⟫ = ⟪⟫ }()\n⟪⟫", saved, variable, variable, saved, call)
	case slices.ContainsFunc(results, func(name string) bool { return name != "_" }):
		w.add("⟪⟫ ⟪⟫ ⟪⟫", strings.Join(results, ", "), assign, call)
	case step.Func == worker.Overwrite && w.depth == 0:
		w.add("⟪⟫ // as a caller does who reuses the memory", call)
	default:
		w.add(w.discarding(fn, call))
	}
	for _, s := range w.slotsOf(step) {
		if w.needed[s] && (s.index < len(fn.Results) || w.Check == Serial) {
			kept = append(kept, w.names[s])
		}
	}
	if use != "" && len(kept) > 0 {
		w.add(use, strings.Join(kept, ", "))
	}
}

func (w *writer) slotsOf(step *value.Step) (slots []slot) {
	for i := range len(w.api.ByKey[step.Func].Results) + len(step.Args) {
		slots = append(slots, slot{step.ID, i})
	}
	return slots
}

// discarding makes a statement of an expression that may be no call.
func (w *writer) discarding(fn *api.Func, call string) string {
	if len(fn.Results) == 1 && !strings.HasSuffix(fn.Template, ")") {
		return "_ = " + call
	}
	return call
}

// call returns a step's expression. It first declares the arguments that are needed later, unless it is for a round before the last.
func (w *writer) call(step *value.Step, isEarly bool) string {
	fn, round := w.api.ByKey[step.Func], strconv.Itoa(max(step.Times-1, 0))
	if isEarly {
		round = "round"
	}
	args := make([]string, len(step.Args))
	for i, param := range fn.Params {
		spot, s := api.Spot{Value: &step.Args[i], Param: param}, slot{step.ID, len(fn.Results) + i}
		if args[i] = w.value(spot, round, false); !w.needed[s] || isEarly {
			continue
		} else if name := w.names[slot{spot.Step, spot.Slot}]; spot.Kind == value.Ref && name == args[i] {
			w.names[s], w.types[s] = name, param.Type
			continue
		}
		name := w.declare(s, param.Type, cmp.Or(strings.ToLower(param.Name), map[bool]string{true: "w"}[param.Type.Has("WriteHeader")]))
		if isTyped := strings.HasPrefix(strings.TrimPrefix(args[i], "&"), strings.TrimPrefix(param.Type.Name, "*")); isTyped && param.Type.Kind != reflect.Interface {
			w.add("⟪⟫ := ⟪⟫", name, args[i])
		} else {
			w.add("var ⟪⟫ ⟪⟫ = ⟪⟫", name, param.Type.Name, args[i])
		}
		args[i] = name
	}
	return w.fill(fn, step.Args, args)
}

var placeholder = regexp.MustCompile(`(, )?\$\d+`)

// fill puts arguments into a function's template.
func (w *writer) fill(fn *api.Func, values []value.Value, args []string) string {
	return placeholder.ReplaceAllStringFunc(fn.Template, func(match string) string {
		comma, digits, _ := strings.Cut(match, "$")
		i, _ := strconv.Atoi(digits)
		switch arg, t := args[i], fn.Params[i].Type; {
		case fn.IsVariadic && i == len(args)-1 && arg == "nil":
			return ""
		case fn.IsVariadic && i == len(args)-1:
			return comma + arg + "..."
		case !strings.HasPrefix(fn.Template, match) || fn.Template == match || token.IsIdentifier(arg) && arg != "nil":
			return comma + arg
		case values[i].Kind == value.Ref && token.IsIdentifier(arg[1:]):
			return arg[1:] // Go takes the address or the target by itself
		case values[i].Kind == value.Struct || values[i].Kind == value.Call || values[i].Kind == value.Zero && t.Kind == reflect.Struct:
			return arg
		case values[i].Kind == value.Pointer:
			return "(" + arg + ")"
		default:
			return conversion(t, arg)
		}
	})
}
