package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
)

// Diagnose profiles the targets' benchmarks and explains their hot lines. If a program
// crashes after something has been collected, it returns both a result and an error.
func Diagnose(ctx context.Context, options Options, causes Causes) (*result.Diagnosis, error) {
	s, err := open(ctx, "diagnose", options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	diagnosis, _, err := s.diagnose(ctx, causes)
	if err != nil {
		return nil, err
	}
	diagnosis.Header = s.header
	return diagnosis, errors.Join(s.crash, s.raw.SaveResult(diagnosis))
}

func (s *session) diagnose(ctx context.Context, causes Causes) (*result.Diagnosis, []*profiled, error) {
	var files inputs
	var err error
	if s.hasForeignProfiles() {
		files, err = s.matchTargets(ctx)
	}
	if err == nil && s.Race {
		err = s.runner.CanDetectRaces()
	}
	if err != nil {
		return nil, nil, err
	}
	found, err := s.discoverWorkload(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := s.startRunFolder(); err != nil {
		return nil, nil, err
	}
	diagnosis := new(result.Diagnosis)
	if s.Race && causes.includes(rules.DataRace.Cause) {
		if diagnosis.Findings, err = s.findRaces(ctx, found.Benchmarks); err != nil {
			return nil, nil, err
		}
	}
	profiles := make([]*profiled, 1)
	if s.program != nil {
		profiles[0], err = s.diagnoseProgram(ctx, diagnosis)
	} else {
		profiles, diagnosis.LeftOut, err = s.profileAll(ctx, found, s.Time-found.Spent)
	}
	if err != nil {
		return nil, nil, err
	}
	s.listBenchmarks(profiles, diagnosis)
	if s.hasForeignProfiles() {
		profiles = append(profiles, s.chargeImported(files, len(profiles), diagnosis))
	}
	findings, program, err := s.explainHot(ctx, profiles, causes)
	if err != nil {
		return nil, nil, err
	}
	diagnosis.Findings = append(diagnosis.Findings, findings...)
	s.addTraces(diagnosis, profiles, causes)
	if slices.ContainsFunc(found.Benchmarks, func(b *workload.Benchmark) bool { return b.Name == workload.TestsBenchmark }) {
		diagnosis.Suggestion = s.suggestBenchmark(program, findings)
	}
	return diagnosis, profiles, nil
}

// suggestBenchmark is for the function whose findings weigh most.
func (s *session) suggestBenchmark(program *source.Program, findings []result.Finding) *result.Suggestion {
	weights := make(map[string]float64)
	for _, f := range findings {
		weights[f.File+f.Function] += f.Share.Weight()
	}
	for _, f := range slices.SortedStableFunc(slices.Values(findings), func(a, b result.Finding) int {
		return cmp.Compare(weights[b.File+b.Function], weights[a.File+a.Function])
	}) {
		if file := program.File(filepath.Join(s.project.Root, f.File)); file != nil {
			if code := workload.SuggestBenchmark(file, f.Line); code != "" {
				return &result.Suggestion{Function: f.Function, File: strings.TrimSuffix(f.File, ".go") + "_bench_test.go", Code: code}
			}
		}
	}
	return nil
}

func (s *session) listBenchmarks(profiles []*profiled, diagnosis *result.Diagnosis) {
	for _, p := range profiles {
		diagnosis.Benchmarks = append(diagnosis.Benchmarks, result.Benchmark{
			Package: p.Package.ImportPath, Name: p.Label, Kind: p.Kind(), PeakMemory: p.peak,
			NsPerOp: p.nsPerOp, BytesPerOp: p.bytesPerOp, AllocsPerOp: p.allocsPerOp, CPUSamples: p.CPUSamples,
			Own: clamp(p.Own), Harness: clamp(p.Harness), Unattributed: clamp(p.Unattributed),
		})
		s.warnOfBlindSpots(p)
	}
	s.warnOfTestCode(profiles)
}

const fewSamples = 25 // of CPU

// warnOfBlindSpots says when a benchmark's findings cannot be the whole story.
func (s *session) warnOfBlindSpots(p *profiled) {
	const idle = 0.25
	switch {
	case p.busy < idle && p.Own.Wait < leastShare:
		s.warn(fmt.Sprintf("%s is on the CPU for only %.0f%% of its time. The rest is sleep, I/O or waiting for a core on a busy machine, which profiles do not show.", p.Label, 100*p.busy))
	case p.CPUSamples < fewSamples:
		s.warn(fmt.Sprintf("%s gave only %s, so its CPU shares are rough.", p.Label, result.Count(p.CPUSamples, "CPU sample")))
	}
}

// warnOfTestCode names the benchmarks that hardly run the user's code.
func (s *session) warnOfTestCode(profiles []*profiled) {
	const mostly = 0.8
	own := slices.DeleteFunc(slices.Clone(profiles), func(p *profiled) bool { return p.Harness.CPU <= mostly || p.Name == workload.TestsBenchmark })
	if len(own) == 0 {
		return
	}
	p := own[0]
	text := fmt.Sprintf("%s spends %.0f%% of its CPU in test code, most at %s:%d, which is not reported.", p.Label, 100*p.Harness.CPU, s.project.Relative(p.HarnessLine.File), p.HarnessLine.Line)
	if len(own) > 1 {
		text += fmt.Sprintf(" Much the same holds for %s.", result.Count(len(own)-1, "other benchmark"))
	}
	s.warn(text)
}
