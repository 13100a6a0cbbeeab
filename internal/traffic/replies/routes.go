package replies

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// Routes names the routes of paths, in bounded memory: "/users/17/orders" is "/users/{id}/orders".
type Routes struct {
	children map[string]*Routes
}

const (
	// After this many names at one place in a path, further ones are taken for values.
	mostNames = 30
	deepest   = 8
)

var identifier = regexp.MustCompile(`^(\d+|[0-9a-fA-F-]{16,}|.*\d.*\d.*\d.*|.{40,}|.*@.*)$`)

// Of returns a request's route. It adds no new name once isFull.
func (t *Routes) Of(request traffic.Request, isFull bool) string {
	route := request.Method + " "
	segments := strings.SplitN(strings.TrimPrefix(request.URL.EscapedPath(), "/"), "/", deepest+1)
	for i, segment := range segments {
		switch segment, _, _ = strings.Cut(segment, ";"); {
		case t.children[segment] != nil:
		case identifier.MatchString(segment):
			segment = "{id}"
		case i == deepest || len(t.children) >= mostNames:
			segment = "*"
		case mayBeSecret(segments[:i], segment):
			segment = "{id}"
		}
		if t.children[segment] == nil {
			if isFull {
				return route + "/*"
			}
			if t.children == nil {
				t.children = make(map[string]*Routes)
			}
			t.children[strings.Clone(segment)] = new(Routes)
		}
		route, t = route+"/"+segment, t.children[segment]
	}
	return route
}

// mayBeSecret holds for a segment that a report must not show, as that of a webhook.
func mayBeSecret(above []string, segment string) bool {
	before := ""
	if len(above) > 0 {
		before = above[len(above)-1]
	}
	plain, err := url.PathUnescape(segment)
	return err != nil || !ordinary.Report.Segment(before, plain)
}
