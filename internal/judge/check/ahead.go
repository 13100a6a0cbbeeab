package check

import (
	"context"

	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// BuildAhead builds what the checks will need, in the order in which they need it. It may run beside them.
// It reports nothing, as a check that needs a build which fails will try it again.
func (c *Checker) BuildAhead(ctx context.Context, change *Built) {
	var builds []gotool.Build
	for _, pkg := range change.testable() {
		builds = append(builds, gotool.Build{Package: pkg.ImportPath, Snapshot: change.Tested})
		if c.storedSuite(pkg) == nil {
			builds = append(builds, gotool.Build{Package: pkg.ImportPath, Snapshot: c.Baseline})
		}
	}
	for _, pkg := range change.testable() {
		if workload.CanDetectRaces(c.Project.Env) == nil {
			builds = append(builds, gotool.Build{Package: pkg.ImportPath, Snapshot: change.Tested, Race: true})
		}
	}
	for _, build := range builds {
		if _, err := c.Project.Binary(ctx, build); err != nil && !isComplaint(err) {
			return
		}
	}
}
