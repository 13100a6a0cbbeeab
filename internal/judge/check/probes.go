package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A probeSet makes the changed statements and branches of one version tell when they run.
type probeSet struct {
	probes     []instrument.Probe
	statements int                       // how many of the first probes are of statements
	owners     []*source.ChangedFunction // of each probe
	files      edit.Tree
	log        instrument.ProbeLog
}

func (c *Checker) addProbes(functions []*source.ChangedFunction) (*probeSet, error) {
	p := new(probeSet)
	for _, fn := range functions {
		for _, statement := range fn.Statements {
			p.probes, p.owners = append(p.probes, instrument.Probe{File: fn.File, Statement: statement}), append(p.owners, fn)
		}
	}
	p.statements = len(p.probes)
	for _, fn := range functions {
		for _, branch := range fn.Branches {
			p.probes, p.owners = append(p.probes, instrument.Probe{File: fn.File, Branch: branch}), append(p.owners, fn)
		}
	}
	dir, err := c.Project.TempDir("probes")
	if err != nil {
		return nil, err
	}
	p.files, p.log, err = instrument.AddProbes(p.probes, dir)
	return p, err
}

// A probed is a change built so that its changed statements tell when they run.
type probed struct {
	source.Diff
	*probeSet
	new   []*source.Package // those that were compared
	added []*gotool.Package // those of them that the old version lacks
}

func (c *Checker) probesOf(ctx context.Context, change *Built) (*probed, error) {
	return change.probes.Get(struct{}{}, func() (_ *probed, err error) {
		p := new(probed)
		if err := c.findChanged(ctx, change, p); err != nil {
			return nil, err
		}
		p.probeSet, err = c.addProbes(p.Functions)
		return p, err
	})
}

// findChanged compares the changed packages, and those that use what has changed in them.
func (c *Checker) findChanged(ctx context.Context, change *Built, p *probed) error {
	if change.files.dependencies {
		if err := c.addUpgrades(ctx, change, &p.Diff); err != nil {
			return err
		}
	}
	importedFirst := slices.Clone(change.affected)
	slices.SortStableFunc(importedFirst, func(a, b *gotool.Package) int { return cmp.Compare(len(a.Deps), len(b.Deps)) })
	for _, pkg := range importedFirst {
		isChanged := slices.Contains(change.changed, pkg) || change.files.dependencies && goLine(change.From, pkg) != goLine(change.To, pkg)
		if len(pkg.Sources()) == 0 || !isChanged && !p.Reaches(pkg) {
			continue
		}
		after, err := source.Load(ctx, c.Project.Tool, change.To, pkg.ImportPath)
		if err != nil {
			return err
		}
		new := after.Packages[0]
		old := new
		if isChanged {
			before, err := source.Load(ctx, c.Project.Tool, change.From, pkg.ImportPath)
			switch {
			case err == nil:
				old = before.Packages[0]
			case isComplaint(err):
				old, p.added = nil, append(p.added, pkg)
			default:
				return err
			}
		}
		p.new = append(p.new, new)
		p.Add(new, old, change.files.inputs[pkg.ImportPath])
	}
	return nil
}
