package instrument

import (
	"errors"
	"fmt"
	"go/ast"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rt/probe"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Probe is a statement whose running is to be recorded or, if it has none, a branch.
// The go command's own coverage will not do: it ignores overlays, and measures the file on disk.
type Probe struct {
	File      *source.File
	Statement inspector.Cursor
	Branch    source.Branch
}

// Node returns the probe's statement or condition.
func (p Probe) Node() ast.Node {
	if p.Statement.Valid() {
		return p.Statement.Node()
	}
	return p.Branch.Condition.Node()
}

// AddProbes returns files in which each probe logs its index when it first runs
// in a process. The files depend on nothing but the probes, so the build cache
// serves them again. dir is a new directory for the log.
func AddProbes(probes []Probe, dir string) (edit.Tree, ProbeLog, error) {
	link := linkName(probes)
	var in Instrumenter
	for id, p := range probes {
		runtime := RuntimeIn(p.File.Package.Listed, "probe")
		start := Point{p.File, p.Node().Pos()}
		if p.Statement.Valid() {
			in.Call(start, runtime, "Hit", strconv.Quote(link), strconv.Itoa(id))
			continue
		}
		in.Insert(start, fmt.Sprintf("%s.If(%q, %d, %t, ", in.Use(p.File, runtime), link, id, p.Branch.Outcome))
		in.Insert(Point{p.File, p.Node().End()}, ")")
	}
	log := ProbeLog(filepath.Join(dir, "log"))
	// The link goes beside dir, above the binaries and their temporary directory. See probe.Hit.
	return in.Files(), log, os.WriteFile(filepath.Join(filepath.Dir(dir), link), []byte(log), 0o600)
}

// linkName returns a file name that differs for each list of probes.
func linkName(probes []Probe) string {
	sum := fnv.New64a()
	for i, p := range probes {
		if i == 0 || p.File != probes[i-1].File {
			sum.Write(p.File.Text)
		}
		fmt.Fprintln(sum, p.Node().Pos()-p.File.Syntax.FileStart)
	}
	return fmt.Sprintf("hotline-probes-%x", sum.Sum64())
}

// A ProbeLog is the path of the file to which probes and counters write.
type ProbeLog string

// Env returns the setting that makes a process write to the log.
func (l ProbeLog) Env() string { return probe.Variable + "=" + string(l) }

// Counts returns the count of each index in the log. If no process has written, the error is fs.ErrNotExist.
func (l ProbeLog) Counts() (map[int]int64, error) {
	content, err := os.ReadFile(string(l))
	counts := make(map[int]int64)
	for line := range strings.Lines(string(content)) {
		var id int
		var count int64
		if _, err := fmt.Sscan(line, &id, &count); err == nil {
			counts[id] += count
		}
	}
	return counts, err
}

// Take returns the indexes of the probes that have run, and empties the log.
func (l ProbeLog) Take() (map[int]bool, error) {
	counts, err := l.Counts()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ran := make(map[int]bool)
	for id := range counts {
		ran[id] = true
	}
	os.Remove(string(l))
	return ran, nil
}
