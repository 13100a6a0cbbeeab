package corpus

import (
	"errors"
	"regexp"
	"slices"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
)

var (
	recordingName = regexp.MustCompile(`(?i)\.(gor|pcap|pcapng)(\.gz)?$`)
	// firstTarget matches text that starts with METHOD URL, after any comments.
	firstTarget = regexp.MustCompile(`^(\s*#.*\n)*\s*[A-Z]+[ \t]+https?://\S+[ \t]*(\n|$)`)
)

// addRequests adds the requests of a file, if it has any, and reports whether it also counts as a plain file.
//
// Many a plain file starts as a file of requests does: "1 2 3" as a recording, and JSON as targets. So a file that
// cannot be read as requests is an error only if the user named it, and it can hardly be meant as anything else.
func (r *reader) addRequests(path string, content []byte, isNamed bool) (isPlain bool, err error) {
	requests, err := readRequests(path)
	if err != nil && isNamed && (recordingName.MatchString(path) || firstTarget.Match(opening(content))) {
		return false, err
	} else if err != nil {
		return true, nil
	}
	// A bare URL may as well be an input for a parser of URLs.
	isPlain = !slices.ContainsFunc(requests, func(request traffic.Request) bool { return request.Method != "" })
	for i := range requests {
		requests[i] = traffic.Defaults{}.Apply(requests[i])
		if err := r.add(Input{Name: path, Request: &requests[i]}, requests[i].Size()); err != nil {
			return false, err
		}
	}
	return isPlain, nil
}

// readRequests returns a file's whole requests, in the order in which they were made.
// A recording may have any size, so it stops once there are too many for any corpus.
func readRequests(path string) (requests []traffic.Request, err error) {
	f, err := files.Open(path, files.FormatAny)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size := 0
	for request := range f.Requests() {
		requests = append(requests, request)
		size += request.Size()
		if checkLimits(path, len(requests), size) != nil {
			break
		}
	}
	switch {
	case len(requests) == 0:
		return nil, f.Empty()
	case f.IsMuchLost:
		return nil, errors.New(f.LossNote())
	}
	// A capture gives a request only when it has ended.
	slices.SortStableFunc(requests, func(a, b traffic.Request) int { return a.At.Compare(b.At) })
	return requests, nil
}
