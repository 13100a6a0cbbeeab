package guard

import (
	"io"
	"os"
	"regexp"
)

// A Kind is a form of output.
type Kind int

// The kinds.
const (
	Page Kind = iota
	Comment
	SARIF
	Patch
	Results
	Percentiles
	Recording
)

// openings tell how each kind begins. A recording has none, as it cannot be made again.
var openings = map[Kind]*regexp.Regexp{
	Page:        regexp.MustCompile(`(?s)^<!doctype html>.*<title>hotline `),
	Comment:     regexp.MustCompile(`^<!-- hotline `),
	SARIF:       regexp.MustCompile(`(?s)^\{\s*"\$schema": "[^"]*sarif.*"name": "hotline"`),
	Patch:       regexp.MustCompile(`^(diff --git|--- )`),
	Results:     regexp.MustCompile(`(?s)^\{"attack":|^.{1,8}\x06Result`), // the latter is vegeta's own encoding
	Percentiles: regexp.MustCompile(`^Percentage served,`),
}

// wrote reports whether a file holds an earlier output of this kind, which the next is meant to replace.
func (k Kind) wrote(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 1024))
	return openings[k] != nil && openings[k].Match(start)
}
