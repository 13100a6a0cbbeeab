package differential

// This file makes calls in several goroutines at once. The old version, called serially, is the model of what they may see.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/gotest"
	"github.com/hotline/hotline/internal/judge/differential/minimize"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
	"github.com/hotline/hotline/internal/workload"
)

func (s *search) searchAtOnce() {
	const mostHistories = 400
	f, histories := s.public, s.keptAtOnce
	for tries := 0; tries < 4*mostHistories && len(histories) < mostHistories && len(f.changed) > 0 && s.Diff.SharesState; tries++ {
		h := f.pickLight(s.random).history
		if at := s.random.IntN(len(h)); s.api.ByKey[h[at].Func].IsTarget && h.Size() < 4<<10 && !slices.ContainsFunc(h, func(step value.Step) bool { return step.Times > 20 }) {
			if h = f.AtOnce(h, at); threadsOf(h) != nil {
				histories = append(histories, h)
			}
		}
	}
	if len(histories) == 0 {
		return
	}
	s.searchUnserial(histories)
	if !s.hasGraveFinding() && workload.CanDetectRaces(s.Project.Env) == nil {
		s.searchRaces(histories)
	}
}

// threadsOf returns the thread of each step that has one, or nil unless there are several threads in one stretch.
func threadsOf(h value.History) (threads []int) {
	for i, step := range h {
		if step.Thread > 0 && len(threads) > 0 && h[i-1].Thread == 0 {
			return nil
		} else if step.Thread > 0 {
			threads = append(threads, step.Thread)
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(threads)))
	if len(distinct) < 2 || distinct[len(distinct)-1] != len(distinct) {
		return nil
	}
	return threads
}

// orders returns each distinct order of some threads' steps.
func orders(threads []int) (all [][]int) {
	if len(threads) == 0 {
		return [][]int{nil}
	}
	for i, first := range threads {
		if slices.Index(threads, first) == i {
			for _, rest := range orders(slices.Concat(threads[:i], threads[i+1:])) {
				all = append(all, append([]int{first}, rest...))
			}
		}
	}
	return all
}

// A referee tells whether a version's threads act as if they took turns.
type referee struct {
	*search
	old, new *workers.Runner
}

func summary(o *workers.Outcome) string { return fmt.Sprint(o.End, o.Sums) }

func (r referee) serially(runner *workers.Runner, h value.History) (outcomes []*workers.Outcome) {
	var cases []worker.Case
	for _, order := range orders(threadsOf(h)) {
		c := r.caseOf(h, false)
		c.Order = order
		cases = append(cases, c)
	}
	return runner.Run(cases...)
}

// unserial returns the first outcome under so many schedules that is none of serial, with its schedule.
func (r referee) unserial(runner *workers.Runner, h value.History, serial []*workers.Outcome, schedules int) (*workers.Outcome, uint64) {
	cases := slices.Repeat([]worker.Case{r.caseOf(h, false)}, schedules)
	for i := range cases {
		cases[i].Schedule = uint64(2*i+1) * 0x9e3779b97f4a7c15
	}
	for i, outcome := range runner.Run(cases...) {
		if !isAmong(outcome, serial) {
			return outcome, cases[i].Schedule
		}
		for j := 0; j < len(outcome.Features) && runner == r.new; j++ { // some branches are taken only under contention
			r.newRan[outcome.Features[j].Site()] = true
		}
	}
	return nil, 0
}

func isAmong(o *workers.Outcome, others []*workers.Outcome) bool {
	return slices.ContainsFunc(others, func(other *workers.Outcome) bool { return summary(other) == summary(o) })
}

// judge returns an outcome of the new version's that no serial order of the old gives. That counts
// only if the new one is right when it runs serially, and the old one's threads always act serially.
func (r referee) judge(h value.History, schedules, oldSchedules int) (*workers.Outcome, uint64) {
	if threadsOf(h) == nil {
		return nil, 0
	}
	serial := r.serially(r.old, h)
	if slices.ContainsFunc(serial, func(o *workers.Outcome) bool { return o.End != worker.Finished }) {
		return nil, 0
	}
	odd, schedule := r.unserial(r.new, h, serial, schedules)
	isOdd := func(o *workers.Outcome) bool { return !isAmong(o, serial) }
	if odd == nil || slices.ContainsFunc(r.serially(r.new, h), isOdd) {
		return nil, 0
	}
	if old, _ := r.unserial(r.old, h, serial, oldSchedules); old != nil {
		return nil, 0
	}
	return odd, schedule
}

func (s *search) searchUnserial(histories []value.History) {
	r := referee{s, s.pair.Runner(s.ctx, &s.pair.Old), s.pair.Runner(s.ctx, &s.pair.New)}
	defer r.old.Close()
	defer r.new.Close()
	isLate := s.share(atOnceShare)
	for _, h := range histories {
		if isLate() {
			return
		}
		if odd, _ := r.judge(h, 10, 60); odd == nil {
			continue
		}
		small := minimize.Shrink(s.api, h, func(h value.History) bool {
			odd, _ := r.judge(h, 40, 20)
			return odd != nil
		}, s.deadline(time.Second))
		for _, h := range []value.History{small, h} {
			r.old.Close()
			r.new.Close()
			if odd, schedule := r.judge(h, 200, 600); odd != nil {
				s.record(r.describe(h, odd, schedule))
				return
			}
		}
	}
}

func (r referee) describe(h value.History, odd *workers.Outcome, schedule uint64) *sighting {
	d := &mismatch.Difference{
		Kind: result.KindAtomicity, Check: gotest.Serial, Place: worker.Place{After: slices.IndexFunc(h, func(step value.Step) bool { return step.Thread > 0 })},
		Old: "what some order of the calls gives", New: "what no order of the calls gives",
	}
	if odd.IsFatal() {
		d.New = "the calls do not return"
		return &sighting{Difference: d, history: h}
	}
	c := r.caseOf(h, false)
	c.Detailed, c.Schedule = true, schedule
	if again := r.new.Run(c)[0]; summary(again) == summary(odd) {
		var seen []string
		for _, o := range again.Observations {
			if o.After >= d.After && (o.Subject == worker.Result || o.Subject == worker.Ending && o.Text != worker.Returns) {
				seen = append(seen, o.Text)
			}
		}
		d.New = strings.TrimSuffix(d.New+": "+strings.Join(seen, ", "), ": ")
	}
	return &sighting{Difference: d, history: h}
}

// searchRaces builds the old version with the race detector only if the new one has a race.
func (s *search) searchRaces(histories []value.History) {
	new := s.raceRunner(s.new)
	if new == nil {
		return
	}
	defer new.Close()
	var old *workers.Runner
	isLate := s.share(atOnceShare)
	for ; len(histories) > 0 && !isLate(); histories = histories[1:] {
		h := histories[0]
		if race, _ := s.raceIn(new, h, 1); race == nil {
			continue
		}
		if old == nil {
			if old = s.raceRunner(s.old); old == nil {
				return
			}
			defer old.Close()
			isLate = s.share(atOnceShare)
		}
		if s.newRace(old, new, h, 20, 1) == nil {
			continue
		}
		small := minimize.Shrink(s.api, h, func(h value.History) bool { return s.newRace(old, new, h, 4, 1) != nil }, s.deadline(time.Second))
		for _, h := range []value.History{small, h} {
			if race := s.newRace(old, new, h, 40, 8); race != nil {
				s.recordRace(h, race)
				return
			}
		}
	}
}

// newRace returns a race of the new version's, if the old one runs the history to its end without any, in so many processes.
// Each process is new, as some races are over once a package has filled its tables.
func (s *search) newRace(old, new *workers.Runner, h value.History, runs, processes int) *workload.Race {
	if threadsOf(h) == nil {
		return nil
	}
	new.Close()
	race, _ := s.raceIn(new, h, runs)
	for i := 0; i < processes && race != nil; i++ {
		old.Close()
		if _, isClean := s.raceIn(old, h, runs); !isClean {
			return nil
		}
	}
	return race
}

func (s *search) recordRace(h value.History, race *workload.Race) {
	var places []string
	for _, access := range race.Accesses {
		places = append(places, fmt.Sprintf("%s:%d", s.Project.Relative(access.File), access.Line))
	}
	s.record(&sighting{history: h, Difference: &mismatch.Difference{
		Kind: result.KindRace, Check: gotest.Race, Place: worker.Place{After: slices.IndexFunc(h, func(step value.Step) bool { return step.Thread > 0 })},
		Old: "no race", New: "a race at " + strings.Join(slices.Compact(places), " and "),
	}})
}

// raceRunner returns nil if the version does not build with the race detector, which the race check reports.
func (s *search) raceRunner(v *version) *workers.Runner {
	binary, err := s.buildWorker(s.ctx, v, nil, true)
	if err != nil {
		return nil
	}
	binary.RealClock, binary.Env = s.pair.Old.RealClock, []string{"GOMAXPROCS=4", workload.RaceOptions + " halt_on_error=1"}
	return (&workers.Pair{Fail: func(error) {}}).Runner(s.ctx, &binary)
}

// raceIn returns a race in the user's code that some runs of a history have, or nil.
// isClean means that the process outlived all runs, which neither a race nor an exit lets it do.
func (s *search) raceIn(runner *workers.Runner, h value.History, runs int) (_ *workload.Race, isClean bool) {
	c := worker.Case{History: h, Options: worker.Options{Millis: 500, Megabytes: 512, Files: s.options.Files}}
	outcomes := runner.Run(slices.Repeat([]worker.Case{c}, runs)...)
	reader := &workload.RaceReader{Project: s.Project}
	for line := range strings.SplitSeq(outcomes[len(outcomes)-1].Output, "\n") {
		reader.Read(line)
	}
	for _, race := range reader.Races {
		race.Accesses = slices.DeleteFunc(race.Accesses, func(a workload.Access) bool {
			return strings.Contains(a.File, "hotline_") || strings.Contains(a.File, "zzz_hotline")
		})
		if len(race.Accesses) > 0 {
			return &race, false
		}
	}
	return nil, !outcomes[len(outcomes)-1].IsFatal()
}
