//go:build go1.22

// Package probe is compiled into the user's code to record which places in it
// run (Hit) or how often they do (Count and Save). Both append to a log, in
// lines that hold the number of a place and a count.
package probe

import (
	"os"
	"strconv"
	"sync/atomic"
)

// Variable names the log.
const Variable = "HOTLINE_PROBES"

// CountedVariable holds a number. Count ignores the places from that one on, which then cost next to nothing.
// Unless it is Most, counts are rough: several goroutines may lose some, but counting is several times as fast.
const CountedVariable = "HOTLINE_COUNTED"

// Most is how many places Count can tell apart.
const Most = 1 << 16

var (
	counts     [Most]atomic.Int64
	rough      [Most]int64
	logPath    = os.Getenv(Variable) // read before a test can clear the environment
	counted, _ = strconv.Atoi(os.Getenv(CountedVariable))
)

// Hit logs a place the first time that it runs, so that no way of exiting loses it.
//
// Tests often start a subprocess with an environment of their own. That finds the
// log's path in the file named link, in a directory above its executable.
func Hit(link string, place int) {
	if place < Most && (counts[place].Load() > 0 || counts[place].Add(1) > 1) {
		return
	}
	path := logPath
	if path == "" {
		executable, _ := os.Executable()
		path = readAbove(executable, link)
	}
	_ = appendTo(path, appendLine(nil, place, 1)) // a lost line only understates what ran
}

// If returns a condition, and is Hit if that has the wanted outcome.
func If(link string, place int, wanted, condition bool) bool {
	if condition == wanted {
		Hit(link, place)
	}
	return condition
}

// Count notes that a place has run once more.
func Count(place int) {
	if counted == Most {
		counts[place].Add(1)
	} else if place < counted {
		rough[place]++
	}
}

// CountOutcome returns a condition. It counts place if that holds, and otherwise the next.
func CountOutcome(place int, condition bool) bool {
	if !condition {
		place++
	}
	Count(place)
	return condition
}

// Save logs the count of each place that has run.
func Save() error {
	var lines []byte
	for place := range counts {
		if n := counts[place].Load() + rough[place]; n > 0 {
			lines = appendLine(lines, place, n)
		}
	}
	return appendTo(logPath, lines)
}

func appendLine(lines []byte, place int, count int64) []byte {
	return append(lines, strconv.Itoa(place)+" "+strconv.FormatInt(count, 10)+"\n"...)
}

func appendTo(path string, lines []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(lines)
	return err
}

// readAbove returns the content of the nearest file called name in the directories
// above path. It does without path/filepath, so that package strings can have probes.
func readAbove(path, name string) string {
	for i := len(path) - 1; i >= 0; i-- {
		if !os.IsPathSeparator(path[i]) {
			continue
		}
		if content, err := os.ReadFile(path[:i+1] + name); err == nil {
			return string(content)
		}
	}
	return ""
}
