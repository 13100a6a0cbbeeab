// Package web renders a report.Document as one HTML page that needs no network and no server.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

//go:embed assets
var assets embed.FS

// A page is what the template reads.
type page struct {
	report.Document
	CommandLine string
	Style       template.CSS
	Script      template.JS
	ScriptHash  string
	Data        *data
}

// data is what the script reads.
type data struct {
	flame.Graphs
	Charts result.List[report.Chart] `json:"charts"`
	Notes  result.List[note]         `json:"notes"`
}

// A note stands under its line in the source, and leads back to its card.
type note struct {
	result.Position
	ID    string `json:"id"`
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Page renders a document that was laid out as report.Page. book holds the run's profiles, and may be nil.
func Page(d *report.Document, commandLine string, book *flame.Book) ([]byte, error) {
	p := &page{Document: *d, CommandLine: strings.TrimSpace(commandLine), Data: new(data)}
	var marks []flame.Mark
	for _, section := range d.Sections {
		marks = append(marks, p.linkSource(section.Blocks, book)...)
	}
	p.Data.Graphs = book.Export(marks)
	p.Sections = slices.DeleteFunc(slices.Clone(d.Sections), func(s report.Section) bool {
		_, isProfiles := s.Blocks[0].(report.Profiles)
		return isProfiles && len(p.Data.Graphs.Graphs) == 0
	})
	return p.render()
}

// linkSource notes each card at its line, and scales the graphs. It returns the lines that the page must have.
func (p *page) linkSource(blocks report.Group, book *flame.Book) (marks []flame.Mark) {
	for _, block := range blocks {
		switch b := block.(type) {
		case report.Profiles:
			book.Scale(b.Measured)
		case report.Fold:
			marks = append(marks, p.linkSource(b.Blocks, book)...)
		case report.Table:
			for _, link := range b.Links {
				marks = append(marks, marksOf(link)...)
			}
		case report.Card:
			if b.Link != nil {
				marks = append(marks, marksOf(b.Link)...)
				p.Data.Notes = append(p.Data.Notes, note{b.Link.Position, b.ID, strings.TrimSpace(b.Tag + " " + strings.ToLower(b.Label)), b.Link.Note})
			}
		}
	}
	return marks
}

func sideOf(link *report.Link) flame.Side {
	if link.IsNew {
		return flame.New
	}
	return flame.Old
}

func marksOf(link *report.Link) (marks []flame.Mark) {
	for _, at := range slices.Concat(link.Related, []result.Position{link.Position}) {
		marks = append(marks, flame.Mark{Position: at, Side: sideOf(link)})
	}
	return marks
}

// download returns a URL for the exact bytes of a text. What a page shows has lost its carriage returns and control characters.
func download(text string) template.URL {
	return template.URL("data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString([]byte(text)))
}

// hasSource reports whether the page has the source that a link leads to.
func (d *data) hasSource(link *report.Link) bool {
	return link != nil && len(d.Graphs.Graphs) > 0 && slices.ContainsFunc(d.Files, func(f flame.File) bool { return f.Name == link.File && f.Side == sideOf(link) })
}

// addChart returns the number by which the script finds a chart.
func (d *data) addChart(c report.Chart) int {
	d.Charts = append(d.Charts, c)
	return len(d.Charts) - 1
}

func lines(c report.Code) []report.Cell {
	const most = 3000
	all := c.Lines()
	if len(all) > most {
		return append(all[:most], report.Cell{Text: "(the rest is left out)", Style: report.Faint})
	}
	return all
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
		"kind":      func(b report.Block) string { return reflect.TypeOf(b).Name() },
		"isRight":   func(align string, column int) bool { return align[column] == 'r' },
		"lines":     lines,
		"goCode":    func(text string) report.Code { return report.Code{Text: text, Language: report.Go} },
		"percent":   func(share float64) float64 { return math.Round(100 * share) },
		"sideOf":    sideOf,
		"download":  download,
		"isUTF8":    utf8.ValidString,
		"plot":      plotOf,
		"hasSource": p.Data.hasSource,
		"addChart":  p.Data.addChart,
	}).Parse(asset("page.html"))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return []byte(report.Printable(strings.ReplaceAll(out.String(), "\r", ""))), err
}
