package measure

import (
	"cmp"
	"regexp"
	"strings"
)

// An ending follows the lines with which the testing package and the go command
// begin and end each run in a file, to tell whether all of them finished.
type ending struct {
	failure string // the first line that says that a run failed
	crash   string // the first line of a crash, or of what is only a log if the run goes on to pass

	hasHeader, hasEnd bool // any run has
	isOpen            bool // the last run has begun, and not ended
	wasCut            bool // a run is known not to have ended
}

var (
	// Each may follow the prefix of a CI log.
	failLine   = regexp.MustCompile(`--- FAIL.*|(?:^|\s)FAIL\s+\S+\s+(?:\[.*\]|[\d.]+s)$`)
	crashLine  = regexp.MustCompile(`(?:^|\s)(?:panic: |fatal error: |signal: |SIG[A-Z]+: |exit status \d+$|Killed$|FAIL$|\*\*\* Test killed).*`)
	passLine   = regexp.MustCompile(`(?:^|\s)(?:PASS$|ok\s+\S+\s+(?:[\d.]+s|\(cached\)))`)
	headerLine = regexp.MustCompile(`(?:^|\s)goos: \S+$`)
)

func (e *ending) read(line string) {
	switch {
	case isLog(line):
	case failLine.MatchString(line):
		e.failure = cmp.Or(e.failure, e.crash, words(failLine.FindString(line)))
		e.crash, e.isOpen, e.hasEnd = "", false, true
	case passLine.MatchString(line):
		e.crash, e.isOpen, e.hasEnd = "", false, true
	case headerLine.MatchString(line):
		e.interrupt()
		e.hasHeader, e.isOpen = true, true
	case e.crash == "":
		e.crash = words(crashLine.FindString(line))
	}
}

// interrupt is called where no run should be under way: at the start of the next, and at the end of the output.
func (e *ending) interrupt() {
	e.failure, e.crash = cmp.Or(e.failure, e.crash), ""
	e.wasCut, e.isOpen = e.wasCut || e.isOpen, false
}

// join adds the ending of another package's output, which has been read to its end.
func (e *ending) join(other ending) {
	e.failure = cmp.Or(e.failure, other.failure)
	e.hasHeader, e.hasEnd, e.wasCut = e.hasHeader || other.hasHeader, e.hasEnd || other.hasEnd, e.wasCut || other.wasCut
}

var logLine = regexp.MustCompile(`\.go:\d+: `)

// isLog reports whether a line is of b.Log.
func isLog(line string) bool { return strings.Contains(line, ".go:") && logLine.MatchString(line) }

// words returns the start of a line, with single spaces.
func words(line string) string {
	const most = 16
	fields := strings.Fields(line)
	return strings.Join(fields[:min(len(fields), most)], " ")
}
