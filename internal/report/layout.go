package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// A Form is what a document is laid out for. The forms differ in how much they have room for.
type Form int

const (
	Text Form = 1 << iota
	Comment
	Page
)

// Options say what the command line was, as far as the text needs to know.
type Options struct {
	Top int // how many findings to show; 0 for all
	// Dir is the working directory, with links resolved. Suggested commands are to be run there.
	Dir string
	// Rerun has, for each command that may be suggested, the arguments that give it the same work. They are quoted for the shell.
	Rerun         map[string][]string
	Time          time.Duration // the value of --time, if it was given
	Patch         string        // the file that verify was given
	SavedAs       string        // the file that fix saved its patch in
	TriedUpgrades bool          // so --deps need not be suggested
}

// A layout is a Document that is being built.
type layout struct {
	Document
	Options
	form Form
}

// rerun returns a command line for the same work. Each of flags, such as "--time 2m", replaces the user's of that name.
func (l *layout) rerun(command string, flags ...string) string {
	words := append([]string{"hotline", command}, flags...)
	for i, word := range l.Rerun[command] {
		if word == "--" { // a program's arguments follow
			return strings.Join(append(words, l.Rerun[command][i:]...), " ")
		}
		name, _, _ := strings.Cut(word, "=")
		if !slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag+" ", name+" ") }) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// longer returns a time to try after d was too short.
func longer(d, least time.Duration) string {
	return fmt.Sprintf("%.0fm", max(least, 4*d).Minutes())
}

// Layout returns the document of any command's result.
func Layout(r result.Report, form Form, options Options) *Document {
	l := &layout{Document{Header: r.Head()}, options, form}
	switch r := r.(type) {
	case *result.Diagnosis:
		l.diagnosis(r)
	case *result.Fix:
		l.fix(r)
	case *result.Verification:
		l.verification(r)
	case *result.Comparison:
		l.comparison(r)
	case *result.Recording:
		l.recording(r)
	case *result.Load:
		l.load(r)
	case *result.Watch:
		l.watch(r)
	case *result.Mirror:
		l.mirror(r)
	}
	return &l.Document
}

// group flattens blocks, and drops those that are nil or empty.
func group(blocks ...Block) (flat Group) {
	for _, block := range blocks {
		isEmpty := block == nil
		switch b := block.(type) {
		case Group:
			flat = append(flat, group(b...)...)
			continue
		case Paragraph:
			isEmpty = b == Paragraph{}
		case Code:
			isEmpty = b.Text == ""
		case Table:
			isEmpty = len(b.Rows) == 0
		case Facts:
			isEmpty = len(b) == 0
		case Fold:
			isEmpty = len(b.Blocks) == 0
		}
		if !isEmpty {
			flat = append(flat, block)
		}
	}
	return flat
}

// when returns the blocks if the condition holds.
func when(condition bool, blocks ...Block) Group {
	if !condition {
		return nil
	}
	return group(blocks...)
}

// only returns the blocks if the document is in one of the forms.
func (l *layout) only(forms Form, blocks ...Block) Group { return when(l.form&forms != 0, blocks...) }

func fold(title string, blocks ...Block) Fold { return Fold{title, group(blocks...)} }

// foldedIn folds the blocks away in some forms, and shows them in the others.
func (l *layout) foldedIn(forms Form, title string, blocks ...Block) Group {
	return group(l.only(forms, fold(title, blocks...)), l.only(^forms, blocks...))
}

// section adds one, unless it would be empty.
func (l *layout) section(id, title string, blocks ...Block) {
	if all := group(blocks...); len(all) > 0 {
		l.Sections = append(l.Sections, Section{id, title, all})
	}
}

func (l *layout) profiles(measured []result.Row) {
	l.section("profiles", "Profiles", l.only(Page, Profiles{measured}))
}

func (l *layout) summarize(blocks ...Block) { l.Summary = append(l.Summary, group(blocks...)...) }

// conclude gives a verdict with its reason: as the headline, or in text as the last paragraph.
func (l *layout) conclude(a Answer, reason string) {
	l.Answer = Answer{a.Style, a.Title, sentence(reason)}
	l.summarize(l.only(Text, Paragraph{Text: a.Title + ": " + strings.TrimSuffix(reason, ".") + ".", Style: a.Style}))
}

// addToAnswer appends a sentence to the headline's.
func (l *layout) addToAnswer(text string) {
	l.Answer.Sentence = strings.TrimSpace(l.Answer.Sentence + " " + text)
}

func (l *layout) next(purpose, command string) {
	if strings.Contains(command, traffic.Mask) {
		purpose += ", with the credentials put back"
	}
	l.Next = Step{purpose, strings.TrimSpace(command)}
}

// room returns how many rows or characters to show, given what fits on a terminal.
func (l *layout) room(onTerminal int) int {
	if l.form == Text {
		return onTerminal
	}
	return 500
}

// ranked shows the first cards, and says where the rest are. noun names one of the rest.
func (l *layout) ranked(cards Group, noun string) Group {
	const onPage, unfolded, inComment = 200, 8, 10
	most, elsewhere := cmp.Or(l.Top, len(cards)), "--top 0 also shows %s."
	if l.form != Text {
		most, elsewhere = map[Form]int{Page: onPage, Comment: inComment}[l.form], "--json also has %s."
	}
	shown := first(cards, most)
	if l.form == Page && len(shown) > unfolded+1 {
		shown = Group{shown[:unfolded], fold(result.Count(len(shown)-unfolded, noun), shown[unfolded:])}
	}
	return group(shown, when(len(cards) > most, aside(fmt.Sprintf(elsewhere, result.Count(len(cards)-most, noun)))))
}

func prose(text string) Paragraph { return Paragraph{Text: text} }

func aside(text string) Paragraph { return Paragraph{Text: text, Style: Faint} }

// addMore says how many rows --top has left out, if any.
func (t *Table) addMore(more int) {
	if more > 0 {
		t.Add(fmt.Sprintf("and %d more (--top 0 lists them)", more))
	}
}

// Add appends a row of plain cells, and returns it.
func (t *Table) Add(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	t.Rows = append(t.Rows, row)
	return row
}

// addCount appends a row that says how many there were of something, unless there were none.
func (t *Table) addCount(name string, n int64, style Style, remark string) {
	if n > 0 {
		t.Add(name, result.Grouped(n), remark)[1].Style = style
	}
}

// add appends a fact, unless its text is empty.
func (f *Facts) add(name, text string) {
	if text != "" {
		*f = append(*f, Fact{Name: name, Text: text})
	}
}
