// Package web writes a result as one page that needs nothing else.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

//go:embed assets
var assets embed.FS

// A page is what the template reads.
type page struct {
	result.Header
	report.Answer
	CommandLine string
	Leads       []lead
	Sections    []*section

	Style      template.CSS
	Script     template.JS
	ScriptHash string
	Data       data

	marks []result.Position // the lines that the page leads to
}

// data is what the script reads.
type data struct {
	flame.Graphs
	Charts []chart `json:"charts"`
	Notes  []note  `json:"notes"`
}

// A note stands under its line in the source.
type note struct {
	result.Position
	ID    string `json:"id"`
	Label string `json:"label"`
	Text  string `json:"text"`
}

// A lead is a sentence at the top that leads further down.
type lead struct{ ID, Place, Text, Cost string }

type section struct {
	ID, Title string
	Blocks    []block
}

// A block has one of its fields set.
type block struct {
	Heading, Text, Aside string
	Verdict              *report.Answer
	Code                 *code
	Table                *report.Table
	Plot                 *plot
	Bars                 []bar
	Charts               []int
	Checks               []result.Check
	Differences          []result.Difference
	Card                 *card
	Fold                 *section
	IsFlame              bool
}

func (p *page) section(id, title string, blocks ...block) {
	if len(blocks) > 0 {
		p.Sections = append(p.Sections, &section{id, title, blocks})
	}
}

// Page returns the page of a result. book holds its profiles, and may be nil.
func Page(r result.Report, commandLine string, book *flame.Book) ([]byte, error) {
	p := &page{Header: r.Head(), Answer: report.AnswerOf(r), CommandLine: strings.TrimSpace(commandLine)}
	p.Sentence = strings.TrimSpace(p.Sentence + " " + report.Sides(r))
	p.Data.Charts, p.Data.Notes = []chart{}, []note{}
	switch r := r.(type) {
	case *result.Diagnosis:
		p.diagnosis(r, nil)
	case *result.Fix:
		book.Scale(r.Rows)
		p.fix(r)
	case *result.Verification:
		book.Scale(r.Rows)
		p.verification(r)
	case *result.Comparison:
		book.Scale(r.Rows)
		p.comparison(r)
	case *result.Load:
		p.load(r)
	case *result.Watch:
		p.watch(r)
	case *result.Mirror:
		p.mirror(r)
	}
	p.Data.Graphs = book.Export(p.marks)
	p.dropDeadEnds()
	return p.render()
}

const flameID = "profiles"

func (p *page) flames() { p.section(flameID, "Profiles", block{IsFlame: true}) }

// dropDeadEnds removes what would lead to a graph or to source that the page does not have.
func (p *page) dropDeadEnds() {
	p.Sections = slices.DeleteFunc(p.Sections, func(s *section) bool { return s.ID == flameID && len(p.Data.Graphs.Graphs) == 0 })
	var visit func(*section)
	visit = func(s *section) {
		for _, b := range s.Blocks {
			if c := b.Card; c != nil {
				c.HasSource = c.Measure != "" && len(p.Data.Graphs.Graphs) > 0 && slices.ContainsFunc(p.Data.Files, func(f flame.File) bool { return f.Name == c.File && f.Side == flame.Old })
			} else if b.Fold != nil {
				visit(b.Fold)
			}
		}
	}
	for _, s := range p.Sections {
		visit(s)
	}
}

func asset(name string) string {
	content, _ := assets.ReadFile("assets/" + name) // it is embedded
	return strings.ReplaceAll(string(content), "\r", "")
}

func (p *page) render() ([]byte, error) {
	script := "'use strict';\n"
	for _, name := range []string{"common.js", "chart.js", "source.js", "flame.js", "page.js"} {
		script += asset(name)
	}
	hash := sha256.Sum256([]byte(script))
	p.Style, p.Script, p.ScriptHash = template.CSS(asset("page.css")), template.JS(script), base64.StdEncoding.EncodeToString(hash[:])
	t, err := template.New("page").Funcs(template.FuncMap{
		"statusTone": report.ToneOf[result.Status],
		"where":      report.Where,
		"isRight":    func(align string, column int) bool { return align[column] == 'r' },
		"plain":      func(text string) *code { return plainCode(text) },
	}).Parse(asset("page.html"))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return []byte(report.Printable(strings.ReplaceAll(out.String(), "\r", ""))), err
}
