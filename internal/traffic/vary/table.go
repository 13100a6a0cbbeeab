package vary

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/traffic"
)

// A Table is a CSV file whose first row names its columns.
type Table struct {
	path  string
	names []string
	cells string   // all of them, one after another
	ends  []uint32 // of each cell
}

// ReadTable reads a file as spreadsheets save it: with commas, semicolons or tabs.
func ReadTable(path string) (*Table, error) {
	const largest = 64 << 20
	text, err := textfile.ReadText(path, largest)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(text, []byte("PK\x03\x04")) {
		return nil, fmt.Errorf("%s is a workbook\nsave it as CSV UTF-8", path)
	} else if !utf8.Valid(text) || bytes.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s is not in UTF-8, and does not say which encoding it has\nsave it as CSV UTF-8", path)
	}
	if !bytes.Contains(text, []byte("\n")) { // as Excel for Mac has long saved it
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	separator, text, err := separatorOf(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t := &Table{path: path}
	if err := t.read(text, separator); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

var (
	statedSeparator = regexp.MustCompile(`^(?i)"?sep=(.)"?\n`)
	quoted          = regexp.MustCompile(`"[^"]*"`)
	firstRow        = regexp.MustCompile(`(?:"[^"]*"|[^\n"])*[^\s,;](?:"[^"]*"|[^\n])*`)
)

// separatorOf goes by Excel's line "sep=;", which it blanks, or else by the row of names.
func separatorOf(text []byte) (separator rune, rest []byte, err error) {
	if stated := statedSeparator.FindSubmatch(text); stated != nil {
		separator, _ = utf8.DecodeRune(stated[1])
		return separator, text[len(stated[0])-1:], nil
	}
	names := quoted.ReplaceAll(firstRow.Find(text), nil)
	found := slices.DeleteFunc([]rune{'\t', ';', ','}, func(r rune) bool { return !bytes.ContainsRune(names, r) })
	if len(found) > 1 && found[0] != '\t' {
		return 0, nil, errors.New("its first row has both commas and semicolons, so either could be the separator\nput the names in quotes, or start the file with the line sep=; or sep=,")
	}
	if len(found) == 0 {
		return oneColumn, text, nil
	}
	return found[0], text, nil
}

// oneColumn is a separator that no text has. Where the separator would be a semicolon, a comma is not quoted.
const oneColumn = '\x1f'

func (t *Table) read(text []byte, separator rune) error {
	var cells strings.Builder
	cells.Grow(len(text))
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	isFilled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	for {
		row, err := reader.Read()
		switch {
		case err == io.EOF && len(t.ends) == 0:
			return errors.New("it needs a row that names the columns, and a row of values below that")
		case err == io.EOF:
			t.cells = cells.String()
			return nil
		case err != nil:
			return err
		case !slices.ContainsFunc(row, isFilled):
			continue
		case t.names == nil:
			for _, name := range row {
				t.names = append(t.names, strings.TrimSpace(name))
			}
			for !isFilled(t.names[len(t.names)-1]) && len(t.names) > 1 {
				t.names = t.names[:len(t.names)-1]
			}
			continue
		}
		if len(row) < len(t.names) || slices.ContainsFunc(row[len(t.names):], isFilled) {
			line, _ := reader.FieldPos(0)
			return fmt.Errorf("line %d has %s, and the first row names %s\nthe names must come first, with no title above them", line, result.Count(len(row), "value"), result.Count(len(t.names), "column"))
		}
		for _, cell := range row[:len(t.names)] {
			cells.WriteString(cell)
			t.ends = append(t.ends, uint32(cells.Len()))
		}
	}
}

// column finds a name in any letter case. t may be nil.
func (t *Table) column(name string) (int, error) {
	if t == nil {
		return 0, fmt.Errorf("{{csv:%s}} needs a file\nname one with --csv", traffic.Excerpt(name))
	}
	for _, isSame := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		matches := func(other string) bool { return name != "" && isSame(name, other) }
		if i := slices.IndexFunc(t.names, matches); i >= 0 && slices.ContainsFunc(t.names[i+1:], matches) {
			return 0, fmt.Errorf("%s has two columns named %q\nrename one of them", t.path, t.names[i])
		} else if i >= 0 {
			return i, nil
		}
	}
	// A file without a row of names has data there, which may be secret.
	var shown []string
	for _, other := range t.names {
		shown = append(shown, cmp.Or(plainName.FindString(other), "…"))
	}
	return 0, fmt.Errorf("%s has no column %q\nits first row names %s", t.path, traffic.Excerpt(name), result.SomeOf(shown, 12))
}

var plainName = regexp.MustCompile(`^[\pL _.-]{1,30}\d?$`)

func (t *Table) rows() int64 { return int64(len(t.ends) / len(t.names)) }

// cell starts again after the last row.
func (t *Table) cell(row int64, column int) string {
	i := int(row%t.rows())*len(t.names) + column
	if i == 0 {
		return t.cells[:t.ends[0]]
	}
	return t.cells[t.ends[i-1]:t.ends[i]]
}
