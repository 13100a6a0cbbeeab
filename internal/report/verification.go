package report

import (
	"io"
	"slices"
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
	if v.Verdict == result.Unverified && slices.ContainsFunc(Statements(v.Checks), func(s result.Statement) bool { return !s.Ran }) {
		p.next("To see which changed lines ran", "hotline view coverage")
	} else if v.Verdict == result.Unverified && len(v.Rows) > 0 {
		p.next("To measure for longer", "hotline verify --time 2m "+p.changeFlag(v)+" "+p.Rerun)
	} else if v.Verdict == result.Verified && p.Patch != "" && p.Patch != "-" {
		p.next("To apply it", "git apply "+Quote(p.Patch))
	} else if v.Verdict == result.NoGain || v.Verdict == result.Slower {
		p.next("To see where the time goes", "hotline diagnose "+p.Rerun)
	} else if len(Statements(v.Checks)) > 0 {
		p.next("To see which changed lines ran", "hotline view coverage")
	} else {
		p.next("Once it is mended", "hotline verify "+p.changeFlag(v)+" "+p.Rerun)
	}
	return p.flush(w)
}

// Statements returns the changed ones that the coverage check lists.
func Statements(checks []result.Check) (all []result.Statement) {
	for _, c := range checks {
		all = append(all, c.Statements...)
	}
	return all
}

func (p *page) changeFlag(v *result.Verification) string {
	if p.Patch != "" {
		return "--patch " + Quote(p.Patch)
	}
	return "--base " + v.Base[:min(len(v.Base), 12)]
}
