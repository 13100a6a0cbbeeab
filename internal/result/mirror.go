package result

import "time"

// A Mirror is the result of "hotline mirror".
type Mirror struct {
	Header
	Verdict MirrorVerdict `json:"verdict"`
	Reason  string        `json:"reason"`
	Base    string        `json:"base,omitempty"` // the commit, if hotline built the two

	// Requests is the sum of the six counts that follow it.
	Requests   int64 `json:"requests"`
	Compared   int64 `json:"compared"`
	Dropped    int64 `json:"dropped"`    // for want of room in the new build's queue
	HeldBack   int64 `json:"held_back"`  // as they may write
	NotCopied  int64 `json:"not_copied"` // upgrades, and requests that were too large or were cut off
	TooLarge   int64 `json:"too_large"`  // sent to both, with a reply over the limit
	Unanswered int64 `json:"unanswered"` // by either build

	Refused  int64 `json:"refused"` // of those compared, by both
	Damaged  int64 `json:"damaged"` // in the file that was replayed
	Recorded int64 `json:"recorded"`
	// Partial says why only a part of the file was used, if so, and what to do about it.
	Partial string `json:"partial,omitempty"`

	Differences List[Difference] `json:"differences"`
	// Unlisted counts the further differences that there was no room to keep.
	Unlisted int             `json:"unlisted_differences"`
	Noise    List[Masked]    `json:"noise"`
	Old      MirrorSide      `json:"old"`
	New      MirrorSide      `json:"new"`
	Moved    List[MovedLine] `json:"moved"`
}

// A MirrorVerdict answers "do they answer alike?".
type MirrorVerdict string

const (
	MirrorSame       MirrorVerdict = "same"
	MirrorDiffers    MirrorVerdict = "differs"
	MirrorCannotTell MirrorVerdict = "cannot-tell"
	MirrorRecorded   MirrorVerdict = "recorded" // there was no new build
)

// A Masked is a field that was not compared.
type Masked struct {
	Field   string       `json:"field"`
	Routes  List[string] `json:"routes"`
	Ignored bool         `json:"ignored"` // at the user's word, and not as it varies by itself
}

// A MirrorSide is the cost of one build. Zero means not known.
type MirrorSide struct {
	Name      string           `json:"name"`
	Requests  int64            `json:"requests"` // all that it was sent
	Failed    int64            `json:"failed"`   // with no answer
	Latencies Latencies        `json:"latencies"`
	Slower    List[SlowCount]  `json:"slower_than"`
	Timeline  List[Moment]     `json:"timeline"`
	Curve     List[Percentile] `json:"percentiles"`
	Samples   List[Vitals]     `json:"samples"` // with CPU, RSS and requests only

	// Source says where the rest is from.
	Source           string        `json:"source"`
	CPUPerRequest    time.Duration `json:"cpu_per_request"`
	BytesPerRequest  float64       `json:"bytes_per_request"`
	AllocsPerRequest float64       `json:"allocs_per_request"`
	RSS              int64         `json:"rss"`
	GC               *GCSummary    `json:"gc,omitempty"`
}

// A SlowCount counts the requests that took longer than a time.
type SlowCount struct {
	Than  time.Duration `json:"than"`
	Count int64         `json:"count"`
}
