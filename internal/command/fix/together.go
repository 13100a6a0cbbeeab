package fix

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// keepTogether tries, for each function, the rewrites that showed no gain alone
// or were too small to try, as one change. It stops at the first that is kept.
func (im *improver) keepTogether(ctx context.Context, round int) (bool, error) {
	program, err := im.Load(ctx, im.snapshot, im.profiles)
	if err != nil {
		return false, err
	}
	var functions []string
	members := make(map[string][]*analysis.Ranked)
	for _, f := range im.Rank(program, im.profiles, im.options.Causes) {
		if im.mayJoin(im.snapshot, f) {
			if members[functionOf(f)] == nil {
				functions = append(functions, functionOf(f))
			}
			members[functionOf(f)] = append(members[functionOf(f)], f)
		}
	}
	for _, function := range functions {
		group := im.sumOf(members[function])
		var company []string
		for _, f := range members[function] {
			company = append(company, im.newAttempt(im.snapshot, f, round).key)
		}
		id := fmt.Sprint(slices.Sorted(slices.Values(company)))
		if len(company) < 2 || analysis.IsCold(group) || im.grouped[id] {
			continue
		}
		im.grouped[id] = true
		candidate, keys, err := im.combine(ctx, program, function)
		if err != nil {
			return false, err
		}
		if len(keys) < 2 {
			continue
		}
		a := im.newAttempt(im.snapshot, group, round)
		a.key = ""
		im.attempts = append(im.attempts, a)
		if err := im.try(ctx, a, group, candidate); err != nil {
			return false, err
		}
		if a.Kept {
			im.attempts = slices.DeleteFunc(im.attempts, func(alone *attempt) bool { return slices.Contains(keys, alone.key) && !alone.Kept })
			return true, nil
		}
	}
	return false, nil
}

func functionOf(f *analysis.Ranked) string { return f.File + " " + f.Function }

// mayJoin reports whether a finding has some cost, and a rewrite that has done no harm.
func (im *improver) mayJoin(snapshot edit.Snapshot, f *analysis.Ranked) bool {
	const trace = analysis.LeastShare / 10
	if !slices.ContainsFunc(slices.Collect(maps.Values(f.Shares)), func(share result.Share) bool { return share.Weight() >= trace }) {
		return false
	}
	key := im.newAttempt(snapshot, f, 0).key
	if slices.ContainsFunc(im.attempts, func(a *attempt) bool { return a.key == key && !a.Kept && !a.inconclusive }) {
		return false
	}
	candidates, _ := im.Candidates(f)
	return len(candidates) > 0
}

// sumOf returns the first of the findings, with the cost of all.
func (im *improver) sumOf(findings []*analysis.Ranked) *analysis.Ranked {
	first, rule := *findings[0].Finding, *findings[0].Rule
	sum := &analysis.Ranked{Finding: &first, Shares: make(map[int]result.Share)}
	for _, f := range findings {
		rule.OnlyAllocation = rule.OnlyAllocation && f.OnlyAllocation
		for i, share := range f.Shares {
			sum.Shares[i] = sum.Shares[i].Plus(share)
		}
	}
	first.Rule = &rule
	sum.Weigh(im.profiles)
	return sum
}

// combine applies a function's rewrites one on top of the other, and returns
// them as one, with the keys of their attempts.
func (im *improver) combine(ctx context.Context, program *source.Program, function string) (rules.Candidate, []string, error) {
	const most = 8
	var keys, descriptions []string
	files, profiles := edit.Tree(nil), slices.Clone(im.profiles)
	for len(keys) < most {
		snapshot := im.snapshot.With(files)
		findings := im.Rank(program, profiles, im.options.Causes)
		i := slices.IndexFunc(findings, func(f *analysis.Ranked) bool {
			return functionOf(f) == function && !slices.Contains(keys, im.newAttempt(snapshot, f, 0).key) && im.mayJoin(snapshot, f)
		})
		if i < 0 {
			break
		}
		candidates, _ := im.Candidates(findings[i])
		next, err := program.With(ctx, candidates[0].Files)
		if err != nil {
			break // what has been gathered so far does compile
		}
		changes, err := edit.Changes(snapshot, snapshot.With(candidates[0].Files))
		if err != nil {
			return rules.Candidate{}, nil, err
		}
		analysis.Follow(profiles, changes, true)
		keys, descriptions = append(keys, im.newAttempt(snapshot, findings[i], 0).key), append(descriptions, candidates[0].Description)
		program, files = next, files.With(candidates[0].Files)
	}
	description := fmt.Sprintf("%d edits, tried together: %s", len(keys), strings.Join(slices.Compact(descriptions), "; "))
	return rules.Candidate{Description: description, Files: files}, keys, context.Cause(ctx)
}
