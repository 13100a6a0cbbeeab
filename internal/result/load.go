package result

import (
	"time"
)

// A Load is the result of a load run. Its first fields are those of vegeta's JSON report.
type Load struct {
	Header
	Latencies   Latencies        `json:"latencies"`
	BytesIn     ByteCount        `json:"bytes_in"` // of bodies
	BytesOut    ByteCount        `json:"bytes_out"`
	Earliest    time.Time        `json:"earliest"`
	Latest      time.Time        `json:"latest"`
	End         time.Time        `json:"end"`
	Duration    time.Duration    `json:"duration"` // from the first start to the last
	Wait        time.Duration    `json:"wait"`     // from there to the last finish
	Requests    int64            `json:"requests"`
	Rate        float64          `json:"rate"`
	Throughput  float64          `json:"throughput"`
	Success     float64          `json:"success"`
	StatusCodes map[string]int64 `json:"status_codes"`
	Errors      List[string]     `json:"errors"`

	Failures  map[Failure]int64 `json:"failures"`
	Succeeded int64             `json:"succeeded"`
	Plan      LoadPlan          `json:"plan"`
	// At a fixed rate, Latencies count from when a request was due, and Service from when it went.
	Service     *Latencies `json:"service_times,omitempty"`
	Late        int64      `json:"late"`
	Unsent      int64      `json:"unsent"`
	Interrupted bool       `json:"interrupted"`
	Abandoned   int64      `json:"abandoned"` // in flight at the interruption
	// Stalled is how long before the interruption the replies stopped, if they did.
	Stalled     time.Duration `json:"stalled"`
	Connections int64         `json:"connections_opened"`

	Histogram  List[Bucket]     `json:"histogram"`
	Timeline   List[Moment]     `json:"timeline"` // by when the requests ended
	ByDue      List[Moment]     `json:"timeline_by_due"`
	Curve      List[Percentile] `json:"percentiles"`
	ByStatus   List[LoadGroup]  `json:"by_status"`
	ByTarget   List[LoadGroup]  `json:"by_target"`
	Generator  Generator        `json:"generator"`
	Thresholds List[Threshold]  `json:"thresholds"`

	Shards *Shards `json:"shards,omitempty"` // if it was merged from pods
	// Capacity is the answer of a search for the highest rate. The other fields are then of the run that best shows it.
	Capacity *Capacity `json:"capacity,omitempty"`

	// IsOwnDelay means that it is mostly the generator's doing that requests went late. Shortfall says how the requests fell short of those asked for.
	IsOwnDelay bool   `json:"-"`
	Shortfall  string `json:"-"`

	Percentiles [101]time.Duration `json:"-"`
	AB          *ABFigures         `json:"-"`
	Timings     []Timing           `json:"-"`
}

// A Timing is how long the parts of one request took.
type Timing struct {
	Start                   int64 // in Unix nanoseconds
	Connect, Waiting, Total time.Duration
}

// Shards says which of the pods of a load have reported.
type Shards struct {
	Of      int       `json:"of"`
	Missing List[int] `json:"missing"`
}

// LateAfter is how long after it was due a request may go and not be late.
const LateAfter = 5 * time.Millisecond

// A LoadPlan is what was asked for. Zero means no bound.
type LoadPlan struct {
	Connections int           `json:"connections"`
	Requests    int64         `json:"requests"`
	Duration    time.Duration `json:"duration"`
	RateFrom    float64       `json:"rate_from"`
	RateTo      float64       `json:"rate_to"`
	Timeout     time.Duration `json:"timeout"`
	KeepAlive   bool          `json:"keep_alive"`
}

// Latencies summarise how long requests took.
type Latencies struct {
	Total time.Duration `json:"total"`
	Mean  time.Duration `json:"mean"`
	P50   time.Duration `json:"50th"`
	P90   time.Duration `json:"90th"`
	P95   time.Duration `json:"95th"`
	P99   time.Duration `json:"99th"`
	P999  time.Duration `json:"99.9th"`
	Max   time.Duration `json:"max"`
	Min   time.Duration `json:"min"`
}

// A ByteCount is the size of all bodies, and of the mean one.
type ByteCount struct {
	Total int64   `json:"total"`
	Mean  float64 `json:"mean"`
}

// A Bucket counts the latencies from Low up to, but not including, High.
type Bucket struct {
	Low   time.Duration `json:"low"`
	High  time.Duration `json:"high"`
	Count int64         `json:"count"`
}

// A Moment is the requests that ended, or were due, in a stretch of a run. Its percentiles are good to 7%.
type Moment struct {
	At       time.Duration `json:"at"`
	Length   time.Duration `json:"length"`
	Requests int64         `json:"requests"`
	Failed   int64         `json:"failed"`
	P50      time.Duration `json:"50th"`
	P99      time.Duration `json:"99th"`
	Max      time.Duration `json:"max"`
	// Failures is only in ByDue. It divides Failed by status, by Failure, and by the kinds below.
	Failures map[string]int64 `json:"failures,omitempty"`
}

// The kinds of request that have no outcome.
const (
	KindUnsent    = "unsent"
	KindAbandoned = "abandoned"
)

// A Percentile is a point of the curve of latencies.
type Percentile struct {
	Percent float64       `json:"percent"`
	Latency time.Duration `json:"latency"`
}

// A LoadGroup is the requests of one status, kind of failure, or target.
type LoadGroup struct {
	Name      string    `json:"name"`
	Requests  int64     `json:"requests"`
	Succeeded int64     `json:"succeeded"`
	Latencies Latencies `json:"latencies"`
}

// A Failure is a way in which a request gets no whole reply.
type Failure string

const (
	Timeout     Failure = "timeout"
	Refused     Failure = "refused"
	Unreachable Failure = "unreachable"
	BadTLS      Failure = "tls"
	Reset       Failure = "reset"
	Closed      Failure = "closed"
	Truncated   Failure = "truncated"
	Malformed   Failure = "malformed"
	Oversized   Failure = "oversized"
	Redirects   Failure = "redirects"
	OtherFault  Failure = "other"
)

// Generator is how hotline itself fared.
type Generator struct {
	Engine  string      `json:"engine"`
	Threads int         `json:"threads"`
	Busy    float64     `json:"busy"` // the share of those threads' time
	Late    int64       `json:"late"` // the late requests that are its own fault
	Limits  List[Limit] `json:"limits"`
}

// A Limit is something that the generator ran short of.
type Limit string

const (
	LimitFiles      Limit = "file-descriptors"
	LimitPorts      Limit = "ports"
	LimitMemory     Limit = "memory"
	LimitCPU        Limit = "cpu"
	LimitScheduling Limit = "scheduling"
	LimitOutput     Limit = "output"
	LimitInput      Limit = "input"
)

// A Threshold is a bound on a percentile, in nanoseconds, or on the share of successes.
type Threshold struct {
	Name   string     `json:"name"` // such as p99, or success
	Limit  float64    `json:"limit"`
	Value  float64    `json:"value"`
	Status GateStatus `json:"status"`
}

// Status says whether the run passed: something succeeded, and every threshold held.
func (l *Load) Status() GateStatus {
	if l.Capacity != nil {
		return l.Capacity.Status
	}
	status := GatePassed
	if l.Shards != nil && len(l.Shards.Missing) > 0 {
		status = GateUnsure
	}
	for _, t := range l.Thresholds {
		if t.Status != GatePassed && status != GateFailed {
			status = t.Status
		}
	}
	if l.Succeeded == 0 {
		return GateFailed
	}
	return status
}

// ABFigures are what only ab's report shows.
type ABFigures struct {
	Server                              string
	DocumentLength                      int64 // of the first reply
	KeptAlive, Non2xx                   int64
	Received, Sent                      int64 // with headers
	Connect, Processing, Waiting, Total Phase
}

// A Phase is how long one part of a request took.
type Phase struct{ Min, Mean, Deviation, Median, Max time.Duration }
