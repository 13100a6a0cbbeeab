package check

import (
	"context"
	"fmt"

	"github.com/hotline/hotline/internal/code/source"
)

// removalGap describes the statements that the change removes or replaces, and that no check runs in the
// old version. Only there can it be seen whether the checks have an input for which those statements matter.
func (c *Checker) removalGap(ctx context.Context, change *Built, earlier Earlier, p *probed) (string, error) {
	probes, err := c.addProbes(p.Earlier)
	if err != nil {
		return "", err
	}
	// The tests run on the change in reverse.
	old := &probed{Diff: source.Diff{Functions: p.Earlier}, probeSet: probes}
	reverse := *change
	reverse.From, reverse.To, reverse.Tested = change.To, change.OldWithNewTests, change.From
	r := &reach{checked: comparedProbes(old.probes, latest[differentialEvidence](earlier).report.Old)}
	for id, probe := range old.probes {
		if old.owners[id].Excused[probe.Statement] {
			r.checked[id] = true
		}
	}
	err = c.probeTests(ctx, &reverse, earlier, old, r)
	if err == nil && latest[answersEvidence](earlier).agree() && len(c.unrun(old, r)) > 0 {
		err = c.probeProgram(ctx, &reverse, earlier, old, r)
	}
	if err != nil && !isComplaint(err) {
		return "", err
	}
	if places := c.unrun(old, r); len(places) > 0 {
		return "no check ran " + list(places) + " of the old code, which the change removes; add a test that does", nil
	}
	return "", nil
}

// unrun leaves out a function that is gone and never ran: it was unused, or the calls of it are listed.
func (c *Checker) unrun(old *probed, r *reach) (places []string) {
	reached := make(map[*source.ChangedFunction]bool)
	for id := range r.checked {
		if fn := old.owners[id]; !fn.Excused[old.probes[id].Statement] {
			reached[fn] = true
		}
	}
	for id, probe := range old.probes {
		if fn := old.owners[id]; !r.checked[id] && (!fn.Gone || reached[fn]) {
			at := c.positionOf(probe)
			places = appendNew(places, fmt.Sprintf("%s:%d", at.File, at.Line))
		}
	}
	return places
}
