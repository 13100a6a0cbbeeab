// Package differential runs the old and the new version of changed functions
// on the same generated inputs, and looks for a difference.
//
// Each version runs in a process of its own, built with the package driver in
// it. Inputs and answers travel as plain data, so the versions need not share
// a type. Code that can reach outside its process is never called.
package differential

import (
	"context"
	"errors"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Request is a change to compare.
type Request struct {
	Project  *gotool.Project
	From, To edit.Snapshot
	// Changed are the packages whose files differ; Affected adds their importers.
	Changed, Affected []*gotool.Package
	// Functions are those to compare. They stand in the packages New; Old are any that are loaded already of From.
	Functions []*source.ChangedFunction
	Old, New  []*source.Package
	// Probed is To with probes in it, which write to ProbeLog.
	Probed   edit.Snapshot
	ProbeLog instrument.ProbeLog
	// EdgeCases are strings that rewrites tend to get wrong.
	EdgeCases []string
	// RunTests runs a package's tests in a version of From, whatever their outcome.
	RunTests func(ctx context.Context, tree edit.Snapshot, importPath, env string) error
}

// A Report is what a comparison found.
type Report struct {
	Counterexample *result.Counterexample
	Race           *Race
	Compared       []string // the functions
	Inputs         int
	Skipped        []string // a function and why, for each that nothing stands for
	Notes          []string
	PastLimit      []string // the functions that were left out for their number
	Unrepeated     []string // those that differed now and then, too seldom for a counterexample
	// Probes holds those that ran in cases that were compared to their end.
	Probes map[int]bool
}

type comparison struct {
	Request
	pairing
	Report
	books   map[*source.Package]*cookbook
	chosen  map[inspector.Cursor]choice
	targets []*target
}

// Compare compares the functions that a change affects.
func Compare(ctx context.Context, request Request) (*Report, error) {
	c := &comparison{
		Request: request,
		pairing: pairing{
			old: newVersion(ctx, request.Project, request.From), new: newVersion(ctx, request.Project, request.To),
			changed: map[string]bool{}, edited: map[string]bool{},
		},
		Report: Report{Probes: map[int]bool{}},
		books:  map[*source.Package]*cookbook{}, chosen: map[inspector.Cursor]choice{},
	}
	c.old.add(request.Old...)
	c.new.add(request.New...)
	functions := c.changedFunctions()
	standIns := make([][]*target, len(functions))
	reasons := make([]error, len(functions))
	for i, fn := range functions {
		standIns[i], reasons[i] = c.choose(fn.File.Package, fn.Decl, 0)
	}
	for done := make(map[*cookbook]bool); ; {
		i := slices.IndexFunc(c.targets, func(t *target) bool { return !done[t.book] })
		if i < 0 || c.Counterexample != nil || c.Race != nil {
			break
		}
		done[c.targets[i].book] = true
		if err := c.comparePackage(ctx, c.targets[i].book); err != nil {
			return nil, err
		}
	}
	for i, fn := range functions {
		if slices.ContainsFunc(standIns[i], func(t *target) bool { return t.outcome == nil }) {
			continue
		}
		if len(standIns[i]) > 0 {
			reasons[i] = standIns[i][0].outcome
		}
		c.Skipped = append(c.Skipped, fn.Name+": "+reasons[i].Error())
	}
	return &c.Report, context.Cause(ctx)
}

// changedFunctions returns them with the edited ones first.
func (c *comparison) changedFunctions() []*source.ChangedFunction {
	var edited, others []*source.ChangedFunction
	for _, listed := range c.Changed {
		c.changed[listed.ImportPath] = true
	}
	for _, fn := range c.Functions {
		if fn.Edited == nil {
			others = append(others, fn)
			continue
		}
		edited = append(edited, fn)
		for _, obj := range declared(fn.File.Package, fn.Decl) {
			c.edited[keyOf(obj)] = true
		}
	}
	return append(edited, others...)
}

func (c *comparison) cookbookFor(pkg *source.Package) *cookbook {
	if c.books[pkg] == nil {
		c.books[pkg] = &cookbook{pairing: &c.pairing, harness: newHarness(c.Project, pkg, c.ProbeLog), recipes: map[string]*recipe{}, hazards: map[string]string{}}
	}
	return c.books[pkg]
}

func (c *comparison) comparePackage(ctx context.Context, book *cookbook) error {
	targets := slices.DeleteFunc(slices.Clone(c.targets), func(t *target) bool { return t.book != book })
	err := c.writeCases(ctx, book, targets)
	var old, new side
	if err == nil {
		old, new, err = c.build(ctx, book.harness)
	}
	for _, t := range targets {
		if t.outcome == nil {
			if t.outcome = err; err == nil && c.Counterexample == nil {
				t.outcome = c.compare(ctx, t, old, new)
			}
		}
		if _, expected := errors.AsType[cannotCompare](t.outcome); t.outcome != nil && !expected {
			return t.outcome
		}
	}
	for _, t := range targets {
		vouched := len(t.vouchers) > 0 && !slices.ContainsFunc(t.vouchers, func(v *target) bool { return v.outcome != nil })
		if t.found != nil && !vouched && c.Counterexample == nil {
			c.Counterexample = t.found
		} else if t.found != nil {
			c.Notes = append(c.Notes, "the private "+t.name+" answers differently, but its callers, which were all edited, do not")
		}
	}
	// A private function may count on its callers' lock, which those show.
	public := slices.DeleteFunc(targets, func(t *target) bool { return t.outcome != nil || len(t.vouchers) > 0 })
	if c.Counterexample != nil || len(public) == 0 {
		return nil
	}
	c.Race, err = c.findRace(ctx, public, old, new)
	return err
}

func (c *comparison) writeCases(ctx context.Context, book *cookbook, targets []*target) error {
	home := book.harness.pkg
	var functions []*types.Func
	for _, t := range targets {
		functions = append(functions, t.fn)
	}
	for _, key := range slices.Sorted(maps.Keys(book.recipes)) {
		for _, helper := range slices.Concat(book.recipes[key].producers, book.recipes[key].mutators) {
			if !slices.ContainsFunc(functions, func(fn *types.Func) bool { return keyOf(fn) == keyOf(helper.fn) }) {
				functions = append(functions, helper.fn)
			}
		}
	}
	captures, err := c.capture(ctx, home, functions)
	if err != nil {
		return err
	}
	for _, t := range targets {
		words := &dictionary{edges: slices.Concat(awkwardStrings, c.EdgeCases)}
		for _, s := range book.survey(t.fn) {
			for _, decl := range s.code() {
				words.readCode(s.visited[decl], decl)
			}
		}
		for _, call := range captures[keyOf(t.fn)] {
			words.readValue(driver.Value{Items: call.Args})
		}
		for _, path := range c.old.load(home.Types.Path()).Listed.TestSources() {
			text, _ := c.From.Read(path) // only a source of seeds
			words.readTests(text)
		}
		g := &generator{cookbook: book, dictionary: words, captures: captures, called: map[*types.Func]bool{}}
		t.cases = g.cases(t.callable)
		t.duets = c.duets(g, t)
		// What one function makes, another may call: each alone can be harmless.
		for _, s := range book.survey(slices.Collect(maps.Keys(g.called))...) {
			for _, named := range g.dynamicTypes {
				s.typ(named)
			}
			if s.followMethods(); s.hazard != "" {
				t.outcome = cannotCompare(unsafeCall(s.hazard).Error())
			}
		}
	}
	return nil
}

func (c *comparison) build(ctx context.Context, h *harness) (old, new side, err error) {
	h.hidden = c.hiddenFields()
	path := h.pkg.Listed.ImportPath
	old = side{harness: h, base: c.From, built: h.tree(c.From, c.old.load(path).Listed.TestSources()), limits: oldLimits}
	new = side{harness: h, base: c.To, built: h.tree(c.Probed, h.pkg.Listed.TestSources()), limits: newLimits}
	var group errgroup.Group
	for _, s := range []*side{&old, &new} {
		group.Go(func() (err error) {
			s.binary, err = c.Project.Binary(ctx, gotool.Build{Package: path, Snapshot: s.built})
			return err
		})
	}
	err = group.Wait()
	if _, complaint := errors.AsType[*gotool.Error](err); complaint {
		err = cannotCompare("its harness does not build: " + firstLine(err.Error()))
	}
	return old, new, err
}

func (c *comparison) compare(ctx context.Context, t *target, old, new side) error {
	run := &trial{old: old, new: new, blurs: map[string]driver.Blur{}}
	found, err := run.search(ctx, t.cases)
	switch {
	case err != nil:
		return err
	case found != nil:
		if t.found = found.describe(old.harness, t.name); len(t.vouchers) == 0 {
			c.Counterexample = t.found
		}
		// Its callers get the telling input among theirs.
		for _, voucher := range t.vouchers {
			voucher.cases = append(transplant(found.cases, voucher.cases), voucher.cases...)
		}
		return nil
	case run.blind():
		return cannotCompare("its answer varies between runs of the old code")
	case len(run.compared) == 0:
		return cannotCompare("no generated input got through it")
	}
	if varying := run.varying(); len(varying) > 0 {
		c.Notes = append(c.Notes, "not compared in "+t.name+", as the old code varies: "+strings.Join(varying, ", "))
	}
	if run.recurred {
		c.Unrepeated = append(c.Unrepeated, t.name)
	}
	if run.tried < len(t.cases)/2 {
		c.Notes = append(c.Notes, fmt.Sprintf("%s had time for only %d of its %d inputs", t.name, run.tried, len(t.cases)))
	}
	c.Compared, c.Inputs = append(c.Compared, t.name), c.Inputs+run.inputs

	// A line that only ran on the way to a panic has not been compared.
	if _, err := c.ProbeLog.Take(); err != nil {
		return err
	}
	if _, err := new.run(ctx, run.compared, rerunBudget, false); err != nil {
		return err
	}
	ran, err := c.ProbeLog.Take()
	maps.Copy(c.Probes, ran)
	return err
}
