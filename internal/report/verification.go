package report

import (
	"io"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// Verification writes the result of "hotline verify".
func Verification(w io.Writer, v *result.Verification, options Options) error {
	p := &page{Options: options}
	const shownFiles = 5
	files := strings.Join(v.Files[:min(len(v.Files), shownFiles)], ", ")
	if len(v.Files) > shownFiles {
		files += " and " + result.Count(len(v.Files)-shownFiles, "other file")
	}
	p.wrap("Changed: ", plain, files)
	p.gap()
	p.checks("", v.Checks)
	for _, c := range v.Checks {
		if c.Counterexample != nil {
			p.gap()
			p.line(p.paint(bold, "The counterexample as a test to paste:"))
			p.gap()
			p.block("", cyan, c.Counterexample.Test)
		}
	}
	p.ignoreHint("", v.Checks)
	p.gap()
	p.rows("", v.Rows)
	p.warnings(v.Header)
	p.gap()
	p.wrap("", verdictStyles[v.Verdict], string(v.Verdict)+": "+v.Reason)
	return p.flush(w)
}
