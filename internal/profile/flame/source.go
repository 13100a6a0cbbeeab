package flame

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
)

type file struct {
	name  string
	lines []string
	side  Side
	isOwn bool
	shown map[int]bool // by line number
}

func newFile(name string, text []byte, side Side, owner hotspot.Owner) *file {
	lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(text), "\ufeff"), "\n"), "\n")
	return &file{name: name, lines: lines, side: side, isOwn: owner >= hotspot.User, shown: map[int]bool{}}
}

// A File is the parts of a source file that a page shows.
type File struct {
	Name  string `json:"name"`
	Side  Side   `json:"side"`
	Parts []Part `json:"parts"`
}

// A Part is lines that follow each other.
type Part struct {
	First int      `json:"first"`
	Lines []string `json:"lines"`
}

func (f *file) text(number int) string {
	const longest = 400
	text := strings.TrimRight(f.lines[number-1], "\r")
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}

// show adds the lines around one, and returns the bytes that this takes.
func (f *file) show(number int) (size int) {
	around := 3
	if f.isOwn {
		around = 12
	}
	for n := max(1, number-around); n <= min(len(f.lines), number+around); n++ {
		if !f.shown[n] {
			f.shown[n], size = true, size+jsonSize(f.text(n))
		}
	}
	return size
}

// chooseSource shows the marked lines, and then the user's and others' by their cost, while there is room.
func (b *Book) chooseSource(marks []Mark, room int) {
	const leastOthers = 0.002
	for _, f := range b.files {
		for _, mark := range marks {
			if f.side == mark.Side && f.name == mark.File {
				room -= f.show(mark.Line)
			}
		}
	}
	weights := make(map[line]float64)
	for _, g := range b.graphs {
		for _, lines := range g.lines {
			for l, c := range lines {
				if b.files[l.file].isOwn {
					weights[l] = max(weights[l], 1+c.amount)
				} else if c.amount >= leastOthers {
					weights[l] = max(weights[l], c.amount)
				}
			}
		}
	}
	for _, l := range slices.SortedFunc(maps.Keys(weights), func(a, b line) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), compareLines(a, b)) }) {
		if room -= b.files[l.file].show(int(l.number)); room < 0 {
			return
		}
	}
}

func compareLines(a, b line) int {
	return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.number, b.number), cmp.Compare(a.function, b.function))
}

func (f *file) excerpt() File {
	out := File{Side: f.side, Parts: []Part{}}
	for _, n := range slices.Sorted(maps.Keys(f.shown)) {
		if out.Name = f.name; !f.shown[n-1] {
			out.Parts = append(out.Parts, Part{First: n})
		}
		last := &out.Parts[len(out.Parts)-1]
		last.Lines = append(last.Lines, f.text(n))
	}
	return out
}
