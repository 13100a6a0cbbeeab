// Package mirror sends the same traffic to two builds of a service, and compares
// their answers and their cost.
package mirror

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
	"github.com/hotline/hotline/internal/workspace"
)

// Options describe a run. The traffic comes from clients at Listen, or from the file Replay.
type Options struct {
	command.Output
	Listen string
	Replay string
	Format files.Format

	Old, New           *url.URL // New is nil if traffic is only recorded
	OldPprof, NewPprof *url.URL // if that is not on the build's own port
	NoProfiles         bool
	TLS                *tls.Config
	Header             traffic.Header // replaces fields in replayed requests, and in copies

	Record          string
	KeepCredentials bool
	Writes          bool
	Duration        time.Duration // 0 for no limit

	// Speed scales a recording's pace; 0 is flat out. InOrder sends one request at a time.
	Speed   float64
	InOrder bool

	Concurrency int
	Timeout     time.Duration // of a request that hotline makes
	MaxBody     int64
	Ignore      []string
	Slow        []time.Duration

	// grace is how long what is under way may take, once a run has been stopped. The default is 2s.
	grace time.Duration
}

// Run mirrors until the traffic or the time ends, or ctx does. If it fails after it has begun, it also returns a result.
func Run(ctx context.Context, ws *workspace.Workspace, o Options) (*result.Mirror, error) {
	job := command.Begin(ws, "mirror", o.Output)
	if err := job.StartRunFolder(); err != nil {
		return nil, err
	}
	m, err := runOnURLs(ctx, o)
	if m == nil {
		return nil, err
	}
	m.RawData = job.Header.RawData
	return m, errors.Join(err, job.Raw.SaveResult(m))
}

// runOnURLs is Run without the run folder.
func runOnURLs(ctx context.Context, o Options) (*result.Mirror, error) {
	o.grace = cmp.Or(o.grace, 2*time.Second)
	m := &mirror{Options: o, Judge: newJudge(o), old: newBuild(o.Old, o)}
	defer m.old.Close()
	if o.New != nil {
		m.new = newBuild(o.New, o)
		defer m.new.Close()
	}
	run := m.proxy
	if o.Replay != "" {
		run = m.replay
	}
	began, err := run(ctx)
	if !began {
		return nil, err
	}
	r := m.Result()
	r.Old = m.old.Side()
	if m.new == nil {
		r.Verdict, r.Reason = result.MirrorRecorded, fmt.Sprintf("%s are in %s", result.Count(int(r.Recorded), "request"), o.Record)
		return r, err
	}
	r.New, r.Moved = m.new.Side(), movedLines(m.old, m.new)
	r.Warnings = append(r.Warnings, slices.Compact(slices.Concat(m.old.notes, m.new.notes))...)
	if 10*(r.HeldBack+r.Dropped+r.NotCopied) > r.Requests && o.Listen != "" && r.Compared > 0 && r.Old.Source != "" {
		r.Warnings = append(r.Warnings, "The old build also served what was not copied, so the two costs a request are not of the same mix.")
	}
	return r, err
}

type mirror struct {
	Options
	*Judge
	old, new *Build
}

// Limit returns a context that ends when the run's time is up.
func (o Options) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.Duration > 0 {
		return context.WithTimeout(ctx, o.Duration)
	}
	return context.WithCancel(ctx)
}

// outlasting returns a context that ends a little after ctx.
func (m *mirror) outlasting(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(m.grace, cancel) })
	return later, func() { stop(); cancel() }
}

// weighBoth starts to follow the cost of both builds. ready is closed once it does.
func (m *mirror) weighBoth(ctx context.Context) (ready <-chan struct{}, stop func()) {
	weighing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var begun, ended sync.WaitGroup
	if m.new != nil {
		for b, pprof := range map[*Build]*url.URL{m.old: m.OldPprof, m.new: m.NewPprof} {
			begun.Add(1)
			ended.Go(func() { b.weigh(weighing, pprof, begun.Done) })
		}
	}
	isReady := make(chan struct{})
	go func() { begun.Wait(); close(isReady) }()
	return isReady, func() { cancel(); ended.Wait() }
}

// showProgress updates the meter until ctx ends.
func (m *mirror) showProgress(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-tick:
			m.Progress.Update(0, 0, m.Status())
		case <-ctx.Done():
			return
		}
	}
}

// compare sends a request, which old has answered, to the new build.
func (m *mirror) compare(ctx context.Context, request traffic.Request, old Answer) {
	copied := m.new.Ask(ctx, request.With(m.Header))
	if copied.Failure != "" && ctx.Err() != nil {
		if copied.Took < max(m.grace, 10*old.Took) {
			m.Count(func(r *result.Mirror) { r.Dropped++ })
			return
		}
		copied.Failure = "it hung until the run ended"
		m.new.book(copied.Took, true)
	}
	m.Judge.Compare(request, old, copied, func(int) (Answer, bool) {
		if request.MayWrite() || ctx.Err() != nil || !m.mayAsk() {
			return Answer{}, false
		}
		if m.InOrder { // so that what they count stays in step
			defer m.new.AskAgain(ctx, request.With(m.Header))
		}
		return m.old.AskAgain(ctx, request), true
	})
}

// MayBeOne reports whether two URLs may lead to the same place, however they are spelt. Two names of one
// address do: a request keeps its Host header, so a server cannot tell by which it came.
func MayBeOne(ctx context.Context, a, b *url.URL) bool {
	port := portOf(a)
	if port != portOf(b) || path.Clean("/"+a.Path) != path.Clean("/"+b.Path) {
		return false
	}
	if strings.EqualFold(strings.TrimSuffix(a.Hostname(), "."), strings.TrimSuffix(b.Hostname(), ".")) {
		return true
	}
	others := addressesOf(ctx, b)
	for _, one := range addressesOf(ctx, a) {
		for _, other := range others {
			if one == other || isLocal(one) && isLocal(other) && !areTwoProcesses(ctx, one, other, port) {
				return true
			}
		}
	}
	return false
}

func portOf(u *url.URL) uint16 {
	_, text, _ := net.SplitHostPort(traffic.Address(u))
	port, _ := strconv.ParseUint(text, 10, 16) // which traffic.ParseURL has checked
	return uint16(port)
}

// addressesOf returns none for a host that is not found, which gets no request either.
func addressesOf(ctx context.Context, u *url.URL) []netip.Addr {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	for i := range addresses {
		addresses[i] = addresses[i].Unmap().WithZone("")
	}
	return addresses
}

func isLocal(ip netip.Addr) bool {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}

// areTwoProcesses needs proof, as one process may listen at all addresses of this machine.
func areTwoProcesses(ctx context.Context, a, b netip.Addr, port uint16) bool {
	if a.IsUnspecified() || b.IsUnspecified() {
		return false
	}
	one, other := proc.ListenerAt(ctx, netip.AddrPortFrom(a, port)), proc.ListenerAt(ctx, netip.AddrPortFrom(b, port))
	return one > 0 && other > 0 && one != other
}
