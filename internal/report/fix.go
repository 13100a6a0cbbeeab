package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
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
	kept := Kept(f)
	shared := ShareChecks(kept)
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
		p.rows("  ", Telling(f.Rows))
	case len(f.Changes) > 0:
		p.line("No change was kept, so there is no patch.")
	default:
		p.line("No finding has a rewrite, so there is no patch.")
	}
	p.settings(f.Settings)
	p.warnings(f.Header)
	if !p.TriedUpgrades && slices.ContainsFunc(f.Findings, isDependencys) {
		p.gap()
		p.line("Some of the cost is a dependency's. --deps tries its newer versions.")
	}
	p.suggestion(f.Suggestion)
	switch {
	case len(kept) == 0:
		p.next("To look at the profile yourself", "hotline view")
	case f.Written:
		p.gap()
		p.line("The patch has been applied.")
	default:
		p.next("To apply it", p.applyCommand(f.GitPatchDir, cmp.Or(savedAs, filepath.Join(f.RawData, "fix.patch"))))
	}
	return p.flush(w)
}

// Telling leaves out the rows of CPU that only repeat those of time.
func Telling(rows []result.Row) []result.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r result.Row) bool { return r.Unit == result.UnitCPU && r.Verdict != result.Worse && !r.PerRequest })
}

// ShareChecks reports whether changes were checked in one go.
func ShareChecks(kept []result.Change) bool {
	return len(kept) > 1 && !slices.ContainsFunc(kept, func(c result.Change) bool { return !reflect.DeepEqual(c.Checks, kept[0].Checks) })
}

func (p *page) applyCommand(dir, patch string) string {
	if dir == p.Dir {
		return "git apply " + Quote(patch)
	}
	if !filepath.IsAbs(patch) {
		patch = filepath.Join(p.Dir, patch)
	}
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
	p.checks("  ", slices.DeleteFunc(slices.Clone(c.Checks), func(check result.Check) bool {
		return !c.Kept && check.Output == "" && check.Counterexample == nil && check.Differences == nil
	}))
	if c.Upgrade == nil || c.Kept || len(c.Rows) == 0 {
		return
	}
	p.gap()
	p.line("  ", p.paint(bold, "What it would gain:"))
	p.rows("  ", c.Rows)
	p.ignoreHint("  ", c.Checks)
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

func (p *page) settings(settings []result.Setting) {
	if len(settings) == 0 {
		return
	}
	p.gap()
	p.line(p.paint(bold, "Settings, each measured on top of any patch, and not part of it:"))
	p.table("", "llll", settingRows(settings))
	p.gap()
	for _, s := range settings {
		if s.Verdict == result.Verified {
			price := ""
			if s.MemorySpent > 0 {
				price = " for " + bytesText(s.MemorySpent) + " more memory"
			}
			p.wrap(s.Name+": ", plain, fmt.Sprintf("It saves %s of the CPU%s. %s", percent(max(0, s.CPUSaved)), price, s.How))
		} else if s.Verdict == result.Broken {
			p.wrap(s.Name+": ", red, s.Reason)
		}
	}
}

// SettingsTable returns the CPU and the memory with each setting.
func SettingsTable(settings []result.Setting) Table {
	return tableOf("llll", true, settingRows(settings))
}

func settingRows(settings []result.Setting) [][]cell {
	rows := [][]cell{heading("setting", "CPU", "peak memory", "")}
	for _, s := range settings {
		cpu, memory := "", "not known"
		for _, r := range s.Rows {
			if r.Unit == result.UnitCPU {
				cpu = r.Movement()
			} else if r.Unit == result.UnitPeak {
				if memory = bytesText(int64(r.Old)) + " -> " + bytesText(int64(r.New)); s.MemorySpent > int64(r.New-r.Old) {
					memory += ", in time " + bytesText(int64(r.Old)+s.MemorySpent)
				}
			}
		}
		rows = append(rows, []cell{{text: s.Name}, {text: cpu}, {text: memory}, {string(s.Verdict), verdictStyles[s.Verdict]}})
	}
	return rows
}
