package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// longestComment leaves room below GitHub's limit of 65,536 characters.
const longestComment = 60_000

// A comment is Markdown that is being written, block by block.
type comment struct {
	strings.Builder
	isCut bool
}

// Markdown returns the result of fix, verify, compare or mirror as a comment for a pull request.
func Markdown(r result.Report) string {
	c, a := new(comment), AnswerOf(r)
	c.add(fmt.Sprintf("<!-- hotline %s -->\n### hotline %[1]s: %s", r.Head().Command, escape(a.Title)))
	c.paragraphs(strings.TrimSpace(a.Sentence + " " + Sides(r)))
	for _, warning := range r.Head().Warnings {
		first, rest, _ := strings.Cut(warning, "\n")
		c.add("> **Note:** " + escape(first))
		c.code("", "", rest)
	}
	switch r := r.(type) {
	case *result.Fix:
		c.fix(r)
	case *result.Verification:
		c.rows(Telling(r.Rows))
		c.checks(r.Checks)
	case *result.Comparison:
		c.rows(r.Rows)
		c.paragraphs(Remarks(r)...)
		c.table(MovedTable(r.Moved))
	case *result.Mirror:
		c.differences(r.Differences)
		c.paragraphs(Masks(r.Noise)...)
		counts, cost := MirrorTables(r)
		if c.table(counts); r.New.Requests > 0 {
			c.table(cost)
			c.paragraphs(CostSources(r)...)
			c.table(MovedTable(r.Moved))
		}
	}
	if c.isCut {
		c.WriteString("_Parts are left out, as a comment has no room for them. `--html` has all._\n")
	}
	return Printable(strings.TrimRight(c.String(), "\n") + "\n")
}

func (c *comment) add(block string) {
	if c.Len()+len(block) > longestComment {
		c.isCut = true
		return
	}
	c.WriteString(block + "\n\n")
}

var (
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&$!]|^#|^[-+=]([^0-9]|$)")
	listStart = regexp.MustCompile(`^(\d+)([.)])( |$)`)
	// GitHub makes links, mentions and pictures of these even when they are escaped, but not in code.
	linkable  = regexp.MustCompile(`\S*(@|://|(?i:www\.|gh-\d)|#\d|:[a-z_+]\w*:)(\S*[^\s.,;])?`)
	backticks = regexp.MustCompile("`+")
)

// escape returns text that stays text, on one line.
func escape(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	var out strings.Builder
	from := 0
	for _, span := range linkable.FindAllStringIndex(text, -1) {
		out.WriteString(markup.ReplaceAllString(text[from:span[0]], `\$0`))
		// A table's cell ends at a bar even in code, and nothing escapes it both in and out of tables.
		word := strings.ReplaceAll(text[span[0]:span[1]], "|", "¦")
		fence := fenceFor(word, 1)
		out.WriteString(fence + " " + word + " " + fence)
		from = span[1]
	}
	return listStart.ReplaceAllString(out.String()+markup.ReplaceAllString(text[from:], `\$0`), `$1\$2$3`)
}

func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func (c *comment) paragraphs(texts ...string) {
	for _, text := range texts {
		if text != "" {
			c.add(escape(text))
		}
	}
}

// code writes a block, folded away if it has a summary.
func (c *comment) code(summary, language, text string) {
	if text == "" {
		return
	}
	fence := fenceFor(text, 3)
	block := fence + language + "\n" + strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n" + fence
	if summary != "" {
		block = "<details><summary>" + summary + "</summary>\n\n" + block + "\n\n</details>"
	}
	c.add(block)
}

func (c *comment) table(t Table) {
	const mostRows = 200
	line := func(cells []string) string {
		text := "|"
		for i := range len(t.Align) {
			if text += " "; i < len(cells) {
				text += escape(cells[i])
			}
			text += " |"
		}
		return text
	}
	lines := []string{line(t.Head), "|" + strings.NewReplacer("l", "---|", "r", "--:|").Replace(t.Align)}
	for _, row := range t.Rows[:min(len(t.Rows), mostRows)] {
		lines = append(lines, line(row))
	}
	if c.isCut = c.isCut || len(t.Rows) > mostRows; len(t.Rows) > 0 {
		c.add(strings.Join(lines, "\n"))
	}
}

// rows puts the losses first, as a long table is cut.
func (c *comment) rows(rows []result.Row) {
	name := RowNamer(rows)
	t := Table{Align: "llrrll", Head: []string{"benchmark", "measure", "old", "new", "verdict", "change, with its interval"}}
	for _, isLoss := range []bool{true, false} {
		for _, r := range rows {
			if (r.Verdict == result.Worse) == isLoss {
				t.Rows = append(t.Rows, []string{name(r), r.Measure(), result.Quantity(r.Old, r.Unit), result.Quantity(r.New, r.Unit), string(r.Verdict), r.Movement()})
			}
		}
	}
	c.table(t)
}

func (c *comment) checks(checks []result.Check) {
	t := Table{Align: "lll", Head: []string{"check", "status", "detail"}}
	for _, check := range checks {
		t.Rows = append(t.Rows, []string{string(check.Name), string(check.Status), check.Detail})
	}
	c.table(t)
	for _, check := range checks {
		c.code("What the "+string(check.Name)+" check saw", "", check.Output)
		c.differences(check.Differences)
		if found := check.Counterexample; found != nil {
			c.code("", "go", found.Input)
			c.code("", "", "old: "+found.Old+"\nnew: "+found.New)
			c.code("The counterexample as a test", "go", found.Test)
		}
	}
}

func (c *comment) differences(all []result.Difference) {
	const shown = 10
	for _, d := range all[:min(len(all), shown)] {
		c.add("- " + escape(d.Field+Where(d)))
		c.code("", "", strings.TrimSpace("old: "+d.Example.Old+"\nnew: "+d.Example.New+"\n"+d.Example.Curl))
	}
	c.isCut = c.isCut || len(all) > shown
}

func (c *comment) fix(f *result.Fix) {
	c.rows(Telling(f.Rows))
	t := Table{Align: "llll", Head: []string{"line", "change", "verdict", "why"}}
	for _, change := range f.Changes {
		t.Rows = append(t.Rows, []string{position(change.Position), Sentence(change.Description), string(change.Verdict), change.Reason})
	}
	c.table(t)
	if kept := Kept(f); len(kept) > 0 {
		if len(kept) > 1 && !ShareChecks(kept) {
			c.paragraphs("Each change was checked as it came. These are the checks of the last:")
		}
		c.checks(kept[len(kept)-1].Checks)
	}
	c.table(SettingsTable(f.Settings))
	c.code("The patch", "diff", f.GitPatch)
}
