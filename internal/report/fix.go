package report

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// Fix writes the result of "hotline fix". The patch was saved to savedAs, if
// that is not empty. The whole report is a patch that git apply accepts.
func Fix(w io.Writer, f *result.Fix, savedAs string, options Options) error {
	p := &page{Options: options}
	p.diagnosis(&f.Diagnosis)
	p.patch(f.GitPatch)
	var kept []result.Change
	for _, c := range f.Changes {
		if c.Kept {
			kept = append(kept, c)
		}
	}
	shared := len(kept) > 1 && !slices.ContainsFunc(kept, func(c result.Change) bool { return !slices.Equal(c.Checks, kept[0].Checks) })
	for _, c := range f.Changes {
		if p.gap(); c.Kept && shared {
			c.Checks = nil
		}
		p.change(c)
	}
	if shared {
		p.gap()
		p.line(p.paint(bold, "The checks, on all kept changes together:"))
		p.checks("  ", kept[0].Checks)
	}
	p.gap()
	switch {
	case len(kept) > 0:
		p.line(p.paint(bold, fmt.Sprintf("The patch (%s), against the original, on fresh runs:", result.Count(len(kept), "change"))))
		p.rows("  ", slices.DeleteFunc(slices.Clone(f.Rows), func(r result.Row) bool { return r.Unit == result.UnitCPU && r.Verdict != result.Worse }))
	case len(f.Changes) > 0:
		p.line("No change was kept, so there is no patch.")
	default:
		p.line("No finding has a rewrite, so there is no patch.")
	}
	p.warnings(f.Header)
	p.suggestion(f.Suggestion)
	switch {
	case len(kept) == 0:
	case f.Written:
		p.gap()
		p.line("The patch has been applied.")
	default:
		p.next("To apply it", applyCommand(f.GitPatchDir, cmp.Or(savedAs, filepath.Join(f.RawData, "fix.patch"))))
	}
	return p.flush(w)
}

func isHere(dir string) bool {
	here, _ := os.Getwd()
	real, err := filepath.EvalSymlinks(here)
	return err == nil && real == dir
}

func applyCommand(dir, patch string) string {
	if isHere(dir) {
		return "git apply " + Quote(patch)
	}
	patch, _ = filepath.Abs(patch)
	return "git -C " + Quote(dir) + " apply " + Quote(patch)
}

func (p *page) change(c result.Change) {
	outcome := "Dropped"
	if c.Kept {
		outcome = "Kept"
	}
	p.line(p.paint(verdictStyles[c.Verdict], outcome), "  ", p.paint(bold, position(c.Position)), "  ", p.paint(plain, c.Cause))
	p.wrap("  ", plain, strings.ToUpper(c.Description[:1])+c.Description[1:]+".")
	p.wrap(fmt.Sprintf("  %s: ", c.Verdict), plain, c.Reason)
	p.checks("  ", slices.DeleteFunc(slices.Clone(c.Checks), func(check result.Check) bool { return !c.Kept && check.Output == "" && check.Counterexample == nil }))
}

// patch writes a diff byte for byte, unless it is for a terminal.
func (p *page) patch(diff string) {
	p.gap()
	if !p.Terminal {
		p.WriteString(diff)
		return
	}
	for line := range strings.Lines(diff) {
		s := map[byte]style{'+': green, '-': red, '@': cyan, 'd': bold}[line[0]]
		if strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") {
			s = bold
		}
		p.WriteString(p.paint(s, strings.TrimRight(line, "\r\n")) + "\n")
	}
}
