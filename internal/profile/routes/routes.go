// Package routes divides a service's CPU profile among its routes.
package routes

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/rt/agent"
)

// label is the key under which a sample has its route. A service may have a label "route" of its own.
const label = "hotline-route"

// Requests has the number for each route.
type Requests map[string]int64

// Label writes its route on each sample of a CPU profile that has one. paths are what the agent has
// counted, and calls are those of gRPC methods, by their paths. patterns are from PatternsIn. It returns the requests of all routes.
func Label(cpu *profile.Profile, paths []live.Path, patterns []string, calls Requests) Requests {
	names, requests := nameAll(paths, patterns), Requests{}
	for i, p := range paths {
		if calls[p.Path] > 0 { // gRPC on net/http
			names[i] = p.Path
		} else if p.Requests > 0 {
			requests[names[i]] += p.Requests
		}
	}
	maps.Copy(requests, calls)
	for _, s := range cpu.Sample {
		methods := methodsOf(s, calls)
		route := strings.Join(methods, " or ")
		if len(methods) > 1 && requests[route] == 0 { // they cannot be told apart
			for _, method := range methods {
				requests[route] += calls[method]
				delete(requests, method)
			}
		}
		if index := s.Label[agent.PathLabel]; len(index) == 1 {
			if i, err := strconv.Atoi(index[0]); err == nil && i < len(names) {
				route = names[i]
			}
		}
		delete(s.Label, agent.PathLabel)
		if route != "" {
			labels := map[string][]string{label: {route}}
			maps.Copy(labels, s.Label)
			s.Label = labels
		}
	}
	return requests
}

// methodsOf returns the gRPC methods whose handler is on a sample's stack. That is one, unless several have the same name.
func methodsOf(s *profile.Sample, calls Requests) []string {
	if len(calls) == 0 {
		return nil
	}
	isInServer := false
	for _, function := range hotspot.FunctionsOf(s) {
		if strings.HasPrefix(function, "google.golang.org/grpc") {
			isInServer = isInServer || strings.Contains(function, ".(*Server).")
		} else if isInServer {
			if paths := handledBy(function, calls); paths != nil {
				return paths
			}
		}
	}
	return nil
}

// handledBy returns the methods that a function may be the handler of. protoc names a handler
// _Service_Method_Handler. In a service that is described by hand, it is a function of the method's name.
func handledBy(function string, calls Requests) []string {
	var matches []string
	for path := range calls {
		service, name, _ := strings.Cut(path[1:], "/")
		service = service[strings.LastIndexByte(service, '.')+1:]
		if strings.HasSuffix(function, "._"+service+"_"+name+"_Handler") || strings.HasSuffix(function, "."+name) {
			matches = append(matches, path)
		}
	}
	// The Go package of shop.v2.Cart is as a rule shop/v2, or shopv2.
	inPackage := slices.DeleteFunc(slices.Clone(matches), func(path string) bool {
		parts := strings.Split(path[1:], ".")
		return len(parts) < 2 || !strings.Contains(function, parts[len(parts)-2]+"._")
	})
	if len(inPackage) == 1 {
		return inPackage
	}
	slices.Sort(matches)
	return matches
}

// A Cost is a route's part of the CPU.
type Cost struct {
	Route    string
	Requests int64
	Share    float64
	Seconds  float64
	Lines    []Line // the user's, the costliest first
}

// A Line has a share of all the CPU, under one route.
type Line struct {
	At    hotspot.Frame
	Share float64
}

// Costs adds up a profile that Label has labelled. The costliest route comes first.
func Costs(cpu *profile.Profile, requests Requests, code hotspot.Code) (costs []Cost) {
	var total float64
	times, lines := map[string]float64{}, map[string]map[hotspot.Frame]float64{}
	for _, s := range cpu.Sample {
		time := float64(s.Value[len(s.Value)-1])
		if total += time; len(s.Label[label]) == 0 {
			continue
		}
		route := s.Label[label][0]
		times[route] += time
		if at, _, isOwn := hotspot.OwnFrame(s, code); isOwn {
			if lines[route] == nil {
				lines[route] = map[hotspot.Frame]float64{}
			}
			lines[route][at] += time
		}
	}
	total = max(total, 1)
	for route, count := range requests {
		c := Cost{Route: route, Requests: count, Share: times[route] / total, Seconds: times[route] / 1e9}
		for at, time := range lines[route] {
			c.Lines = append(c.Lines, Line{at, time / total})
		}
		slices.SortFunc(c.Lines, func(a, b Line) int {
			return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
		})
		costs = append(costs, c)
	}
	slices.SortFunc(costs, func(a, b Cost) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Route, b.Route)) })
	return costs
}
