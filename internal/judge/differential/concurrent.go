package differential

import (
	"context"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// This file makes two calls at once under the race detector. A lock that was
// removed, or a buffer that is now shared, passes every test that is serial.

// A duet is cases in which a function runs beside itself or beside another.
type duet struct {
	partner string
	cases   []driver.Case
}

// A Race is one that only the new version has.
type Race struct {
	Function, Partner string
	Report            string
}

// duets returns one for the target itself, and one for each function that works
// on the same guarded state.
func (c *comparison) duets(g *generator, t *target) []duet {
	const casesEach, mostPartners = 60, 6
	partners := []*callable{t.callable}
	if t.receiver != nil && g.meantToBeShared(t.receiver) {
		partners = append(partners, g.mutatorsOf(namedOf(t.receiver))...)
	}
	partners = append(partners, c.usersOfSameVariables(t)...)
	var duets []duet
	for _, partner := range partners {
		name := g.harness.register(partner)
		if len(duets) == mostPartners || slices.ContainsFunc(duets, func(d duet) bool { return d.partner == name }) {
			continue
		}
		d := duet{partner: name}
		for range casesEach {
			g.reset(small)
			d.cases = append(d.cases, g.duet(t.callable, partner))
		}
		duets = append(duets, d)
	}
	return duets
}

func (g *generator) duet(first, second *callable) driver.Case {
	receiver := g.call(first, nil, "")
	last := len(g.steps) - 1
	if second.receiver == nil || first.receiver == nil || spelled(second.receiver) != spelled(first.receiver) || !g.meantToBeShared(first.receiver) {
		receiver = nil
	}
	g.call(second, receiver, secondCall)
	a, b := g.steps[last], g.steps[len(g.steps)-1]
	steps := slices.Delete(g.steps[:len(g.steps)-1], last, last+1)
	for i := range steps {
		steps[i].Setup = true
	}
	if first == second && g.returnsCode(first.results) && a.Function != g.harness.register(first) {
		// A handler serves many requests at once; another closure may not be meant to.
		if a.Serves || len(a.Args) == 2 && a.Args[0].Value.Name == driver.Response {
			b.Function = a.Function
		}
	} else if first == second {
		for i, param := range first.params {
			if source.Is[*types.Pointer](param.Type()) && g.meantToBeShared(param.Type()) {
				b.Args[i] = a.Args[i]
			}
		}
	}
	return driver.Case{Steps: append(steps, a, b), Duet: true}
}

// meantToBeShared reports whether the old version of a type is for several
// goroutines: it holds something from sync, or it is a handler.
func (b *cookbook) meantToBeShared(t types.Type) bool {
	named := namedOf(t)
	if named == nil || b.new.isStandard(named.Obj()) || b.oldType(named) == nil {
		return false
	}
	shared := signatureOf(t) != nil && !source.Is[*types.Signature](t)
	eachType(b.oldType(named), map[types.Type]bool{}, func(inner types.Type) bool {
		if n, ok := inner.(*types.Named); ok && b.old.isStandard(n.Obj()) {
			shared = shared || n.Obj().Pkg() != nil && strings.HasPrefix(n.Obj().Pkg().Path(), "sync")
			return false
		}
		return true
	})
	return shared
}

// usersOfSameVariables returns the functions that write to a package-level
// variable which the target uses.
func (c *comparison) usersOfSameVariables(t *target) []*callable {
	pkg := t.book.harness.pkg
	mentioned := t.book.survey(t.fn)[0].seen
	var users []*callable
	for _, key := range slices.Sorted(maps.Keys(mentioned)) {
		v, ok := pkg.Types.Scope().Lookup(strings.TrimPrefix(key, pkg.Types.Path()+".")).(*types.Var)
		if !ok {
			continue
		}
		for _, use := range pkg.Uses(v) {
			decl := declarationAround(use)
			if !decl.Valid() || !pkg.Modified(use) && !source.Assigned(use.Parent()) && pkg.Callee(use.Parent().Node()) != "delete" {
				continue
			}
			for _, obj := range declared(pkg, decl) {
				if fn, ok := obj.(*types.Func); ok && fn.Name() != "init" && fn.Name() != "main" {
					if user := newCallable(fn); user != nil && t.book.usable(user) == nil {
						users = append(users, user)
					}
				}
			}
		}
	}
	return users
}

// findRace returns a race in the new version between calls that have none in the old.
func (c *comparison) findRace(ctx context.Context, targets []*target, old, new side) (*Race, error) {
	new.built = new.tree(c.To, new.pkg.Listed.TestSources()) // probes would race themselves
	report := func(s side, d duet) (string, error) {
		var err error
		if s.binary, err = c.Project.Binary(ctx, gotool.Build{Package: s.pkg.Listed.ImportPath, Snapshot: s.built, Race: true}); err != nil {
			return "", err
		}
		s.limits = limits{time.Second, newLimits.memory}
		_, output, err := s.execute(ctx, d.cases, time.Second/2, false)
		_, text, _ := strings.Cut(output, "WARNING: DATA RACE\n")
		text, _, _ = strings.Cut(text, "\nGoroutine ")
		return text, err
	}
	for _, t := range targets {
		for _, d := range t.duets {
			after, err := report(new, d)
			before := ""
			for i := 0; i < 3 && err == nil && after != "" && before == ""; i++ {
				before, err = report(old, d)
			}
			if err != nil && ctx.Err() == nil {
				return nil, nil // the race check says why the detector does not work
			}
			if err != nil || after != "" && before == "" {
				return &Race{t.name, d.partner, ownFrames(c.Project.Original(after), c.Project.Root)}, err
			}
		}
	}
	return nil, nil
}

// ownFrames drops the driver's frames from a race report.
func ownFrames(report, root string) string {
	var accesses []string
	for access := range strings.SplitSeq(strings.TrimSpace(report), "\n\n") {
		access, _, _ = strings.Cut(access, "\n  runtime.call")
		accesses = append(accesses, strings.ReplaceAll(access, filepath.ToSlash(root)+"/", ""))
	}
	return "WARNING: DATA RACE\n" + strings.Join(accesses, "\n\n")
}
