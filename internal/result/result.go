// Package result is the data model that every output format reads. Each command
// returns a Report: a Diagnosis, Fix, Verification, Comparison, Load, Watch or Mirror.
//
// The JSON names are a contract: add fields, but never rename or remove one.
// Paths are relative to the module root, shares are fractions of 1, and
// durations are nanoseconds.
package result

import "encoding/json"

// Schema is the version of the JSON format.
const Schema = 1

// A List is a slice that is [] in JSON when it is empty, never null.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return json.Marshal([]T(l))
}

// A Header starts every result.
type Header struct {
	Schema    int          `json:"schema"`
	Command   string       `json:"command"`
	Root      string       `json:"root,omitempty"` // the directory that paths start from
	GoVersion string       `json:"go_version,omitempty"`
	RawData   string       `json:"raw_data,omitempty"` // the run folder
	Warnings  List[string] `json:"warnings"`
}

// A Position is a line of a file.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// A Report is the result of any command.
type Report interface{ Head() Header }

// Head makes every type that embeds a Header a Report.
func (h Header) Head() Header { return h }

// JSON returns a report as --json prints it.
func JSON(r Report) ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return append(text, '\n'), err
}
