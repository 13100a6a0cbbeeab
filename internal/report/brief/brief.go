// Package brief cuts a result down to what a coding agent needs, in about 10 kB: the answer, what decides it,
// the next step, and where the rest is. A Brief has the same content as JSON and as text.
package brief

import (
	"encoding/json"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
)

// A Brief has the fields of one command's result, under the names that they have there.
type Brief struct {
	Verdict        result.Verdict  `json:"verdict,omitempty"`
	Reason         string          `json:"reason,omitempty"`
	Incomplete     bool            `json:"incomplete,omitempty"`
	Checks         []Check         `json:"checks,omitempty"`
	Counterexample *Counterexample `json:"counterexample,omitempty"`
	NotChecked     []string        `json:"not_checked,omitempty"`
	Rows           []Row           `json:"rows,omitzero"`

	Benchmarks []Benchmark        `json:"benchmarks,omitempty"`
	Functions  []Function         `json:"functions,omitzero"`
	Findings   []Finding          `json:"findings,omitzero"`
	Suggestion *result.Suggestion `json:"suggested_benchmark,omitempty"`

	Warnings []string `json:"warnings,omitempty"`
	LeftOut  []string `json:"left_out,omitempty"` // what there was no room for
	Next     string   `json:"next,omitempty"`
	Root     string   `json:"root,omitempty"`   // the directory that paths start from
	Result   string   `json:"result,omitempty"` // the file with all of the result
}

// Limit is the most bytes that a brief takes, as JSON and as text together.
const Limit = 11_000

// Of returns the brief of a diagnosis, a verification or a comparison.
func Of(r result.Report) *Brief {
	return fit(func(b *builder) {
		switch r := r.(type) {
		case *result.Diagnosis:
			b.diagnosis(r)
		case *result.Verification:
			b.judgement(r.Judgement)
			b.Incomplete, b.Next = r.Incomplete, nextAfterVerify(r)
		case *result.Comparison:
			b.comparison(r)
		}
		head := r.Head()
		b.Warnings, b.Root = b.sentences(head.Warnings, "warning"), head.Root
		if head.RawData != "" {
			b.Result = filepath.Join(head.RawData, rundir.ResultName)
		}
	})
}

// OfProfile returns the brief of a diagnosis, without what only its command knows.
func OfProfile(d *result.Diagnosis) *Brief {
	return fit(func(b *builder) {
		b.diagnosis(d)
		b.Next = ""
	})
}

// OfJudgement returns the brief of one change that fix has tried.
func OfJudgement(j result.Judgement) *Brief { return fit(func(b *builder) { b.judgement(j) }) }

// A builder fills a Brief. Each of its limits is scaled by room.
type builder struct {
	Brief
	room float64
}

// fit builds with less and less room, until the brief is within Limit.
func fit(build func(*builder)) *Brief {
	for room := 1.0; ; room *= 0.85 {
		b := &builder{room: room}
		build(b)
		if encoded, _ := json.Marshal(b.Brief); len(encoded)+len(b.Text()) <= Limit || room < 0.02 {
			return &b.Brief
		}
	}
}

// most scales a number of items, but keeps one.
func (b *builder) most(n int) int { return max(1, int(math.Round(float64(n)*b.room))) }

// clip keeps the start and the end of a long text.
func (b *builder) clip(text string, limit int) string {
	if limit = max(b.most(limit), min(limit, 120)); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit*3/4]+" … "+text[len(text)-limit/4:], "")
}

// opening keeps the first sentences of some prose, and at least one.
func (b *builder) opening(prose string, limit int) string {
	kept := ""
	limit = min(limit, max(b.most(2*limit), 100)) // prose is cut later than lists are
	for sentence := range strings.SplitAfterSeq(prose, ". ") {
		if kept != "" && len(kept)+len(sentence) > limit {
			break
		}
		kept += sentence
	}
	return report.Shorten(strings.TrimSpace(kept), limit)
}

// some returns the first items, and notes how many there was no room for.
func some[T any](b *builder, items []T, most int, noun string) []T {
	if most = b.most(most); len(items) > most {
		b.LeftOut = append(b.LeftOut, result.Count(len(items)-most, noun))
		return items[:most]
	}
	return items
}

func (b *builder) sentences(all []string, noun string) (kept []string) {
	for _, text := range some(b, all, 6, noun) {
		kept = append(kept, b.opening(text, 600))
	}
	return kept
}

// rounded keeps three digits.
func rounded(x float64) float64 {
	if x == result.Unbounded {
		return x
	}
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}

// share keeps whole percents.
func share(x float64) float64 { return math.Round(100*x) / 100 }
