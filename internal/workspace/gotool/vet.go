package gotool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Complaint is one finding of go vet.
type Complaint struct {
	Analyzer string
	Position string `json:"posn"`
	Message  string `json:"message"`
}

// Vet runs go vet. If vet itself cannot run, the error is an *Error.
func (t *Tool) Vet(ctx context.Context, snapshot edit.Snapshot, importPaths ...string) ([]Complaint, error) {
	cmd, err := t.command("vet", Build{Snapshot: snapshot}, append([]string{"-json"}, importPaths...)...)
	if err != nil {
		return nil, err
	}
	out, err := t.output(ctx, cmd)
	if err != nil {
		return nil, err
	}
	var complaints []Complaint
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var byPackage map[string]map[string][]Complaint
		if err := decoder.Decode(&byPackage); err != nil {
			return nil, &Error{fmt.Sprintf("reading go vet: %v", err)}
		}
		for _, byAnalyzer := range byPackage {
			for analyzer, found := range byAnalyzer {
				for _, c := range found {
					complaints = append(complaints, Complaint{analyzer, t.unmask(c.Position), t.unmask(c.Message)})
				}
			}
		}
	}
	slices.SortFunc(complaints, func(a, b Complaint) int { return strings.Compare(a.Position+a.Message, b.Position+b.Message) })
	return slices.Compact(complaints), nil
}
