// Package corpus reads real inputs for the differential check to start from: plain files, the entries of
// Go fuzz corpora, recorded calls and HTTP requests. Read is for the paths that the user names, and Near for a package's test data.
package corpus

import "github.com/hotline/hotline/internal/traffic"

// An Input is a plain file, an entry of a fuzz corpus or a request. Exactly one of Data, Args and Request is not nil.
type Input struct {
	Name    string           // the path of the file that it came from
	Data    []byte           // a plain file's bytes
	Args    []Arg            // one entry of a Go fuzz corpus, or one recorded call
	Request *traffic.Request // the requests of one file stay in order, and share a Name
}

// An Arg is one argument of a fuzz target.
type Arg struct {
	Text   string // a string or a []byte
	IsText bool
	// Bits holds a bool as 0 or 1, an integer in two's complement, or any float as the bits of a float64.
	Bits    uint64
	IsFloat bool
}
