package result

import "time"

// A Capacity is the highest rate, in requests a second, at which a server keeps up and meets the thresholds.
type Capacity struct {
	// Rate has been confirmed by a longer run, or is 0.
	Rate float64 `json:"rate"`
	// Low is the highest rate that was kept, and High the lowest above it that the server missed. Each is 0 if there was none.
	Low    float64    `json:"low"`
	High   float64    `json:"high"`
	Status GateStatus `json:"status"`
	// Limit says what ended the search.
	Limit  SearchLimit `json:"limit"`
	Reason string      `json:"reason"`
	Steps  List[Step]  `json:"steps"` // in the order of their running
}

// A SearchLimit is why a search went no higher.
type SearchLimit string

const (
	ByServer       SearchLimit = "server"
	ByGenerator    SearchLimit = "generator"
	ByRange        SearchLimit = "range"
	ByInterruption SearchLimit = "interrupted"
	ByNoRecovery   SearchLimit = "no-recovery"
	ByNoise        SearchLimit = "unsteady"
)

// A Step is one run of a search.
type Step struct {
	Rate       float64       `json:"rate"`
	Duration   time.Duration `json:"duration"`
	Throughput float64       `json:"throughput"`
	Success    float64       `json:"success"`
	Latencies  Latencies     `json:"latencies"`
	Status     GateStatus    `json:"status"`
	Reason     string        `json:"reason,omitempty"` // if it did not pass
}
