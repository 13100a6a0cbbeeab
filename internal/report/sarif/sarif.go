// Package sarif writes the findings of a result as SARIF 2.1.0, for code scanning.
package sarif

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// These are the parts of SARIF 2.1.0 that findings need.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string                 `json:"name"`
				Rules result.List[sarifRule] `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Bases   map[string]sarifArtifact `json:"originalUriBaseIds,omitempty"`
		Results result.List[sarifResult] `json:"results"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifResult struct {
		RuleID     string          `json:"ruleId"`
		RuleIndex  int             `json:"ruleIndex"`
		Level      string          `json:"level"`
		Message    sarifText       `json:"message"`
		Locations  []sarifLocation `json:"locations"`
		Related    []sarifLocation `json:"relatedLocations,omitempty"`
		Fixes      []sarifFix      `json:"fixes,omitempty"`
		Properties result.Share    `json:"properties"`
	}
	sarifLocation struct {
		ID       int `json:"id,omitempty"`
		Physical struct {
			Artifact sarifArtifact `json:"artifactLocation"`
			Region   *sarifRegion  `json:"region,omitempty"`
		} `json:"physicalLocation"`
		Message *sarifText `json:"message,omitempty"`
	}
	sarifArtifact struct {
		URI  string `json:"uri"`
		Base string `json:"uriBaseId,omitempty"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn,omitempty"`
		EndLine     int `json:"endLine,omitempty"`
		EndColumn   int `json:"endColumn,omitempty"`
	}
	sarifFix struct {
		Description sarifText     `json:"description"`
		Changes     []sarifChange `json:"artifactChanges"`
	}
	sarifChange struct {
		Artifact     sarifArtifact      `json:"artifactLocation"`
		Replacements []sarifReplacement `json:"replacements"`
	}
	sarifReplacement struct {
		Deleted  sarifRegion `json:"deletedRegion"`
		Inserted sarifText   `json:"insertedContent"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

const sarifBase = "SRCROOT"

// A sarifWriter names files from the top of the git work tree, as code scanning wants them.
type sarifWriter struct{ root, top string }

// Log returns the findings of diagnose, fix or watch. After fix,
// only a change that was kept has a fix: the whole patch, as that is what was checked.
func Log(r result.Report) ([]byte, error) {
	w := sarifWriter{r.Head().Root, r.Head().Root}
	var run sarifRun
	run.Tool.Driver.Name = "hotline"
	if w.root != "" {
		if top, ok := edit.WorkTree(w.root); ok {
			w.top = top
		}
		run.Bases = map[string]sarifArtifact{sarifBase: {URI: fileURI(w.top) + "/"}}
	}
	for _, f := range findingsOf(r) {
		out := w.result(f)
		description, diff := "The rewrite that hotline fix would try. It has been neither checked nor measured.", f.Diff
		if fix, ok := r.(*result.Fix); ok {
			description, diff = "The whole patch. "+report.FixAnswer(fix).Title+".", ""
			if c := fix.ChangeFor(f); c != nil && c.Kept {
				diff = fix.Patch
			}
		}
		if changes, err := w.changes(diff); err != nil {
			return nil, err
		} else if len(changes) > 0 {
			out.Fixes = []sarifFix{{sarifText{sarifEscapes.Replace(description)}, changes}}
		}
		listed := &run.Tool.Driver.Rules
		if out.RuleIndex = slices.IndexFunc(*listed, func(rule sarifRule) bool { return rule.ID == f.Cause }); out.RuleIndex < 0 {
			rule := rules.Lookup(f.Cause)
			out.RuleIndex = len(*listed)
			*listed = append(*listed, sarifRule{rule.Cause, sarifText{rule.Title}, sarifText{rule.Why}, sarifText{rule.Why + "\n\n" + strings.Join(rule.Traps, "\n")}})
		}
		run.Results = append(run.Results, out)
	}
	text, err := json.MarshalIndent(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}, "", "  ")
	return append(text, '\n'), err
}

func findingsOf(r result.Report) []result.Finding {
	switch r := r.(type) {
	case *result.Diagnosis:
		return r.Findings
	case *result.Fix:
		return r.Findings
	case *result.Watch:
		return r.Findings
	}
	return nil
}

// In a message, square brackets would make a link, and braces a placeholder.
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func (w sarifWriter) result(f result.Finding) sarifResult {
	out := sarifResult{RuleID: f.Cause, Level: "note", Locations: []sarifLocation{w.location(f.Position)}, Properties: f.Share}
	text := f.Summary + " " + f.Remedy
	if f.Cause == rules.DataRace.Cause {
		out.Level = "error"
	} else {
		text += fmt.Sprintf(" Cost: %s.", report.Cost(f, true))
		if max(f.Share.CPU, f.Share.Bytes, f.Share.Live, f.Share.Wait) >= 0.1 {
			out.Level = "warning"
		}
	}
	out.Message.Text = sarifEscapes.Replace(text)
	for i, related := range f.Related {
		location := w.location(related.Position)
		location.ID, location.Message = i+1, &sarifText{string(related.Role)}
		out.Related = append(out.Related, location)
	}
	return out
}

func (w sarifWriter) location(at result.Position) (l sarifLocation) {
	if l.Physical.Artifact = w.artifact(at.File); at.Line > 0 {
		l.Physical.Region = &sarifRegion{StartLine: at.Line}
	}
	return l
}

func (w sarifWriter) artifact(file string) sarifArtifact {
	switch {
	case filepath.IsAbs(file):
		return sarifArtifact{URI: fileURI(file)}
	case w.root == "":
		return sarifArtifact{URI: (&url.URL{Path: file}).String()}
	}
	return sarifArtifact{(&url.URL{Path: edit.Relative(w.top, filepath.Join(w.root, file))}).String(), sarifBase}
}

func fileURI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.Trim(filepath.ToSlash(path), "/")}).String()
}

// changes turns each run of changed lines in a diff into a replacement.
func (w sarifWriter) changes(diff string) (changes []sarifChange, err error) {
	files, _, err := gitdiff.Parse(strings.NewReader(diff))
	for _, file := range files {
		change := sarifChange{Artifact: w.artifact(cmp.Or(file.OldName, file.NewName))}
		for _, fragment := range file.TextFragments {
			number, isOpen := max(1, int(fragment.OldPosition)), false
			for _, line := range fragment.Lines {
				if line.Op == gitdiff.OpContext {
					number, isOpen = number+1, false
					continue
				}
				if !isOpen {
					change.Replacements, isOpen = append(change.Replacements, sarifReplacement{Deleted: sarifRegion{number, 1, number, 1}}), true
				}
				switch last := &change.Replacements[len(change.Replacements)-1]; {
				case line.Op == gitdiff.OpAdd:
					last.Inserted.Text += line.Line
				case line.NoEOL():
					last.Deleted.EndLine, last.Deleted.EndColumn = number, 0 // which is the end of the line
				default:
					number++
					last.Deleted.EndLine = number
				}
			}
		}
		changes = append(changes, change)
	}
	return changes, err
}
