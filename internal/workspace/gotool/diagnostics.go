package gotool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// An Escape is a value that the compiler puts on the heap. For one in an inlined
// function, the position is that of the call.
type Escape struct {
	File         string
	Line, Column int
	What         string // such as "&T{...}", "func literal" or a variable's name
	Flow         []Flow // from the value to what outlives the call
}

// A Flow is a step in the compiler's reasoning.
type Flow struct {
	Code string // such as "w.Write(buf)"
	How  string // such as "call parameter"
	Line int
}

var (
	diagnostic = regexp.MustCompile(`^(.+\.go):(\d+):(\d+): (.*)$`)
	escapeHead = regexp.MustCompile(`^(\S.*) escapes to heap(?: in \S.*)?:$`)
	flowStep   = regexp.MustCompile(`^ +from (.*) \(([^()]*)\) at .*:(\d+):\d+$`)
)

// Escapes compiles packages and returns what escapes in them. It reads the text
// of -m=2, which the build cache keeps; -json writes nothing on a cache hit.
func (t *Tool) Escapes(ctx context.Context, snapshot edit.Snapshot, importPaths ...string) ([]Escape, error) {
	cmd, err := t.command("list", Build{Snapshot: snapshot}, append([]string{"-export", "-gcflags=-m=2", "--"}, importPaths...)...)
	if err != nil {
		return nil, err
	}
	var escapes []Escape
	open := false
	read := func(line string) bool {
		m := diagnostic.FindStringSubmatch(line)
		if m == nil {
			return false
		}
		if head := escapeHead.FindStringSubmatch(m[4]); head != nil {
			e := Escape{File: t.unmask(m[1]), Line: number(m[2]), Column: number(m[3]), What: head[1]}
			if !filepath.IsAbs(e.File) {
				e.File = filepath.Join(t.dir, e.File)
			}
			escapes, open = append(escapes, e), true
		} else if step := flowStep.FindStringSubmatch(m[4]); step != nil && open {
			last := &escapes[len(escapes)-1]
			last.Flow = append(last.Flow, Flow{step[1], step[2], number(step[3])})
		} else {
			open = open && strings.HasPrefix(m[4], " ")
		}
		return false
	}
	cmd.Watch = read
	_, err = t.output(ctx, cmd)
	return escapes, err
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// IsAt reports whether two escapes are of one value.
func (e Escape) IsAt(other Escape) bool {
	return e.Line == other.Line && e.Column == other.Column && e.What == other.What
}

// A Complaint is one finding of go vet.
type Complaint struct {
	Analyzer string
	Position string `json:"posn"`
	Message  string `json:"message"`
}

// Vet runs go vet. If vet itself cannot run, the error is an *Error.
func (t *Tool) Vet(ctx context.Context, snapshot edit.Snapshot, importPaths ...string) ([]Complaint, error) {
	isInNewDir := func(path string) bool { // vet runs in each package's directory
		_, err := os.Stat(filepath.Dir(path))
		return err != nil && snapshot.Edits()[path] != nil
	}
	cmd, err := t.command("vet", Build{Snapshot: snapshot, InCopy: slices.ContainsFunc(snapshot.Edits().Paths(), isInNewDir)}, append([]string{"-json"}, importPaths...)...)
	if err != nil {
		return nil, err
	}
	out, err := t.output(ctx, cmd)
	if err != nil {
		return nil, err
	}
	var complaints []Complaint
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var byPackage map[string]map[string][]Complaint
		if err := decoder.Decode(&byPackage); err != nil {
			return nil, &Error{fmt.Sprintf("reading go vet: %v", err)}
		}
		for _, byAnalyzer := range byPackage {
			for analyzer, found := range byAnalyzer {
				for _, c := range found {
					complaints = append(complaints, Complaint{analyzer, t.unmask(c.Position), t.unmask(c.Message)})
				}
			}
		}
	}
	slices.SortFunc(complaints, func(a, b Complaint) int { return strings.Compare(a.Position+a.Message, b.Position+b.Message) })
	return slices.Compact(complaints), nil
}
