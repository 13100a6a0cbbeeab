package load

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load/wire"
	"github.com/hotline/hotline/internal/traffic/rpc"
)

// A target is a request that is ready to send.
type target struct {
	traffic.Request
	message wire.Message
	call    *rpc.Call // in place of message
	origin  *origin
	shown   string // its URL, with no secret
	group   int    // its row in the report
	tail    []byte // how its lines in the stream end, once there has been one
}

// Past these, requests are prepared one at a time as they fall due. A prepared one takes a kilobyte more than its text.
const mostPrepared, mostPreparedBytes = 10_000, 8 << 20

// prepareTargets does beforehand all that would otherwise be done for each request, if the memory for that is little.
func (r *run) prepareTargets(ctx context.Context) error {
	origins, size := map[string]*origin{}, 0
	for request := range r.Requests.All() {
		key := originKey(request.URL)
		if origins[key] == nil && len(origins) == mostOrigins {
			return errTooManyOrigins
		} else if origins[key] == nil {
			origins[key] = &origin{index: len(r.origins), url: request.URL, transport: &r.Transport}
			r.origins = append(r.origins, origins[key])
		}
		size += min(request.Size(), wire.MaxJoined)
	}
	const parallelLookups = 16
	group, looking := errgroup.WithContext(ctx)
	group.SetLimit(parallelLookups)
	for _, o := range r.origins {
		group.Go(func() error { return r.reach(looking, o) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	isFed := r.Lazy != nil || r.Varying != nil || size > mostPreparedBytes || r.Requests.Len() > mostPrepared
	for n := range min(r.Requests.Len(), mostPrepared) {
		request := r.Request(int64(n))
		if isFed && !request.IsGRPC() { // a call is encoded anyway, so that a bad one is refused before the run
			continue
		}
		t, err := r.prepare(ctx, request, origins[originKey(request.URL)])
		if err != nil {
			return err
		}
		r.targets = append(r.targets, t)
	}
	if isFed {
		r.targets, r.feed = nil, newFeed(r, origins)
		r.schedule.targetFor = r.feed.next
	} else {
		showTargets(r.targets)
		r.rows.names = groupTargets(r.targets)
		r.schedule.targetFor = func(seq int64) (*target, bool) { return &r.targets[seq%int64(len(r.targets))], true }
	}
	return nil
}

const mostOrigins = 100_000

var errTooManyOrigins = fmt.Errorf("the targets name more than %s servers, which is the limit", result.Grouped(mostOrigins))

func (r *run) prepare(ctx context.Context, request traffic.Request, o *origin) (target, error) {
	if request.IsGRPC() {
		return prepareCall(ctx, request, o)
	}
	viaProxy := r.Proxy != nil && !o.isSecure()
	request.Header = request.Header.WithDefaults(r.defaultHeader(request, viaProxy))
	t := target{Request: request, origin: o}
	if !r.needsNetHTTP() {
		t.message = wire.Encode(request, viaProxy)
	}
	return t, nil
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

const otherTargets = "all others"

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
	names[maxGroups] = otherTargets
	return names
}
