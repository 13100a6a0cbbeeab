// Package result is the data model that every output format reads. Each command
// returns a Report: a Diagnosis, Fix, Verification, Comparison, Recording, Load, Watch or Mirror.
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

// A Completion says whether the budget or an interrupt has cut a command short.
type Completion struct {
	Incomplete bool         `json:"incomplete"`
	Unfinished List[string] `json:"unfinished"` // what was left undone, in words
}

// WasCutShort is false for a comparison that is incomplete for other reasons.
func (c Completion) WasCutShort() bool { return len(c.Unfinished) > 0 }

// Leave notes something that was left undone.
func (c *Completion) Leave(what ...string) {
	c.Unfinished = append(c.Unfinished, what...)
	c.Incomplete = c.Incomplete || len(what) > 0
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
