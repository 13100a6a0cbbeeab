package optimize

import (
	"context"
	"fmt"

	"github.com/hotline/hotline/internal/result"
)

// Diagnose profiles the targets' benchmarks and explains their hot lines.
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
	return diagnosis, s.saveResult(diagnosis)
}

func (s *session) diagnose(ctx context.Context, causes Causes) (*result.Diagnosis, []*profiled, error) {
	found, err := s.discover(ctx, nil, s.Time/3)
	if err != nil {
		return nil, nil, err
	}
	if err := s.startRunFolder(); err != nil {
		return nil, nil, err
	}
	profiles, leftOut, err := s.profileAll(ctx, found, s.Time-found.Spent)
	if err != nil {
		return nil, nil, err
	}
	s.Progress.Step("reading the hot lines")
	hot, err := s.findHot(ctx, nil, profiles, causes)
	if err != nil {
		return nil, nil, err
	}
	diagnosis := &result.Diagnosis{LeftOut: leftOut}
	for _, f := range hot {
		diagnosis.Findings = append(diagnosis.Findings, s.describe(nil, f, profiles))
	}
	for _, p := range profiles {
		diagnosis.Benchmarks = append(diagnosis.Benchmarks, result.Benchmark{
			Package: p.Package.ImportPath, Name: p.Label,
			NsPerOp: p.nsPerOp, BytesPerOp: p.bytesPerOp, AllocsPerOp: p.allocsPerOp, CPUSamples: p.CPUSamples,
			Own: clamp(p.Own), Harness: clamp(p.Harness), Unattributed: clamp(p.Unattributed),
		})
		s.warnOfBlindSpots(p)
	}
	return diagnosis, profiles, nil
}

// warnOfBlindSpots says when a benchmark's findings cannot be the whole story.
func (s *session) warnOfBlindSpots(p *profiled) {
	const mostly, idle, fewSamples = 0.8, 0.25, 25
	switch {
	case p.busy < idle && p.Own.Wait < leastShare:
		s.warn(fmt.Sprintf("%s is on the CPU for only %.0f%% of its time. The rest is sleep or I/O, which profiles do not show.", p.Label, 100*p.busy))
	case p.CPUSamples < fewSamples:
		s.warn(fmt.Sprintf("%s gave only %s, so its CPU shares are rough.", p.Label, result.Count(p.CPUSamples, "CPU sample")))
	case p.Harness.CPU > mostly:
		s.warn(fmt.Sprintf("%s spends %.0f%% of its CPU in test code, most at %s:%d, which is not reported.",
			p.Label, 100*p.Harness.CPU, s.project.Relative(p.HarnessLine.File), p.HarnessLine.Line))
	}
}
