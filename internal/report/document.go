// Package report lays out each result once, as a Document: an Answer, and
// Sections of Blocks such as a Table, a Card or Code. The packages text,
// markdown and web render any Document, and know nothing of commands.
//
// To show a new field, add a block to the layout of its result. To show a new
// result, add a case to Layout.
package report

import (
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

// A Document is a result, laid out. Its text may come from users, so a renderer escapes all of it.
//
// A page and a comment are read from the top: the answer, the summary, the
// warnings, and then the sections. A terminal is read from the bottom, so text
// has the opposite order, and ends with the summary and the next step.
type Document struct {
	result.Header
	Answer   Answer // the headline of a page or a comment
	Summary  Group
	Sections []Section // the most important first
	Next     Step      // only text shows it
}

// An Answer is a whole result in a few words, and a sentence.
type Answer struct {
	Style           Style
	Title, Sentence string
}

// A Step is a command that the user may want to run next.
type Step struct{ Purpose, Command string }

// A Section is a part of a document. Only a page shows its title.
type Section struct {
	ID, Title string
	Blocks    Group
}

// A Style says how text stands out. Its values are the page's CSS classes.
type Style string

const (
	Plain   Style = ""
	Strong  Style = "strong"
	Faint   Style = "faint"
	Source  Style = "source"
	Added   Style = "added"
	Removed Style = "removed"

	// These say what a verdict means for the user.
	Good    Style = "good"
	Bad     Style = "bad"
	Open    Style = "open" // hotline cannot tell
	Neutral Style = "neutral"
)

// A Block is one of the types below. A renderer skips those that it cannot draw.
type Block interface{ block() }

// A Group is blocks in a row. In a Document, none of them is nil or a Group.
type Group []Block

// A Heading names the blocks that follow it.
type Heading string

// A Paragraph is prose, perhaps after a label such as "Error".
type Paragraph struct {
	Label, Text string
	Style       Style
}

// A List is sentences, each with a bullet.
type List []string

// Code is lines that must not be wrapped.
type Code struct {
	Text     string
	Language Language
	Indented bool // it is an example amid prose
	// File, if set, is the name under which a page offers the exact text.
	File string
}

// Lines returns the lines without their ends, each with its style.
func (c Code) Lines() (lines []Cell) {
	inHunk := false
	for line := range strings.Lines(c.Text) {
		inHunk = strings.HasPrefix(line, "@@") || inHunk && !strings.HasPrefix(line, "diff ")
		style := Plain
		switch {
		case c.Language == Go:
			style = Source
		case c.Language == Diff && inHunk:
			style = map[byte]Style{'+': Added, '-': Removed, '@': Faint}[line[0]]
		case c.Language == Diff:
			style = Strong
		}
		lines = append(lines, Cell{strings.TrimRight(line, "\r\n"), style})
	}
	return lines
}

// A Language is that of some Code, by its name in Markdown.
type Language string

const (
	Go   Language = "go"
	Diff Language = "diff"
)

// A Table is text in columns. A row of one cell spans them all.
type Table struct {
	Align string // a letter for each column: "l" for left, "r" for right
	Head  []string
	Rows  [][]Cell
	Bars  []float64     // if not nil, a share for each row, which is drawn after it
	Links map[int]*Link // by row; the first cell leads there
}

// A Cell is an entry of a Table, or other text in one style.
type Cell struct {
	Text  string
	Style Style
}

// Facts are named values, one below the other.
type Facts []Fact

// A Fact is one of Facts.
type Fact struct {
	Name, Text string
	Source     string // if Text is a position, the line there
	// A check has a status, and may have evidence for it.
	Status   Cell
	Evidence Group
}

// Values are what the old and the new code gave.
type Values struct{ Old, New string }

// Measurements compare the cost of two versions.
type Measurements []Measurement

// A Measurement is a result.Row in words, with the numbers that a plot needs.
type Measurement struct {
	Group, Name, Old, New, Verdict, Movement string
	Style                                    Style
	Ratio, Low, High                         float64
}

// A Card is one of several things of a kind, such as a finding, a change or a leak.
type Card struct {
	ID     string
	Number int    // 0 for none
	Label  string // such as "Kept"
	Style  Style  // of the label
	Title  string // a position or a field
	Remark string // continues the title, with its own punctuation
	// Function and Source are those at the position.
	Function, Source string
	Tag              string
	Blocks           Group
	Link             *Link
}

// A Link ties a card or a row to its line in the source that a page shows with its profiles.
type Link struct {
	result.Position
	IsNew   bool   // the line is in the new version
	Note    string // to show under the line
	Related []result.Position
	// These choose the profile.
	Workload string
	Measure  hotspot.Measure
}

// A Fold is detail that the reader of a page or a comment can open. Text leaves it out.
type Fold struct {
	Title  string
	Blocks Group
}

// Only a page can draw these blocks.
type (
	// Leads are sentences that each link to a card.
	Leads []Lead
	// Charts stand side by side.
	Charts []Chart
	// Profiles is the place of the run's flame graphs. Measured has their totals, if paired runs gave any.
	Profiles struct{ Measured []result.Row }
)

// A Lead sums up the card with its ID.
type Lead struct{ ID, Place, Text, Cost string }

func (Group) block()        {}
func (Heading) block()      {}
func (Paragraph) block()    {}
func (List) block()         {}
func (Code) block()         {}
func (Table) block()        {}
func (Facts) block()        {}
func (Values) block()       {}
func (Measurements) block() {}
func (Card) block()         {}
func (Fold) block()         {}
func (Leads) block()        {}
func (Charts) block()       {}
func (Profiles) block()     {}
