package source

import (
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Probe is a statement whose running is to be recorded. The go command's own
// coverage will not do: it ignores overlays, and measures the file on disk.
type Probe struct {
	File      *File
	Statement inspector.Cursor
}

// The flags are not synchronised: at worst a number is written twice.
const probeRuntime = `package %s

import (
	hotlineOS "os"
	hotlineStrconv "strconv"
)

var hotlineProbed [%d]bool

func hotlineProbe(id int) {
	if hotlineProbed[id] {
		return
	}
	hotlineProbed[id] = true
	if f, err := hotlineOS.OpenFile(%q, hotlineOS.O_WRONLY|hotlineOS.O_APPEND|hotlineOS.O_CREATE, 0600); err == nil {
		f.WriteString(hotlineStrconv.Itoa(id) + "\n")
		f.Close()
	}
}
`

// Instrument returns files in which each probe, when it first runs in a
// process, appends its index to the file log. No line changes its number.
func Instrument(probes []Probe, log string) (edit.Tree, error) {
	runtimes := make(edit.Tree)
	var insertions []Insertion
	for id, p := range probes {
		insertions = append(insertions, Insertion{p.File, p.Statement.Node().Pos(), "hotlineProbe(" + strconv.Itoa(id) + "); "})
		listed := p.File.Package.Listed
		runtimes[filepath.Join(listed.Dir, "hotline_probes.go")] = fmt.Appendf(nil, probeRuntime, listed.Name, len(probes), log)
	}
	files, err := Insert(insertions)
	return files.With(runtimes), err
}

// An Insertion is text to put into a file, for a build that no one reads.
type Insertion struct {
	File *File
	At   token.Pos
	Text string
}

// Insert returns the files that insertions change.
func Insert(insertions []Insertion) (edit.Tree, error) {
	edits := make(map[*File][]udiff.Edit)
	for _, i := range insertions {
		edits[i.File] = append(edits[i.File], udiff.Edit{Start: i.File.offset(i.At), End: i.File.offset(i.At), New: i.Text})
	}
	files := make(edit.Tree)
	for file, inserts := range edits {
		var err error
		if files[file.Path], err = udiff.ApplyBytes(file.Text, inserts); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// TakeProbeLog returns the indexes of the probes that have run, and empties the log.
func TakeProbeLog(log string) (map[int]bool, error) {
	content, err := edit.ReadDisk(log)
	ran := make(map[int]bool)
	for field := range strings.FieldsSeq(string(content)) {
		if id, err := strconv.Atoi(field); err == nil {
			ran[id] = true
		}
	}
	os.Remove(log)
	return ran, err
}
