package result

// A Recording is the result of "hotline record".
type Recording struct {
	Header
	Workload string         `json:"workload"`
	Recorded List[Recorded] `json:"recorded"`
	// NotRecorded are the functions that were asked for, or are hotter than those that were recorded.
	NotRecorded List[NotRecorded] `json:"not_recorded"`
	// Written is the directory that the files' paths start from, or "" if they were only shown.
	Written string `json:"written,omitempty"`
}

// A Recorded is a function with a benchmark of its real calls.
type Recorded struct {
	Position
	Function string `json:"function"`
	Package  string `json:"package"`
	// Share is its part of the real run's CPU time, with its callees.
	Share float64 `json:"share"`
	// Calls were kept, of about CallsMade.
	Calls     int          `json:"calls"`
	CallsMade int64        `json:"calls_made"`
	Benchmark string       `json:"benchmark"`
	Files     List[string] `json:"files"` // the benchmark, its data, and the loader
	Source    string       `json:"source"`
	DataSize  int          `json:"data_size"`
	NsPerOp   float64      `json:"ns_per_op"`
	// Fidelity is the overlap of the benchmark's CPU profile with that of the real run below the function.
	Fidelity    float64                 `json:"fidelity"`
	Differences List[ProfileDifference] `json:"differences"`
	Notes       List[string]            `json:"notes"` // on what the benchmark lacks
	Replaced    List[Replaced]          `json:"replaced"`
	Remaining   List[string]            `json:"remaining"` // kinds of data
}

// LeastFidelity is that below which a benchmark is not to be trusted as it is.
const LeastFidelity = 0.85

// A ProfileDifference is a line or a function with its shares of two profiles.
type ProfileDifference struct {
	Where     string  `json:"where"`
	Real      float64 `json:"real"`
	Benchmark float64 `json:"benchmark"`
}

// Replaced counts the distinct secrets that stood under a name.
type Replaced struct {
	Name   string `json:"name"`
	Values int    `json:"values"`
}

// A NotRecorded is a function of which no benchmark could be made.
type NotRecorded struct {
	Position
	Function string  `json:"function"`
	Share    float64 `json:"share"`
	Reason   string  `json:"reason"`
}
