// Package minimize makes a history as small as it can be while it still shows something.
package minimize

import (
	"math"
	"reflect"
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// Shrink returns the smallest history that it finds for which shows is true, as it is for h. It stops once isLate is true.
func Shrink(a *api.API, h value.History, shows func(value.History) bool, isLate func() bool) value.History {
	s := &shrinker{api: a, best: h, shows: shows, isLate: isLate}
	for pass := 0; pass < 3 && (pass == 0 || s.hasGained); pass++ {
		s.hasGained = false
		s.steps()
		s.liftHooks()
		for i := 0; i < len(s.spots(s.best)) && !isLate(); i++ {
			s.value(i)
		}
	}
	return s.best
}

// Trim is a quick Shrink that only takes out steps, fields, the items of lists, and what stubs do besides answering.
func Trim(a *api.API, h value.History, shows func(value.History) bool, isLate func() bool) value.History {
	s := &shrinker{api: a, best: h, shows: shows, isLate: isLate}
	s.steps()
	for i := 0; i < len(s.spots(s.best)) && !isLate(); i++ {
		if spot := s.spots(s.best)[i]; len(spot.Items) > 1 && (spot.Kind == value.List || spot.Kind == value.Struct) {
			s.items(i)
		} else if spot.Kind == value.Stub && (spot.Script.Fail != "" || len(spot.Script.Steps) > 0) {
			s.change(i, func(v *value.Value) { v.Script.Fail, v.Script.Panics, v.Script.Steps = "", false, nil })
		}
	}
	return s.best
}

// List returns a part of items, in order, for which shows is true, as it is for all of them.
func List[T any](items []T, shows func([]T) bool, isLate func() bool) []T {
	cut(func() int { return len(items) }, isLate, func(start, end int) bool {
		fewer := slices.Concat(items[:start], items[end:])
		if !shows(fewer) {
			return false
		}
		items = fewer
		return true
	})
	return items
}

// cut tries to take ever smaller pieces out of a sequence, from its end.
func cut(length func() int, isLate func() bool, tryWithout func(start, end int) bool) {
	const mostPieces = 64
	for size := length(); size > 0 && length()/size <= mostPieces; size = min(size/2, length()) {
		for end := length(); end > 0 && !isLate(); end = min(end-size, length()) {
			tryWithout(max(0, end-size), end)
		}
	}
}

type shrinker struct {
	api       *api.API
	best      value.History
	shows     func(value.History) bool
	isLate    func() bool
	hasGained bool
}

func (s *shrinker) try(h value.History) bool {
	if s.isLate() || len(h) == 0 || !s.shows(h) {
		return false
	}
	s.best, s.hasGained = h, true
	return true
}

func (s *shrinker) steps() {
	cut(func() int { return len(s.best) }, s.isLate, func(start, end int) bool { return s.try(renumber(s.best.Without(start, end))) })
	for i := len(s.best) - 1; i >= 0; i = min(i, len(s.best)) - 1 {
		if h := s.withArgumentsMoved(i); h != nil {
			s.try(renumber(h))
		}
	}
	for i := range s.best {
		least(uint64(s.best[i].Times), func(times uint64) bool {
			h := slices.Clone(s.best)
			h[i].Times = int(times)
			return s.try(h)
		})
	}
}

// liftHooks tries the calls that a stub makes as plain steps, at the end of the history.
func (s *shrinker) liftHooks() {
	for i := 0; i < len(s.spots(s.best)); i++ {
		if spot := s.spots(s.best)[i]; spot.Kind != value.Stub || len(spot.Script.Steps) == 0 {
			continue
		}
		h := s.best.Clone()
		script := s.spots(h)[i].Script
		// The stub's arguments are gone, and so are the steps that need them.
		lifted := append(value.History{{ID: script.ID}}, script.Steps...).Without(0, 1)
		if script.Steps = nil; len(lifted) > 0 && s.try(append(h, lifted...)) {
			s.steps()
		}
	}
}

// withArgumentsMoved returns the history without a step that only lends its arguments to later ones, or nil.
// The first step that takes each, as the same type, gets it.
func (s *shrinker) withArgumentsMoved(i int) value.History {
	h := s.best.Clone()
	lender, from := h[i], s.api.ByKey[h[i].Func]
	moved := make(map[int]value.Value) // by slot, a reference to where it is now
	for _, step := range h[i+1:] {
		to := s.api.ByKey[step.Func]
		for n, arg := range step.Args {
			if arg.Kind != value.Ref || arg.Step != lender.ID || arg.Slot < len(from.Results) {
				continue
			}
			if ref, ok := moved[arg.Slot]; ok {
				step.Args[n] = ref
			} else if from.Slot(arg.Slot) == to.Params[n].Type && step.Thread == 0 && to.Role != api.Action {
				step.Args[n], moved[arg.Slot] = lender.Args[arg.Slot-len(from.Results)], value.Value{Kind: value.Ref, Step: step.ID, Slot: len(to.Results) + n}
			}
		}
	}
	if len(moved) == 0 {
		return nil
	}
	return h.Without(i, i+1)
}

// renumber closes the gaps in the numbers of the threads.
func renumber(h value.History) value.History {
	numbers := map[int]int{0: 0}
	for i, step := range h {
		if _, ok := numbers[step.Thread]; !ok {
			numbers[step.Thread] = len(numbers)
		}
		h[i].Thread = numbers[step.Thread]
	}
	return h
}

// least looks for the smallest number below n that try accepts.
func least(n uint64, try func(uint64) bool) {
	for small := range min(n, 3) {
		if try(small) {
			return
		}
	}
	for low := uint64(3); low < n; {
		if middle := low + (n-low)/2; try(middle) {
			n = middle
		} else {
			low = middle + 1
		}
	}
}

func (s *shrinker) spots(h value.History) (spots []api.Spot) {
	s.api.Walk(h, func(spot api.Spot) { spots = append(spots, spot) })
	return spots
}

func (s *shrinker) change(index int, how func(*value.Value)) bool {
	h := s.best.Clone()
	how(s.spots(h)[index].Value)
	return s.try(h)
}

func (s *shrinker) items(index int) {
	width := 1
	if s.api.Concrete(s.spots(s.best)[index]).Kind == reflect.Map {
		width = 2
	}
	cut(func() int { return len(s.spots(s.best)[index].Items) / width }, s.isLate, func(start, end int) bool {
		return s.change(index, func(v *value.Value) { v.Items = slices.Delete(v.Items, start*width, end*width) })
	})
}

// value simplifies the value at one spot, but not those inside it.
func (s *shrinker) value(index int) {
	now := func() api.Spot { return s.spots(s.best)[index] }
	change := func(how func(*value.Value)) bool { return s.change(index, how) }
	spot := now()
	if spot.Kind == value.Zero || s.api.ByKey[spot.In.Func].Role == api.Action && spot.Kind == value.Ref {
		return
	}
	if spot.CanBeZero() && change(func(v *value.Value) { *v = value.Value{Field: v.Field} }) {
		return
	}
	if spot.Spare > 0 && !change(func(v *value.Value) { v.Spare = 0 }) && spot.Spare > 1 {
		change(func(v *value.Value) { v.Spare = 1 })
	}
	if spot.Counter != 0 && !change(func(v *value.Value) { v.Counter = 0 }) && spot.Kind == value.Text {
		change(func(v *value.Value) { v.Text, v.Bits = "", 0 })
		return
	}
	switch t := s.api.Concrete(spot); spot.Kind {
	case value.Number:
		number(t, spot.Bits, func(bits uint64) bool { return change(func(v *value.Value) { v.Bits = bits }) })
	case value.Text:
		List([]byte(spot.Text), func(text []byte) bool { return change(func(v *value.Value) { v.Text = string(text) }) }, s.isLate)
	case value.List, value.Struct:
		s.items(index)
	case value.Call:
		if spot.Text == api.BegunResponse {
			change(func(v *value.Value) { v.Text, v.Items = api.NewResponse, []value.Value{{Kind: value.Number}} })
		}
	case value.Stub:
		s.script(func() *value.Script { return now().Script }, func(how func(*value.Script)) bool {
			return change(func(v *value.Value) { how(v.Script) })
		})
	}
}

func number(t *api.Type, bits uint64, try func(uint64) bool) {
	switch {
	case t.IsFloat():
		x := math.Float64frombits(bits)
		_ = x == 1 || try(math.Float64bits(1)) || x != math.Trunc(x) && try(math.Float64bits(math.Trunc(x)))
	case t.IsSigned() && int64(bits) < 0:
		least(-bits, func(n uint64) bool { return try(-n) })
	case len(t.Constants) == 0:
		least(bits, try)
	}
}

func (s *shrinker) script(now func() *value.Script, change func(func(*value.Script)) bool) {
	if now().Fail != "" && !change(func(script *value.Script) { script.Fail, script.FailAt, script.Panics = "", 0, false }) {
		least(uint64(now().FailAt), func(n uint64) bool { return change(func(script *value.Script) { script.FailAt = int(n) }) })
	}
	if now().Chunk != 0 {
		change(func(script *value.Script) { script.Chunk = 0 })
	}
	cut(func() int { return len(now().Steps) }, s.isLate, func(start, end int) bool {
		return change(func(script *value.Script) { script.Steps = value.History(script.Steps).Without(start, end) })
	})
	for i := len(now().Answers) - 1; i > 0; i-- { // each method keeps one, or it would return nil
		if now().Answers[i-1].Field == now().Answers[i].Field {
			_ = change(func(script *value.Script) { script.Answers = slices.Delete(script.Answers, i, i+1) }) ||
				change(func(script *value.Script) { script.Answers = slices.Delete(script.Answers, i-1, i) })
		}
	}
	List([]byte(now().Input), func(text []byte) bool {
		return change(func(script *value.Script) { script.Input = string(text) })
	}, s.isLate)
}
