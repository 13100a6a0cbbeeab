package workers

import (
	"context"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A Pair is the workers of two versions.
type Pair struct {
	Old, New Binary
	// Fail is told why a worker cannot run. It must end the context that sessions were given.
	Fail func(error)
}

// A Runner runs cases in one version, and starts a new process whenever it needs one.
type Runner struct {
	ctx     context.Context
	binary  *Binary
	fail    func(error)
	process *Process
}

// Runner returns one for p.Old or p.New.
func (p *Pair) Runner(ctx context.Context, binary *Binary) *Runner {
	return &Runner{ctx: ctx, binary: binary, fail: p.Fail}
}

func (r *Runner) send(cases []worker.Case) {
	if r.process == nil && r.ctx.Err() == nil {
		var err error
		if r.process, err = r.binary.Start(r.ctx); err != nil {
			r.fail(err)
		}
	}
	if r.process != nil {
		r.process.Send(cases)
	}
}

// next gives an overrun once the context has ended, which callers take for no answer.
func (r *Runner) next() *Outcome {
	if r.process != nil {
		outcome, err := r.process.Next()
		if err == nil {
			return outcome
		}
		if r.ctx.Err() == nil {
			r.fail(err)
		}
	}
	return &Outcome{Outcome: worker.Outcome{End: worker.Overran}}
}

// Run returns the outcomes of cases, up to the first that ends the process.
func (r *Runner) Run(cases ...worker.Case) (outcomes []*Outcome) {
	r.send(cases)
	for range cases {
		outcome := r.next()
		if outcomes = append(outcomes, outcome); outcome.IsFatal() {
			break
		}
	}
	if slices.ContainsFunc(outcomes, func(o *Outcome) bool { return o.IsFatal() || o.IsSpent }) {
		r.Close()
	}
	return outcomes
}

// Close ends the process. The next case starts another.
func (r *Runner) Close() {
	r.process.Close()
	r.process = nil
}

// A Session gives both versions the same cases since they started, so that their package-level state should agree.
type Session struct {
	// Mutant is switched on in the new version.
	Mutant trace.Mutant

	pair     *Pair
	old, new *Runner
	past     []worker.Case
	// control is a second process of the old version, which shows what that leaves to chance. It has run so much of the past.
	control  *Runner
	replayed int
}

// An Answer is what both versions made of a case. If the case ended the old one's process, New is nil.
type Answer struct {
	Old, New *Outcome
	// Past holds the cases that the processes had run before.
	Past []worker.Case
}

// A Round is an Answer, with that of a second process of the old version.
type Round struct {
	Answer
	Control *Outcome
}

// Session returns one whose processes start with its first case.
func (p *Pair) Session(ctx context.Context) *Session {
	return &Session{pair: p, old: p.Runner(ctx, &p.Old), new: p.Runner(ctx, &p.New), control: p.Runner(ctx, &p.Old)}
}

// Close ends the processes. The next case starts new ones.
func (s *Session) Close() {
	s.old.Close()
	s.new.Close()
	s.control.Close()
	s.past, s.replayed = nil, 0
}

// longestPast is short enough to replay, which a difference may need.
const longestPast = 2000

// Run returns an answer for each case.
func (s *Session) Run(cases ...worker.Case) (answers []Answer) {
	if len(s.past) > longestPast {
		s.Close()
	}
	for len(answers) < len(cases) {
		answers = append(answers, s.runWhileAlive(cases[len(answers):])...)
	}
	return answers
}

func (s *Session) runWhileAlive(cases []worker.Case) (answers []Answer) {
	s.old.send(cases)
	s.new.send(s.withRoom(cases, s.Mutant))
	for _, c := range cases {
		a := Answer{Old: s.old.next(), Past: slices.Clip(s.past)}
		if !a.Old.IsFatal() {
			a.New = s.new.next()
		}
		if s.needsRealClock(a.Old) || s.needsRealClock(a.New) {
			s.Close()
			s.pair.Old.RealClock, s.pair.New.RealClock = true, true
			return answers
		}
		answers, s.past = append(answers, a), append(s.past, c)
		if a.New == nil || a.New.IsFatal() || a.Old.IsSpent || a.New.IsSpent || a.Old.Clock != a.New.Clock {
			s.Close()
			break
		}
	}
	return answers
}

// needsRealClock reports whether a goroutine from outside the fake clock's bubble has met something from inside.
func (s *Session) needsRealClock(o *Outcome) bool {
	return o != nil && !s.pair.Old.RealClock && strings.Contains(o.Output, "synctest") && strings.Contains(o.Output, "outside bubble")
}

// withRoom widens the limits, since a case that the old version just manages is no fault of the new.
func (s *Session) withRoom(cases []worker.Case, mutant trace.Mutant) []worker.Case {
	const room = 4
	cases = slices.Clone(cases)
	for i := range cases {
		c := &cases[i]
		c.Millis, c.Budget, c.Megabytes, c.Mutant = room*c.Millis, room*c.Budget, room*c.Megabytes, mutant
	}
	return cases
}

// Repeat runs a case up to n times, in three processes. If reschedules is set, goroutines switch differently in each run.
// It ends early if the processes do.
func (s *Session) Repeat(c worker.Case, n int, reschedules bool) (rounds []Round) {
	if len(s.past) > longestPast {
		s.Close()
	}
	cases, controls := slices.Repeat([]worker.Case{c}, n), slices.Repeat([]worker.Case{c}, n)
	for i := 0; reschedules && i < n; i++ {
		seed := uint64(len(s.past)+i) << 2
		if controls[i].Schedule = seed + 3; seed > 0 { // the first run is as it was asked for
			cases[i].Schedule = seed + 1
		}
	}
	missed := s.past[s.replayed:]
	outcomes := s.control.Run(s.withRoom(slices.Concat(missed, controls), trace.Mutant{})...)
	if len(outcomes) <= len(missed) {
		s.Close()
		return s.Repeat(c, n, reschedules)
	}
	outcomes = outcomes[len(missed):]
	for i, answer := range s.runWhileAlive(cases[:len(outcomes)]) {
		rounds = append(rounds, Round{answer, outcomes[i]})
	}
	if s.replayed = len(s.past); s.control.process == nil {
		s.Close()
	}
	return rounds
}
