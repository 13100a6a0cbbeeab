package load

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load/wire"
)

// A target is a request that is ready to send.
type target struct {
	traffic.Request
	message wire.Message
	origin  *origin
	shown   string // its URL, with no secret
	group   int    // its row in the report
}

// prepareTargets does beforehand all that would otherwise be done for each request.
func (r *run) prepareTargets(ctx context.Context) error {
	origins := map[string]*origin{}
	r.targets = make([]target, len(r.Requests))
	for i, request := range r.Requests {
		key := originKey(request.URL)
		if origins[key] == nil {
			origins[key] = &origin{index: len(r.origins), url: request.URL, transport: &r.Transport}
			r.origins = append(r.origins, origins[key])
		}
		viaProxy := r.Proxy != nil && !origins[key].isSecure()
		request.Header = request.Header.WithDefaults(r.defaultHeader(request, viaProxy))
		r.targets[i] = target{Request: request, origin: origins[key]}
		if !r.needsNetHTTP() {
			r.targets[i].message = wire.Encode(request, viaProxy)
		}
	}
	showTargets(r.targets)
	const parallelLookups = 16
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLookups)
	for _, o := range r.origins {
		group.Go(func() error { return o.locate(ctx, r.Timeout) })
	}
	return group.Wait()
}

func (r *run) defaultHeader(request traffic.Request, viaProxy bool) traffic.Header {
	header := traffic.Header{{Name: "User-Agent", Value: "hotline"}}
	if request.URL.User != nil {
		header = append(header, traffic.Field{Name: "Authorization", Value: traffic.BasicOf(request.URL.User)})
	}
	if r.needsNetHTTP() {
		return header // it sees to the rest
	}
	if viaProxy && r.Proxy.User != nil {
		header = append(header, traffic.Field{Name: "Proxy-Authorization", Value: traffic.BasicOf(r.Proxy.User)})
	}
	if r.NoKeepAlive {
		header = append(header, traffic.Field{Name: "Connection", Value: "close"})
	}
	return header
}

// showTargets gives each target the URL that reports and results know it by.
func showTargets(targets []target) {
	urls := make([]*url.URL, len(targets))
	for i, t := range targets {
		urls[i] = t.URL
	}
	for i, shown := range traffic.RedactAll(urls) {
		targets[i].shown = shown
	}
}

// maxGroups bounds the rows of targets, each of which has a histogram.
const maxGroups = 50

// groupTargets gives each target a row, and returns the rows' names. If there would be too many, targets that
// differ only in what is masked share a row; then queries are left out; and then the last row takes the rest.
func groupTargets(targets []target) (names []string) {
	exact := func(shown string) string { return shown }
	unnumbered := func(shown string) string {
		shown, _, _ = strings.Cut(shown, "#")
		return shown
	}
	withoutQuery := func(shown string) string {
		if path, _, found := strings.Cut(shown, "?"); found {
			return path + "?…"
		}
		return unnumbered(shown)
	}
	for _, shorten := range []func(string) string{exact, unnumbered, withoutQuery} {
		names = nil
		for i := range targets {
			t := &targets[i]
			name := t.Method + " " + shorten(t.shown)
			if t.group = slices.Index(names, name); t.group < 0 {
				t.group = min(len(names), maxGroups)
				names = append(names[:t.group], name)
			}
		}
		if len(names) <= maxGroups {
			return names
		}
	}
	names[maxGroups] = "all others"
	return names
}
