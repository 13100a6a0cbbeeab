package load

import (
	"context"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// WasTurnedAway reports whether most replies of l were redirects to sign in, or to TLS. A run
// keeps no headers, so if most were redirects, it sends a few of o's requests once more to see.
func WasTurnedAway(ctx context.Context, o Options, l *result.Load) bool {
	const mostSamples, patience = 8, 2 * time.Second
	var redirects int64
	for _, status := range []string{"301", "302", "303", "307", "308"} {
		redirects += l.StatusCodes[status]
	}
	if 2*redirects <= l.Requests {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	o.Rate = Rate{} // a ramp would need its length
	g, err := Prepare(ctx, o)
	if err != nil {
		return false
	}
	defer g.Close()
	transport := g.standardTransport()
	defer transport.CloseIdleConnections()
	samples, turnedAway := min(o.Requests.Len(), mostSamples), 0
	for i := range samples {
		request := o.Request(int64(i * o.Requests.Len() / samples))
		if response, err := transport.RoundTrip(request.Standard(ctx)); err == nil {
			response.Body.Close()
			if traffic.TurnsAway(response.Header.Get("Location"), request) {
				turnedAway++
			}
		}
	}
	return 2*turnedAway >= samples
}
