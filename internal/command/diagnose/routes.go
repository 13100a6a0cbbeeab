package diagnose

import (
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/routes"
	"github.com/hotline/hotline/internal/result"
)

// addRoutes lists what each route of a service costs. cpu may be nil.
func (d *diagnoser) addRoutes(cpu *profile.Profile, requests routes.Requests, code hotspot.Code) {
	const mostLines, leastPart = 3, 0.05
	if cpu == nil {
		return
	}
	for _, cost := range routes.Costs(cpu, requests, code) {
		route := result.Route{
			Route: cost.Route, Requests: cost.Requests, Share: result.CPUShare{CPU: cost.Share},
			CPUPerRequest: time.Duration(cost.Seconds * float64(time.Second) / float64(cost.Requests)),
		}
		for _, line := range cost.Lines[:min(len(cost.Lines), mostLines)] {
			if line.Share >= leastPart*cost.Share {
				route.Lines = append(route.Lines, result.RouteLine{Line: d.Line(line.At), Share: result.CPUShare{CPU: line.Share}})
			}
		}
		d.diagnosis.Routes = append(d.diagnosis.Routes, route)
	}
}
