package rules

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/source"
)

// A Finding is a cause with the cost that it accounts for.
type Finding struct {
	Cause           string
	File            string
	Line            int   // the one with the most cost
	OtherLines      []int // with the rest of it
	EditLine        int   // where the mend goes, if that is elsewhere
	Function        string
	Summary, Remedy string
	Samples         []hotspot.Sample

	file  *source.File
	match match
	// lineWeight is the cost on Line alone, once there are other lines.
	lineWeight float64
}

// Find accounts for all the cost of spots, however small. What no other rule
// claims is a hot-line.
// A rule that panics on unforeseen code is passed over, and named in the error.
func Find(program *source.Program, spots []*hotspot.Spot) ([]*Finding, error) {
	type key struct {
		cause  string
		anchor token.Pos
	}
	var findings []*Finding
	var faults error
	anchored := make(map[key]*Finding)
	for _, spot := range spots {
		found, err := findAt(program.File(spot.File), spot)
		faults = errors.Join(faults, err)
		for _, f := range found {
			k := key{f.Cause, f.match.anchor}
			if earlier := anchored[k]; earlier != nil && k.anchor.IsValid() {
				earlier.absorb(f)
			} else {
				anchored[k], findings = f, append(findings, f)
			}
		}
	}
	return findings, faults
}

// recoverAs turns a rule's panic into an error.
func recoverAs(err *error, cause, file string, line int) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("hotline's rule for %s has a bug, which %s:%d brings out (%v)", cause, filepath.Base(file), line, fault)
	}
}

func (r *Rule) matchSafely(s site) (matches []match, err error) {
	defer recoverAs(&err, r.Cause, s.spot.File, s.spot.Line)
	return r.match(s), nil
}

func findAt(file *source.File, spot *hotspot.Spot) (findings []*Finding, faults error) {
	s := site{spot: &hotspot.Spot{File: spot.File, Line: spot.Line, Samples: slices.Clone(spot.Samples)}}
	function, rules := spot.Function, []*Rule{hotLine}
	if file != nil { // it may be assembly, or a grammar that a //line directive names
		s, rules = newSite(file, s.spot), All()
		function = cmp.Or(file.FunctionAt(spot.Line), function)
	}
	for _, rule := range rules {
		if len(s.spot.Samples) == 0 {
			break
		}
		matches, err := rule.matchSafely(s)
		faults = errors.Join(faults, err)
		for _, m := range matches {
			f := &Finding{Cause: rule.Cause, File: spot.File, Line: spot.Line, Function: function, Summary: m.summary, Remedy: m.remedy, file: file, match: m}
			s.spot.Samples = slices.DeleteFunc(s.spot.Samples, func(sample hotspot.Sample) bool {
				if m.claims(sample) {
					f.Samples = append(f.Samples, sample)
					return true
				}
				return false
			})
			if m.editAt.IsValid() {
				f.EditLine = file.Line(m.editAt)
			}
			if len(f.Samples) > 0 {
				findings = append(findings, f)
			}
		}
	}
	return findings, faults
}

// absorb joins a finding on another line, and speaks of the costlier one.
func (f *Finding) absorb(other *Finding) {
	samples, lines := slices.Concat(f.Samples, other.Samples), append(f.OtherLines, f.Line, other.Line)
	if f.lineWeight = cmp.Or(f.lineWeight, weigh(f.Samples)); weigh(other.Samples) > f.lineWeight {
		*f = *other
		f.lineWeight = weigh(other.Samples)
	}
	slices.Sort(lines)
	f.Samples = samples
	f.OtherLines = slices.DeleteFunc(slices.Compact(lines), func(line int) bool { return line == f.Line })
}

func weigh(samples []hotspot.Sample) float64 {
	total := 0.0
	for _, s := range samples {
		total += Weight(s.Share)
	}
	return total
}

// Weight puts the kinds of cost on one scale. Time is what users wait for;
// allocation counts too, as its share is exact where that of CPU is sampled.
func Weight(s result.Share) float64 { return s.CPU + s.Wait + (s.Bytes+s.Allocs)/4 }

// Shares returns the finding's share of each workload in which it has one.
func (f *Finding) Shares() map[int]result.Share {
	shares := make(map[int]result.Share)
	for _, s := range f.Samples {
		shares[s.Workload] = shares[s.Workload].Plus(s.Share)
	}
	return shares
}

// Anchor returns the code from where the finding starts to the end of that
// line, which tells two findings on one line apart.
func (f *Finding) Anchor() string {
	if !f.match.anchor.IsValid() {
		return ""
	}
	text, _, _ := strings.Cut(f.file.Between(f.match.anchor, f.file.Syntax.FileEnd), "\n")
	return text
}

// Untouchable says why the finding's lines may not be rewritten, if so. The
// edit itself may be on another line than the comment that protects them.
func (f *Finding) Untouchable() error {
	switch {
	case f.file == nil:
		return errors.New("the file is not Go source")
	case f.file.Generated():
		return source.ErrGenerated
	case slices.ContainsFunc(f.file.Protected(), func(lines edit.Span) bool {
		return lines.Contains(f.Line) || slices.ContainsFunc(f.OtherLines, lines.Contains)
	}):
		return source.ErrProtected
	}
	return nil
}

// A Candidate is a rewrite, as the files that it changes.
type Candidate struct {
	Description string
	Files       edit.Tree
}

// Candidates returns the rewrites to try, best first. If the cause has
// rewrites but none is safe here, the error says why.
func (f *Finding) Candidates() (candidates []Candidate, err error) {
	defer recoverAs(&err, f.Cause, f.File, f.Line)
	if f.match.plan == nil {
		return nil, nil
	}
	if err := f.Untouchable(); err != nil {
		return nil, err
	}
	fixes, err := f.match.plan()
	for _, fix := range fixes {
		rewrite := f.file.Rewrite()
		fix.write(rewrite)
		var content []byte
		if content, err = rewrite.Finish(); err == nil {
			candidates = append(candidates, Candidate{fix.description, edit.Tree{f.File: content}})
		}
	}
	if len(candidates) > 0 {
		return candidates, nil
	}
	return nil, err
}

// largest returns the keys of totals, largest value first.
func largest[K cmp.Ordered](totals map[K]float64) []K {
	return slices.SortedFunc(maps.Keys(totals), func(a, b K) int {
		return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b))
	})
}
