package concurrency

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/version"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/rules/rule"
)

// TimerChurn finds a timer that is made for each wait:
//
//	case <-time.After(d):  =>  timer.Reset(d); ...; case <-timer.C:
var TimerChurn = &rule.Rule{
	Cause: "timer-churn",
	Title: "A new timer is made for every wait",
	Why: "time.After allocates a timer and its channel each time that the select runs, though few ever fire. If go.mod " +
		"says 1.22 or lower, each also stays in memory until it does.",
	Before: "for {\n\tselect {\n\tcase job := <-jobs:\n\t\trun(job)\n\tcase <-time.After(idle):\n\t\treturn\n\t}\n}",
	After:  "timer := time.NewTimer(time.Hour)\ntimer.Stop()\nfor {\n\ttimer.Reset(idle)\n\tselect {\n\tcase job := <-jobs:\n\t\trun(job)\n\tcase <-timer.C:\n\t\treturn\n\t}\n}",
	Traps: []string{
		"Without a Reset on each iteration, an idle timeout becomes a total one.",
		"Up to Go 1.22, a timer that fired unseen leaves a stale tick for the next iteration.",
		"From Go 1.23, NewTimer and Stop in place of After gain nothing.",
	},
	Rewrite: "Gives a select in a loop one timer, which each iteration resets. If go.mod says 1.22 or lower, the other cases " +
		"stop and drain it; there, a select outside a loop gets a timer that is stopped on return.",
	Signs: []string{"time.After", "time.NewTimer", "time.NewTicker", "time.Tick"},
	Match: rule.EachNode(matchTimer),
}

func matchTimer(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	if !slices.Contains([]string{"time.After", "time.NewTimer", "time.NewTicker", "time.Tick"}, callee) {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling(callee),
		Summary: callee + " allocates a timer and a channel every time.",
		Remedy:  "Try the select without a timeout first, with a default case, and make the timer only if it must wait.",
		Plan:    func() ([]rule.Fix, error) { return planTimer(s.File, c) },
	}
	holds := callee == "time.After" && keepsTimers(s.File)
	if holds {
		m.Summary += " As go.mod says 1.22 or lower, each stays in memory until it fires."
	}
	switch {
	case len(source.LoopsAround(c)) > 0:
		m.Remedy = "Make one timer before the loop, and Reset it on each iteration."
	case holds:
		m.Remedy = "Use time.NewTimer and Stop it, or raise go.mod to 1.23."
	}
	return m.WithCount(c), true
}

// keepsTimers reports whether timers may behave as before Go 1.23. The main
// module decides, and its version is at least that of any module that it uses.
func keepsTimers(file *source.File) bool {
	module := file.Package.Listed.Module
	return module != nil && version.Compare("go"+cmp.Or(module.GoVersion, "1.16"), "go1.23") < 0
}

func planTimer(file *source.File, c inspector.Cursor) ([]rule.Fix, error) {
	pkg, call := file.Package, c.Node().(*ast.CallExpr)
	if c.ParentEdgeKind() != edge.UnaryExpr_X || c.Parent().Parent().ParentEdgeKind() != edge.CommClause_Comm || pkg.Callee(call) != "time.After" {
		return nil, errors.New("the timer is more than a case of a select")
	}
	clause := c.Parent().Parent().Parent()
	choice := source.WithLabel(clause.Parent().Parent())
	if source.HasGoto(c) || !source.InList(choice) {
		return nil, errors.New("a goto may jump over the timer")
	}
	var others []*ast.CommClause
	for other := range clause.Parent().Children() {
		if other != clause {
			others = append(others, other.Node().(*ast.CommClause))
		}
	}
	// The channels and values of earlier cases are evaluated first, and take from the timeout if it starts before them.
	if slices.ContainsFunc(others, func(other *ast.CommClause) bool { return other.Pos() < call.Pos() && callsOut(pkg, other.Comm) }) {
		return nil, errors.New("an earlier case makes a call, whose time would count towards the timeout")
	}
	timeout := effects.Of(pkg, source.Argument(c, 0))
	if slices.ContainsFunc(others, func(other *ast.CommClause) bool {
		return other.Pos() < call.Pos() && other.Comm != nil && timeout.Disturbs(effects.Of(pkg, clause.Parent().Child(other).Child(other.Comm)).Reads...)
	}) {
		return nil, fmt.Errorf("%s may change what an earlier case reads, and would come before it", source.Brief(call.Args[0]))
	}
	wait, old, loops := file.Source(call.Args[0]), keepsTimers(file), source.LoopsAround(c)
	if len(loops) == 0 && !old {
		return nil, errors.New("there is no loop to keep one timer in")
	}
	return rule.OneFix("stop making a timer that outlives each select", func(r *refactor.Rewrite) {
		timer := r.Name(c, nil, "timer", "timeout", "timeoutTimer")
		r.Replace(call, timer+".C")
		if len(loops) == 0 {
			r.InsertBefore(choice.Node(), fmt.Sprintf("%s := %s(%s)\ndefer %[1]s.Stop()", timer, r.Qualify(call.Pos(), "time", "NewTimer"), wait))
			return
		}
		loop := source.WithLabel(loops[len(loops)-1]).Node()
		r.InsertBefore(loop, fmt.Sprintf("%s := %s(%s)\n%[1]s.Stop() // each turn starts it afresh", timer, r.Qualify(loop.Pos(), "time", "NewTimer"), r.Qualify(loop.Pos(), "time", "Hour")))
		r.InsertBefore(choice.Node(), fmt.Sprintf("%s.Reset(%s)", timer, wait))
		for _, other := range others {
			if drain := fmt.Sprintf("if !%[1]s.Stop() {\n<-%[1]s.C\n}", timer); old && len(other.Body) > 0 {
				r.InsertBefore(other.Body[0], drain)
			} else if old {
				r.InsertAfter(other, drain)
			}
		}
	}), nil
}

// callsOut reports whether a select's case calls anything but a getter such as ctx.Done.
func callsOut(pkg *source.Package, communication ast.Stmt) bool {
	return communication != nil && source.Any(communication, func(n ast.Node) bool {
		return pkg.IsFunctionCall(n) && !effects.ChangesNothing(pkg, n) && !pkg.Facts(n).Has(stdfacts.Getter)
	})
}
