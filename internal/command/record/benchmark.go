package record

// This file writes benchmarks, and puts their files in place.

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/capture"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace/edit"
)

const benchmarkPrefix = "BenchmarkRecorded"

// nameBenchmarks gives names that differ in more than their case, as they also name files.
func (r *recorder) nameBenchmarks() {
	for _, c := range r.candidates {
		c.benchmark = benchmarkPrefix + plainName(c.function)
		for _, other := range declarations(r.program) {
			if other == c.function {
				break
			} else if other.file.Package == c.file.Package && strings.EqualFold(plainName(other), plainName(c.function)) {
				c.benchmark += "2"
			}
		}
	}
}

func plainName(f function) (name string) {
	for part := range strings.FieldsFuncSeq(f.name(), func(r rune) bool { return strings.ContainsRune("(*).", r) }) {
		name += refactor.UpperFirst(part)
	}
	return name
}

// paramNames returns those of the fields that hold a call's arguments.
func (f function) paramNames() (names []string) {
	for i, param := range f.params() {
		if names = append(names, param.Name()); param.Name() == "" || param.Name() == "_" {
			names[i] = "arg" + strconv.Itoa(i)
		}
	}
	return names
}

// A draft is the parts of a benchmark's source.
type draft struct {
	*goFile
	load, call string // statements; the latter is given the arguments as c
}

// newDraft is for data that names what file does.
func (c *candidate) newDraft(file recorded.File) draft {
	d, names := draft{goFile: newGoFile(c.file.Package)}, c.paramNames()
	var fields, args []string
	for i, param := range c.params() {
		fields, args = append(fields, names[i]+" "+d.typeName(param.Type())), append(args, "c."+names[i])
	}
	callee := c.decl.Name.Name
	if c.decl.Recv != nil {
		callee, args = args[0]+"."+callee, args[1:]
	}
	if c.object().Signature().Variadic() {
		args[len(args)-1] += "..."
	}
	d.call = callee + "(" + strings.Join(args, ", ") + ")"
	listed := make(map[string]string)
	for name, t := range file.Types {
		listed[name] = "new(" + recorded.Spell(t, d.qualify) + ")"
	}
	for name, whole := range file.Funcs {
		listed[name] = d.qualify(whole)
	}
	for name, whole := range file.Variables {
		listed[name] = "&" + d.qualify(whole)
	}
	table := "nil"
	if len(listed) > 0 {
		table = "recordedNames{\n"
		for _, name := range slices.Sorted(maps.Keys(listed)) {
			table += fmt.Sprintf("%q: %s,\n", name, listed[name])
		}
		table += "}"
	}
	d.load = fmt.Sprintf("calls := loadRecorded[struct {\n%s\n}](b, %s)\n", strings.Join(fields, "\n"), table)
	return d
}

// source returns the file of a benchmark.
func (c *candidate) source(file recorded.File) []byte {
	d := c.newDraft(file)
	loop, next := "for b.Loop()", "c := calls.next(b)"
	if len(c.params()) == 0 {
		next = "calls.next(b)"
	}
	if n := c.object().Signature().Results().Len(); !allows(c.file.Package, "go1.24") {
		if loop = "b.ResetTimer()\nfor i := 0; i < b.N; i++"; n > 0 { // or the compiler might drop the work
			d.call = fmt.Sprintf("result%s := %s\n%s.KeepAlive(result)", strings.Repeat(", _", n-1), d.call, d.use("runtime"))
		}
	}
	return d.text(fmt.Sprintf("// %[1]s replays calls of %[2]s from a real run.\n// If the types of the arguments change, record again with \"hotline record\".\nfunc %[1]s(b *%[3]s.B) {\n%[4]sb.ReportAllocs()\n%[5]s {\n%[6]s\n%[7]s\n}\n}\n",
		c.benchmark, c.name(), d.use("testing"), d.load, loop, next, d.call))
}

func (c *candidate) sourcePath() string {
	return filepath.Join(c.file.Package.Listed.Dir, strings.ToLower(strings.TrimPrefix(c.benchmark, benchmarkPrefix))+recorded.SourceSuffix)
}

// loaderFiles returns those that a benchmark with some data needs beside its own.
func (c *candidate) loaderFiles(data recorded.File) []edit.Change {
	pkg := c.file.Package
	files := []edit.Change{{Path: loaderPath(pkg, "recorded"), After: replayFile(pkg, "replay.go")}}
	if data.Types["*"+capture.Response] != nil {
		files = append(files, edit.Change{Path: loaderPath(pkg, "recorded_http"), After: replayFile(pkg, "http.go")})
	}
	return files
}

// loaderPath passes over a file that the user has written, which --force must not replace.
func loaderPath(pkg *source.Package, name string) string {
	for ; ; name += "_loader" {
		path := filepath.Join(pkg.Listed.Dir, name+"_test.go")
		if text, _ := edit.ReadDisk(path); text == nil || bytes.Contains(text, []byte(generatedMark)) {
			return path
		}
	}
}

func (c *candidate) files() []edit.Change {
	return append([]edit.Change{
		{Path: c.sourcePath(), After: c.source(c.data)},
		{Path: recorded.FileOf(c.file.Package.Listed.Dir, c.benchmark), After: c.data.Text},
	}, c.loaderFiles(c.data)...)
}

// write puts all files in place or none, and returns the directory that holds them, if the user has asked for that.
func (r *recorder) write(chosen []*candidate) (root string, err error) {
	if r.options.Dir != "" {
		root = r.Workspace.Path(r.options.Dir)
	} else if r.options.Write {
		root = r.Project.Root
	}
	if root == "" || len(chosen) == 0 {
		return "", nil
	}
	var changes []edit.Change
	var existing []string
	for _, c := range chosen {
		for _, f := range c.files() {
			name := r.Project.Relative(f.Path)
			f.Path = filepath.Join(root, filepath.FromSlash(name))
			if f.Before, err = edit.ReadDisk(f.Path); err != nil {
				return "", err
			}
			if bytes.Equal(edit.Normalize(f.Before), f.After) || slices.ContainsFunc(changes, func(other edit.Change) bool { return other.Path == f.Path }) {
				continue
			}
			if changes = append(changes, f); f.Before != nil {
				existing = append(existing, name)
			}
		}
	}
	if len(existing) > 0 && !r.options.Force {
		return "", fmt.Errorf("nothing was written, as that would replace %s\nto replace files, add --force; to write elsewhere, use -o DIR", result.SomeOf(existing, 4))
	}
	return root, edit.Write(changes)
}
