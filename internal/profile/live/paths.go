package live

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/rt/agent"
)

// A Path is the requests that a child's HTTP servers have got for one method and path. It may hold a secret.
type Path struct {
	Requests     int64
	Method, Path string
	Pattern      string // of the router, if that tells
}

// LabelPaths has the child's HTTP servers count their requests, and label the CPU profile with
// an index into what Paths returns. It must be called before the child is released.
func (c *Child) LabelPaths(ctx context.Context) error { return c.ask(ctx, agent.Label, 0, "") }

// Paths returns the counts so far. Each path keeps its place.
func (c *Child) Paths(ctx context.Context) (paths []Path, err error) {
	text, err := c.fetch(ctx, agent.Paths, 0, maxProfile)
	for line := range bytes.Lines(text) {
		var p Path
		if _, err := fmt.Sscanf(string(line), agent.PathFormat, &p.Requests, &p.Path, &p.Pattern); err != nil {
			return nil, err
		}
		p.Method, p.Path, _ = strings.Cut(p.Path, " ")
		paths = append(paths, p)
	}
	return paths, err
}

// hideLabelling removes the frames with which the agent wraps a handler and its context. It reports whether the sample is of the wrapper's own work.
func hideLabelling(s *profile.Sample) (isOverhead bool) {
	const prefix = "/hotline_agent/routes."
	isWrapper := func(l *profile.Location) bool {
		return len(l.Line) > 0 && l.Line[len(l.Line)-1].Function != nil && strings.Contains(l.Line[len(l.Line)-1].Function.Name, prefix)
	}
	isOverhead = calls(s, func(name string) bool {
		return strings.Contains(name, prefix) && !strings.HasSuffix(name, ".ServeHTTP") && !strings.Contains(name, "labelled")
	})
	s.Location = slices.DeleteFunc(s.Location, isWrapper)
	return isOverhead
}
