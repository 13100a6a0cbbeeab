// Package heaps is work whose cost shows only in a long run. IsNew switches each to another way of doing it.
package heaps

import (
	"compress/gzip"
	"io"
	"strconv"
	"strings"
	"sync"
)

var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Compress takes its writer from a pool, in the new version.
func Compress(text string) {
	var w *gzip.Writer
	if IsNew {
		w = writers.Get().(*gzip.Writer)
		defer writers.Put(w)
		w.Reset(io.Discard)
	} else {
		w = gzip.NewWriter(io.Discard)
	}
	w.Write([]byte(text))
	w.Close()
}

var titles = map[int]string{}

// Title keeps its answers, in the new version.
func Title(id int) string {
	title, ok := titles[id]
	if !ok {
		title = strings.ToTitle(strings.Join(strings.Fields(strings.Repeat("item "+strconv.Itoa(id)+"  ", 12)), "-"))
		if IsNew {
			titles[id] = title
		}
	}
	return "<" + title + ">"
}

type record struct {
	id    int
	cents *int
}

// A Table holds its records by pointer or, in the new version, in memory that the collector need not scan.
type Table struct {
	records []*record
	flat    [][2]int
}

// NewTable returns a table of n records.
func NewTable(n int) *Table {
	t := new(Table)
	for id := range n {
		if IsNew {
			t.flat = append(t.flat, [2]int{id, id})
		} else {
			t.records = append(t.records, &record{id, &id})
		}
	}
	return t
}

// Report makes the same garbage in both versions.
func (t *Table) Report(id int) []string {
	var cents int
	if IsNew {
		cents = t.flat[id%len(t.flat)][1]
	} else {
		cents = *t.records[id%len(t.records)].cents
	}
	return strings.Fields(strings.Repeat("cents ", 40+cents%2))
}
