// Package safety finds the code that cannot touch the world outside its process.
// Where processes cannot be confined, no other code is given generated input.
package safety

import (
	"context"
	"go/types"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Guard admits functions one at a time. It judges each together with those that it has
// admitted, since one may call what another has made, and each alone can be harmless.
type Guard struct {
	surveys  []*survey // of each version
	verdicts map[string]string
}

// NewGuard returns a guard for a process that links the package root, in any of some versions.
func NewGuard(ctx context.Context, project *gotool.Project, root string, trees ...edit.Snapshot) *Guard {
	g := &Guard{verdicts: map[string]string{}}
	for _, tree := range trees {
		v := newVersion(ctx, project, tree)
		g.surveys = append(g.surveys, v.newSurvey(v.load(root)))
	}
	return g
}

// Admit returns the way out of the process that a function can reach, or else admits it and returns "".
func (g *Guard) Admit(fn *types.Func) string {
	hazard, isKnown := g.verdicts[keyOf(fn)]
	if !isKnown {
		hazard = g.survey(fn)
		g.verdicts[keyOf(fn)] = hazard
	}
	return hazard
}

func (g *Guard) survey(fn *types.Func) (hazard string) {
	var grown []*survey
	for _, s := range g.surveys {
		s = s.clone()
		if s.isStandard(fn) {
			s.add(fn)
		} else if _, own := s.find(fn); own != nil {
			s.add(own.(*types.Func))
		} else {
			return fn.FullName() + ", whose Go source is not at hand"
		}
		if s.hazard != "" {
			return s.hazard
		}
		grown = append(grown, s)
	}
	g.surveys = grown
	return ""
}
