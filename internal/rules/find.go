package rules

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/allocation"
	"github.com/hotline/hotline/internal/rules/concurrency"
	"github.com/hotline/hotline/internal/rules/rule"
)

// Find accounts for all the cost of spots, however small. What no other rule
// claims is a hot-line. Where the program lacks the source, there is a finding
// for each function and cause, going by the stacks alone.
// A rule that panics on unforeseen code is passed over, and named in the error.
func Find(program *source.Program, spots []*hotspot.Spot) ([]*Finding, error) {
	type key struct {
		cause  string
		anchor token.Pos
	}
	var findings []*Finding
	var faults error
	anchored := make(map[key]*Finding)
	profile := rule.NewProfile(unwrap(program, spots))
	var sourceless []*hotspot.Spot
	for _, spot := range profile.Spots {
		file := program.File(spot.File)
		if file == nil || spot.Stale { // it may be assembly, or a grammar that a //line directive names
			sourceless = append(sourceless, spot)
			continue
		}
		found, err := findAt(profile.SiteAt(file, spot))
		faults = errors.Join(faults, err)
		for _, f := range found {
			k := key{f.Cause, f.match.Anchor}
			if earlier := anchored[k]; earlier != nil && k.anchor.IsValid() {
				earlier.absorb(f)
			} else {
				anchored[k], findings = f, append(findings, f)
			}
		}
	}
	for _, f := range findings {
		f.listOthers()
	}
	return append(findings, findByFunction(sourceless)...), faults
}

// unwrap moves the cost in a function that only forwards to a standard one up
// to its callers, where the arguments are.
func unwrap(program *source.Program, spots []*hotspot.Spot) []*hotspot.Spot {
	var moved []*hotspot.Spot
	for _, spot := range spots {
		file := program.File(spot.File)
		if file == nil || spot.Stale || !slices.ContainsFunc(file.Syntax.Decls, func(decl ast.Decl) bool {
			return file.Lines(decl).Contains(spot.Line) && file.Package.Forwards(decl) != nil
		}) {
			moved = append(moved, spot)
			continue
		}
		for _, sample := range spot.Samples {
			owing := hotspot.Frame{File: spot.File, Line: spot.Line, Function: spot.Function}
			if len(sample.Callers) > 0 && filepath.Dir(sample.Callers[0].File) == filepath.Dir(spot.File) {
				owing, sample.Callers = sample.Callers[0], sample.Callers[1:]
			}
			moved = append(moved, &hotspot.Spot{File: owing.File, Line: owing.Line, Function: owing.Function, Samples: []hotspot.Sample{sample}})
		}
	}
	return hotspot.Merge(moved)
}

// recoverAs turns a rule's panic into an error.
func recoverAs(err *error, cause string, at Place) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("hotline's rule for %s has a bug, which %s:%d brings out (%v)", cause, filepath.Base(at.File), at.Line, fault)
	}
}

func findAt(s rule.Site) (findings []*Finding, faults error) {
	all := s.Spot
	taken := make([]bool, len(all.Samples))
	for _, r := range All() {
		if r == HotLine { // which describes what is left
			s.Spot = &hotspot.Spot{File: all.File, Line: all.Line, Function: all.Function}
			for i, sample := range all.Samples {
				if !taken[i] {
					s.Spot.Samples = append(s.Spot.Samples, sample)
				}
			}
		}
		if r.Match != nil && len(s.Spot.Samples) > 0 {
			found, err := applyRule(r, s, all.Samples, taken)
			findings, faults = append(findings, found...), errors.Join(faults, err)
		}
	}
	return findings, faults
}

// applyRule marks the samples that the rule claims as taken.
func applyRule(r *rule.Rule, s rule.Site, samples []hotspot.Sample, taken []bool) (findings []*Finding, err error) {
	at := Place{s.Path, s.Spot.Line}
	defer recoverAs(&err, r.Cause, at)
	for _, m := range r.Match(s) {
		f := newFinding(r, s.File, at, m)
		for i, sample := range samples {
			switch {
			case !m.Claims(sample):
			case !taken[i]:
				taken[i], f.Samples = true, append(f.Samples, sample)
			case m.Plan != nil:
				f.Shared = append(f.Shared, sample)
			}
		}
		if len(f.Samples)+len(f.Shared) > 0 {
			f.Function, f.weights = cmp.Or(f.Function, s.Spot.Function), map[Place]float64{at: rule.Weigh(f.Samples)}
			findings = append(findings, f)
		}
	}
	return findings, nil
}

func findByFunction(spots []*hotspot.Spot) []*Finding {
	type key struct{ cause, function string }
	var findings []*Finding
	byFunction := make(map[key]*Finding)
	signed := slices.DeleteFunc(All(), func(r *rule.Rule) bool { return r.Signs == nil })
	for _, spot := range spots {
		at, function := Place{spot.File, spot.Line}, hotspot.Frame{Function: spot.Function}.ShortName()
		for _, sample := range spot.Samples {
			cause := HotLine
			if i := slices.IndexFunc(signed, func(r *rule.Rule) bool { return sample.Callees.Enters(r.Signs...) }); i >= 0 {
				cause = signed[i]
			} else if concurrency.IsTiny(sample) {
				cause = concurrency.TinyGoroutines
			} else if sample.Callees.Has("compress/flate.NewWriter") {
				cause = allocation.UnpooledBuffer
			}
			k := key{cause.Cause, spot.Function}
			if byFunction[k] == nil {
				byFunction[k] = &Finding{Rule: cause, Place: at, Function: function, Stale: spot.Stale, weights: map[Place]float64{}}
				findings = append(findings, byFunction[k])
			}
			f := byFunction[k]
			f.Samples = append(f.Samples, sample)
			if f.weights[at] += sample.Share.Weight(); f.weights[at] > f.weights[f.Place] {
				f.Place = at
			}
		}
	}
	for _, f := range findings {
		if f.Summary, f.Remedy = describeCost(f.Samples); f.Rule != HotLine {
			f.Remedy = fmt.Sprintf("The stacks suggest %s; \"hotline explain %[1]s\" shows what to look for.", f.Cause)
		}
		if f.Rule == concurrency.TinyGoroutines {
			f.Summary, f.Remedy = concurrency.DescribeTiny(*f.Samples[0].Tiny)
		}
		f.listOthers()
	}
	return findings
}
