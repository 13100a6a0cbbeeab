package record

// This file chooses the functions whose calls are captured.

import (
	"cmp"
	"context"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload/recorded"
)

// A function is one of the user's.
type function struct {
	file *source.File
	decl *ast.FuncDecl
}

func (f function) name() string { return source.FunctionName(f.decl) }

func (f function) object() *types.Func { return f.file.Package.Info.Defs[f.decl.Name].(*types.Func) }

// params returns the receiver and the parameters.
func (f function) params() []*types.Var {
	signature := f.object().Signature()
	params := slices.Collect(signature.Params().Variables())
	if signature.Recv() != nil {
		return slices.Insert(params, 0, signature.Recv())
	}
	return params
}

func declarations(program *source.Program) (all []function) {
	for _, pkg := range program.Packages {
		for _, file := range pkg.Files {
			for _, decl := range file.Syntax.Decls {
				if decl, ok := decl.(*ast.FuncDecl); ok && decl.Body != nil && decl.Name.Name != "_" {
					all = append(all, function{file, decl})
				}
			}
		}
	}
	return all
}

// isNamed takes a pattern with a dot to include the package's name, which would otherwise match all of its functions.
func (r *recorder) isNamed(f function) bool {
	if r.options.Func == nil {
		return false
	}
	names := []string{f.name(), strings.NewReplacer("(*", "", ")", "").Replace(f.name()), f.decl.Name.Name}
	if pkg := f.file.Package.Listed.Name; strings.Contains(r.options.Func.String(), ".") {
		names = append(names, pkg+"."+names[0], pkg+"."+names[1])
	}
	return slices.ContainsFunc(names, r.options.Func.MatchString)
}

// A sample is a stack of a CPU profile, the outermost frame first.
type sample struct {
	frames []frame
	count  float64
}

// A frame is in a function of the user's if in is set. A closure counts as a part of that, but a call of the function has begun only if isCall.
type frame struct {
	hotspot.Frame
	in     function
	isCall bool
}

// isUsers is false for the collector's work, and for a server's before it calls a handler.
func (s sample) isUsers() bool {
	return slices.ContainsFunc(s.frames, func(at frame) bool { return at.in.decl != nil })
}

// below returns the frames from the outermost call of a function on, or none.
func (s sample) below(f function) []frame {
	if i := slices.IndexFunc(s.frames, func(at frame) bool { return at.isCall && at.in == f }); i >= 0 {
		return s.frames[i:]
	}
	return nil
}

func (r *recorder) samplesOf(p *profile.Profile, code hotspot.Code) (samples []sample) {
	known := make(map[hotspot.Frame]frame)
	for _, s := range p.Sample {
		next := sample{count: float64(s.Value[0])}
		for _, at := range hotspot.StackOf(s, code) {
			if _, ok := known[at]; !ok {
				known[at] = r.frameAt(at)
			}
			next.frames = append(next.frames, known[at])
		}
		samples = append(samples, next)
	}
	return samples
}

func (r *recorder) frameAt(at hotspot.Frame) frame {
	if file := r.program.File(at.File); file != nil {
		for _, decl := range file.Syntax.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok && decl.Body != nil && file.Lines(decl).Contains(at.Line) {
				return frame{at, function{file, decl}, strings.HasSuffix(at.ShortName(), "."+decl.Name.Name)}
			}
		}
	}
	return frame{Frame: at}
}

// A candidate is a function that may get a benchmark. Each step fills in more of it, or says why not.
type candidate struct {
	function
	number      int
	share       float64
	isNamed     bool // by --func
	isRecursive bool
	whyNot      string
	usage

	recording *recorded.Recording
	replaced  map[string]int

	benchmark      string
	kept           *recorded.Recording
	data           recorded.File
	notes          []string
	hasGaps        bool
	isTried        bool
	restoresSlowly bool
	isRough        bool // the real run has too few samples in it for its fidelity to say much
	nsPerOp        float64
	fidelity       float64
	differences    []result.ProfileDifference
}

// leastShare is the least of the time in the user's code that is worth a benchmark.
const leastShare = 0.08

// findCandidates takes the hottest functions, or those that are named with the hottest below them.
func (r *recorder) findCandidates(context.Context) error {
	const most, leastOfNamed = 14, 0.2
	var all []*candidate
	for _, f := range declarations(r.program) {
		all = append(all, &candidate{function: f, isNamed: r.isNamed(f)})
	}
	callees := r.weigh(all)
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(b.share, a.share) })
	named := slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool { return !c.isNamed })
	named = named[:min(len(named), most)]
	others := slices.DeleteFunc(all, func(c *candidate) bool {
		isBelow := func(above *candidate) bool {
			return callees[above.function][c.function] && c.share >= leastOfNamed*above.share
		}
		isStart := c.decl.Recv == nil && (c.name() == "main" || c.name() == "init")
		return c.isNamed || isStart || r.options.Func != nil && !slices.ContainsFunc(named, isBelow) || r.options.Func == nil && (c.share == 0 || r.uncovered(c, nil) < leastShare/2)
	})
	graph := newCodeGraph(r.program, r.options.Load != nil)
	for _, c := range slices.Concat(named, spreadByShare(others, most-len(named)/2)) {
		c.number, c.whyNot, r.candidates = len(r.candidates), whyUncallable(c.function), append(r.candidates, c)
		roots := []string{reach.Key(c.object())}
		for callee := range callees[c.function] { // as it may call them through values
			roots = append(roots, reach.Key(callee.object()))
		}
		c.usage = graph.usageBelow(roots)
	}
	if len(r.candidates) == 0 {
		return errNothingRan
	}
	r.nameBenchmarks()
	return nil
}

// weigh gives each function its share, and returns the functions that were seen below each.
func (r *recorder) weigh(all []*candidate) (callees map[function]map[function]bool) {
	byFunction, total := make(map[function]*candidate), 0.0
	for _, c := range all {
		byFunction[c.function] = c
	}
	for _, s := range r.real {
		total += s.count
	}
	callees = make(map[function]map[function]bool)
	for _, s := range r.real {
		var above []function
		for _, at := range s.frames {
			c := byFunction[at.in]
			if c == nil {
				continue
			}
			for _, caller := range above {
				callees[caller][at.in] = true
			}
			if at.isCall && slices.Contains(above, at.in) {
				c.isRecursive = true
			} else if at.isCall {
				if c.share, above = c.share+s.count/total, append(above, at.in); callees[at.in] == nil {
					callees[at.in] = make(map[function]bool)
				}
			}
		}
	}
	return callees
}

// spreadByShare keeps some of candidates that are sorted by share. Of a long chain of callers with about the same share,
// it leaves out the middle, so that there is room for the functions below.
func spreadByShare(all []*candidate, most int) []*candidate {
	for len(all) > most {
		drop, least := len(all)-1, 0.03
		for i := 1; i < len(all)-1; i++ {
			if gap := all[i-1].share - all[i+1].share; gap < least*all[i].share {
				drop, least = i, gap/all[i].share
			}
		}
		all = slices.Delete(all, drop, drop+1)
	}
	return all
}

// whyUncallable says why no test can call a function, or returns "".
func whyUncallable(f function) string {
	signature := f.object().Signature()
	if f.decl.Recv == nil && (f.name() == "main" || f.name() == "init") {
		return "a test cannot call it"
	} else if signature.TypeParams().Len()+signature.RecvTypeParams().Len() > 0 {
		return "it is generic; record a function that calls it"
	}
	for _, param := range f.params() {
		if name := types.TypeString(param.Type(), nil); strings.Contains(name, "invalid type") {
			return "its parameter " + param.Name() + " has a type from C, which a test cannot name"
		}
	}
	return ""
}
