package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
)

var quotedPosition = regexp.MustCompile(`:\d+`)

// vet fails on a complaint that the changed packages did not draw before.
func (c *Checker) vet(ctx context.Context, change *Built, _ Earlier) (result.Check, error) {
	if len(change.changed) == 0 {
		return skipped("no package's own files changed"), nil
	}
	paths := gotool.ImportPaths(change.changed)
	after, err := c.Project.Vet(ctx, change.To, paths...)
	if isComplaint(err) {
		return skipped("go vet cannot run: " + gotool.FirstLine(err)), nil
	} else if err != nil || len(after) == 0 {
		return passed("no complaint"), err
	}
	var before []gotool.Complaint
	for _, path := range paths { // one by one, as some may be new
		key := c.Project.RunKey(gotool.Build{Snapshot: c.Baseline}, "vet", path)
		found, err := store.Get(c.Project.Store, key, func() ([]gotool.Complaint, error) { return c.Project.Vet(ctx, c.Baseline, path) })
		if err != nil && !isComplaint(err) {
			return result.Check{}, err
		}
		before = append(before, found...)
	}
	// Positions move with the change, so complaints are matched by their words.
	words := func(c gotool.Complaint) string { return quotedPosition.ReplaceAllString(c.Message, "") }
	for _, complaint := range after {
		i := slices.IndexFunc(before, func(old gotool.Complaint) bool { return words(old) == words(complaint) })
		if i < 0 {
			return failed(fmt.Sprintf("%s: %s", complaint.Position, complaint.Message), ""), nil
		}
		before = slices.Delete(before, i, i+1)
	}
	return passed(fmt.Sprintf("no new complaint (%d from before)", len(after))), nil
}
