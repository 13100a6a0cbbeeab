package differential

// This file calls changed private functions directly. That reaches branches which their callers seldom do.
// A difference there is only a lead: it counts once it shows through a public function.

import (
	"cmp"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/corpus"
	"github.com/hotline/hotline/internal/judge/differential/gotest"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/mutator"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A callee is what is known of one private function.
type callee struct {
	// traits are those of the arguments that its callers pass. It is empty if no case got to it through them.
	traits map[string]bool
	// isAbsorbed means that it answered its callers differently, and they still answered alike.
	isAbsorbed bool
	// passed holds some public histories, each with a call that it led to.
	passed []passing
	// leads are histories on which it differs, and doubt is one whose arguments its callers might pass.
	leads []value.History
	doubt *sighting
}

type passing struct {
	history value.History
	call    value.Step
}

// with returns the history with a lead's arguments in the places that the call's own seem to come from, or nil.
func (p passing) with(lead value.Step) value.History {
	h, taken := p.history.Clone(), make(map[*value.Value]bool)
	for i, arg := range p.call.Args {
		isPlaced := false
		h.Walk(func(v *value.Value) {
			switch {
			case isPlaced || taken[v] && v.Kind == value.Number || v.Kind != arg.Kind || v.Counter != 0:
			case v.Kind == value.Text && arg.Text != "" && strings.Contains(v.Text, arg.Text) && (!taken[v] || arg.Text != lead.Args[0].Text):
				at := strings.LastIndex(v.Text, arg.Text)
				v.Text, isPlaced, taken[v] = v.Text[:at]+lead.Args[i].Text+v.Text[at+len(arg.Text):], true, true
			case v.Kind == value.Number && v.Bits == arg.Bits:
				v.Bits, isPlaced, taken[v] = lead.Args[i].Bits, true, true
			}
		})
	}
	if len(taken) == 0 {
		return nil
	}
	return h
}

func (s *search) searchPrivate() {
	unfinished, callees := s.unfinished(), make(map[string]*callee)
	var focus []*api.Func
	for _, fn := range s.api.Funcs {
		if fn.IsPrivate && s.new.changed[fn.Declared] != nil && fn.Depth() < api.Unmakeable && (takesOnlyData(fn) || slices.Contains(unfinished, fn.Declared)) {
			focus, callees[fn.Key] = append(focus, fn), &callee{traits: map[string]bool{}}
		}
	}
	f := &fuzzer{Mutator: mutator.New(s.api, s.words, s.Seed), pool: newPool(s.scope), private: true}
	if !f.Focus(focus) {
		return
	}
	s.private = f
	f.differs = func(h value.History, a workers.Answer) bool { return s.noteLead(callees, h, a) }
	for _, h := range s.seeds {
		if slices.ContainsFunc(h, func(step value.Step) bool { return callees[step.Func] != nil }) {
			f.queue(f.Repair(h))
		}
	}
	s.watchCallers(callees)
	share := privateShare
	if !s.public.HasFocus() {
		share += mainShare
	}
	patience := int(4000 * share * s.effort.Seconds())
	s.explore(f, s.share(share), func() bool { return len(f.pending) == 0 && f.cases-f.lastGain > patience })
	s.aside.Close()
	s.session.Close() // direct calls may have left state that no caller could
	for _, fn := range focus {
		s.followLeads(fn, callees[fn.Key])
	}
}

func takesOnlyData(fn *api.Func) bool {
	return !slices.ContainsFunc(fn.Params, func(p api.Param) bool { return !isData(p.Type, 3) })
}

func isData(t *api.Type, depth int) bool {
	return t == nil || depth > 0 && t.IsLiteral && t.Kind != reflect.Pointer && isData(t.Key, depth-1) && isData(t.Elem, depth-1) &&
		!slices.ContainsFunc(t.Fields, func(f api.Field) bool { return !isData(f.Type, depth-1) })
}

// watchCallers learns what the public histories pass to private functions, and queues those calls.
func (s *search) watchCallers(callees map[string]*callee) {
	const mostHistories, mostSeeds = 400, 300
	var cases []worker.Case
	for _, e := range spread(s.public.changed, mostHistories) {
		c := s.caseOf(e.history, false)
		c.Watch = true
		cases = append(cases, c)
	}
	for i, a := range s.session.Run(cases...) {
		if a.New == nil || !isCompared(a) {
			continue
		}
		for _, call := range slices.Concat(a.Old.Calls, a.New.Calls) {
			c := callees[call.Func]
			if c == nil {
				continue
			}
			known := len(c.traits)
			c.passed = append(c.passed, passing{cases[i].History, call.Step})
			for _, trait := range traitsOf(call.Step) {
				c.traits[trait] = true
			}
			if len(c.traits) > known && len(s.private.pending) < mostSeeds {
				s.private.queue(s.private.Repair(value.History{call.Step}))
			}
			c.isAbsorbed = c.isAbsorbed || slices.ContainsFunc(a.New.Calls, func(other worker.Call) bool {
				return other.Given == call.Given && !slices.ContainsFunc(a.Old.Calls, func(old worker.Call) bool { return old.Given == other.Given && old.Gave == other.Gave }) &&
					slices.ContainsFunc(a.Old.Calls, func(old worker.Call) bool { return old.Given == other.Given })
			})
		}
	}
}

// traitsOf describes the arguments of a call by what a function might require of them: their
// sizes and signs, the sorts of character in them, and how they are ordered.
func traitsOf(step value.Step) []string {
	traits := []string{"called"}
	var sizes []int64
	var visit func(path string, v value.Value)
	visit = func(path string, v value.Value) {
		size := int64(len(v.Text) + len(v.Items))
		if v.Kind == value.Ref {
			traits = append(traits, "not known")
		} else if v.Kind == value.Number {
			size = int64(v.Bits)
		}
		if !strings.Contains(path, "[]") {
			sizes = append(sizes, size)
		}
		traits = append(traits, fmt.Sprint(path, " size ", min(size, 0)>>63, min(bits.Len64(uint64(max(size, -size))), 2+bits.Len64(uint64(max(size, -size)))/4)))
		for _, b := range []byte(v.Text[:min(len(v.Text), 1000)]) {
			traits = append(traits, path+" has "+sortOf(b))
		}
		for i, item := range v.Items[:min(len(v.Items), 100)] {
			if visit(path+map[bool]string{true: "[]", false: "." + item.Field}[v.Kind == value.List], item); v.Kind == value.List && i > 0 {
				before := v.Items[i-1]
				traits = append(traits, fmt.Sprint(path, " order ", strings.Compare(before.Text, item.Text), cmp.Compare(int64(before.Bits), int64(item.Bits))))
			}
		}
	}
	for i, arg := range step.Args {
		visit(fmt.Sprint(i), arg)
	}
	for i := range min(len(sizes), 6) {
		for j := range i {
			traits = append(traits, fmt.Sprint(j, i, " compare ", cmp.Compare(sizes[j], sizes[i])))
		}
	}
	return traits
}

func sortOf(b byte) string {
	for _, sort := range []string{"09", "az", "AZ", "\x80\xff", "\x00\x08"} {
		if sort[0] <= b && b <= sort[1] {
			return sort
		}
	}
	return string(b)
}

// mightBePassed reports whether callers have passed arguments with each trait of a step's, or nothing is known of them.
func (c *callee) mightBePassed(step value.Step) bool {
	return len(c.traits) == 0 || !slices.ContainsFunc(traitsOf(step), func(trait string) bool { return !c.traits[trait] || trait == "not known" })
}

// noteLead reports whether a mismatch was only chance. Where the old version panics, the arguments were never meant for it.
func (s *search) noteLead(callees map[string]*callee, h value.History, a workers.Answer) (isChance bool) {
	const mostLeads = 6
	step := h[min(mismatch.FirstStep(a.Old, a.New), len(h)-1)]
	c := callees[step.Func]
	if c == nil || c.doubt != nil || a.New.IsFatal() || a.Old.End != worker.Finished || !takesOnlyData(s.api.ByKey[step.Func]) && len(c.traits) > 0 {
		return false
	}
	isDoubt := !c.isAbsorbed && c.mightBePassed(step)
	if !isDoubt && len(c.leads) >= mostLeads {
		return false
	}
	q := question{options: s.caseOf(h, true).Options, find: func(h value.History, old, new *workers.Outcome, blurs mismatch.Blurs) *mismatch.Difference {
		d := mismatch.Observed(h, old, new, blurs)
		if d == nil || d.After >= len(h) || h[d.After].Func != step.Func || old.End != worker.Finished || isDoubt && !c.mightBePassed(h[d.After]) {
			return nil
		}
		return d
	}}
	found, variesAt := s.examine(s.aside, h, q, mismatch.Blurs{})
	if found == nil {
		return variesAt >= 0
	}
	c.leads = append(c.leads, value.History{step})
	if isDoubt {
		if found = s.confirm(h, q); found != nil {
			c.doubt = s.shrink(found, q)
			c.leads = append(c.leads, c.doubt.history)
		}
	}
	return false
}

// followLeads puts the arguments on which a function differs into the histories that reach it.
func (s *search) followLeads(fn *api.Func, c *callee) {
	const each = 40
	f, known := s.public, len(s.found)
	if len(c.leads) > 0 && len(f.changed) > 0 && !s.hasGraveFinding() {
		for _, lead := range c.leads {
			s.words.ReadHistory(lead)
			for _, p := range spread(c.passed, each) {
				if last := lead[len(lead)-1]; last.Func == fn.Key {
					f.queue(p.with(last))
				}
			}
			var all corpus.Input
			lead.Walk(func(v *value.Value) {
				if v.Kind == value.Text || v.Kind == value.Number {
					all.Args = append(all.Args, corpus.Arg{Text: v.Text, IsText: v.Kind == value.Text, Bits: v.Bits})
				}
			})
			for i := 0; i < each && len(all.Args) > 0; i++ {
				input := all
				if arg := pick(s.random, all.Args); i%2 == 0 && arg.IsText {
					input = corpus.Input{Data: []byte(arg.Text)}
				}
				if h := f.With(f.pickLight(s.random).history, input); h != nil {
					f.queue(f.Inspect(h))
					f.queue(f.Mutate(h, h, nil))
				}
			}
		}
		end := f.cases + len(f.pending) + 2000*btoi(c.doubt != nil)
		s.explore(f, s.deadline(500*time.Millisecond), func() bool { return f.cases >= end })
		s.watchCallers(map[string]*callee{fn.Key: c})
	}
	if d := c.doubt; d != nil && !c.isAbsorbed && len(s.found) == known && !s.hasGraveFinding() {
		input := gotest.Write(s.api, claimOf(d), s.home()).Input
		s.doubts = append(s.doubts, fmt.Sprintf("the private %s answers differently for `%s` (%s, then %s), and no case got that through its callers; add a test that does, or keep its old answer",
			fn.Label, clip(strings.ReplaceAll(input, "\n", "; "), 200), clip(d.Old, 60), clip(d.New, 60)))
	}
}
