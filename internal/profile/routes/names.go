package routes

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
)

var patternLiteral = regexp.MustCompile(`[(,]\s*["` + "`" + `](?:[A-Z]+ +)?(/[^\s"` + "`" + `]*)["` + "`" + `]\s*[,)]`)

// PatternsIn returns the arguments in a Go file that may be a router's patterns. They serve where the router cannot be asked, as behind most middleware.
func PatternsIn(source []byte) (patterns []string) {
	for _, match := range patternLiteral.FindAllSubmatch(source, -1) {
		patterns = append(patterns, string(match[1]))
	}
	return patterns
}

// wholePattern is a router's pattern for a fixed number of segments. One for all paths below some point names no route.
var wholePattern = regexp.MustCompile(`^[^/]*(/.*[^/*]|/)$`)

// A name is a route whose first segments are still those of a path.
type name struct {
	segments []string
	known    string // the pattern for the rest
}

// nameAll gives paths that differ only in an id one name: the router's pattern, one from the source, or else what the paths have in common.
func nameAll(paths []live.Path, patterns []string) []string {
	names := make([]name, len(paths))
	for i, p := range paths {
		match := wholePattern.FindStringSubmatch(p.Pattern)
		if match == nil || strings.HasSuffix(p.Pattern, "...}") || !strings.Contains(p.Pattern, "{") && match[1] != p.Path {
			names[i] = byPatterns(strings.Split(p.Path, "/")[1:], patterns)
		} else {
			names[i].known = strings.TrimSuffix(match[1], "{$}")
		}
	}
	foldValues(names, paths)
	routes := make([]string, len(paths))
	for i, n := range names {
		routes[i] = paths[i].Method + " "
		if len(n.segments) > 0 { // which also hides what looks like an id or a secret
			routes[i] = new(replies.Routes).Of(traffic.Request{Method: paths[i].Method, URL: &url.URL{Path: "/" + strings.Join(n.segments, "/")}}, false)
		}
		routes[i] += n.known
	}
	return routes
}

// byPatterns finds the pattern that matches the end of a path in the most words, as a router may be mounted below a prefix.
func byPatterns(segments, patterns []string) name {
	best, most := name{segments: segments}, 0
	for _, pattern := range patterns {
		parts := strings.Split(pattern, "/")[1:]
		if len(parts) > len(segments) || strings.HasSuffix(pattern, "...}") {
			continue
		}
		above, words := segments[:len(segments)-len(parts)], 0
		for i, part := range parts {
			if part == segments[len(above)+i] {
				words++
			} else if strings.IndexAny(part, "{:") != 0 || part == "{$}" {
				words = 0
				break
			}
		}
		if score := words*len(segments) + len(parts); words > 0 && score > most {
			best, most = name{above, pattern}, score
		}
	}
	return best
}

// foldValues takes the names at a place for ids if there are many of them. A service may well have
// dozens of first segments, and those that have a fair share of the requests are no ids.
func foldValues(names []name, paths []live.Path) {
	const mostFirst, mostLater = 100, 30
	for depth := 0; slices.ContainsFunc(names, func(n name) bool { return len(n.segments) > depth }); depth++ {
		var total int64
		requests, above := map[string]map[string]int64{}, make([]string, len(names))
		for i, n := range names {
			if len(n.segments) <= depth {
				continue
			}
			if above[i] = strings.Join(n.segments[:depth], "/"); requests[above[i]] == nil {
				requests[above[i]] = map[string]int64{}
			}
			requests[above[i]][n.segments[depth]] += paths[i].Requests
			total += paths[i].Requests
		}
		for i, n := range names {
			if len(n.segments) <= depth {
				continue
			}
			siblings := requests[above[i]]
			if depth > 0 && len(siblings) > mostLater || len(siblings) > mostFirst && siblings[n.segments[depth]]*mostFirst < total {
				n.segments[depth] = "0" // as the agent writes a number
			}
		}
	}
}
