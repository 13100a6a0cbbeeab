package report

import "strings"

// A Table is text in columns, for any format.
type Table struct {
	Align string // a letter for each column: "r" puts it to the right
	Head  []string
	Rows  [][]string
}

// tableOf takes the first of rows for the head, if there is one.
func tableOf(align string, hasHead bool, rows [][]cell) Table {
	t := Table{Align: align}
	for _, row := range rows {
		var texts []string
		for _, c := range row {
			texts = append(texts, strings.TrimSpace(c.text))
		}
		t.Rows = append(t.Rows, texts)
	}
	if hasHead {
		t.Head, t.Rows = t.Rows[0], t.Rows[1:]
	}
	return t
}
