// Package guard refuses a run whose outputs would destroy an input, a source file or each other.
// It looks before anything is written, and compares files, not their names.
package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hotline/hotline/internal/rundir"
)

// A Run is what one command reads and writes.
type Run struct {
	Command string
	// Inputs are the paths that it may read. One that is no file does no harm.
	Inputs []string
	// InputDirs are the folders in which it may read any file.
	InputDirs []string
	// HasUnseenInputs means that some input has no name to check, as what a pipe is fed from.
	HasUnseenInputs bool
	// Stdin and Stdout count if they are redirected to files. They may be nil.
	Stdin, Stdout *os.File

	Outputs []Output
	// Folder is the run folder that --out names, if any.
	Folder string
}

// An Output is a file that a flag writes.
type Output struct {
	Flag, Path string
	Kind       Kind
}

// Check returns an error that names the first file that would be lost.
func (r Run) Check(ctx context.Context) error {
	c := checker{Run: r, stdin: openFile(r.Stdin)}
	for _, path := range r.Inputs {
		c.inputs = append(c.inputs, locate(path))
	}
	for _, path := range r.InputDirs {
		c.inputDirs = append(c.inputDirs, locate(path))
	}
	if r.Folder != "" {
		if err := c.checkFolder(); err != nil {
			return err
		}
	}
	for _, o := range r.Outputs {
		if err := c.checkOutput(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

type checker struct {
	Run
	stdin, folder     file
	inputs, inputDirs []file
	earlier           []file // what the new run removes from the folder
	written           []claim
	sources           sources
}

// A claim is a file that an output has taken.
type claim struct {
	file
	flag string
}

func (c *checker) isInput(f file) bool { return f.is(c.stdin) || slices.ContainsFunc(c.inputs, f.is) }

func (c *checker) checkFolder() error {
	dir := filepath.Clean(c.Folder)
	if !filepath.IsAbs(dir) { // as Workspace.Path reads it, from the real working directory
		dir = filepath.Join(resolve("."), dir)
	}
	c.folder = locate(dir)
	for _, name := range rundir.Replaced(dir) {
		f, what := locate(filepath.Join(dir, name)), ""
		switch {
		case f.info == nil:
			continue
		case c.isInput(f) || slices.ContainsFunc(c.inputDirs, func(in file) bool { return c.folder.holds(in) && in.holds(f) }):
			what = "a file that this run uses"
		case f.is(openFile(c.Stdout)):
			what = "where standard output goes"
		default:
			what = c.sources.builtFrom(f)
		}
		if what != "" {
			return fmt.Errorf("--out %s would replace %s, %s\nname another folder", c.Folder, filepath.Join(c.Folder, name), what)
		}
		c.earlier = append(c.earlier, f)
	}
	return nil
}

func (c *checker) checkOutput(ctx context.Context, o Output) error {
	f := locate(o.Path)
	if f.info != nil && f.info.IsDir() {
		return fmt.Errorf("%s %s is a directory\nname a file", o.Flag, o.Path)
	} else if f.info != nil && !f.info.Mode().IsRegular() {
		return nil // a device or a pipe holds nothing
	}
	if rival := c.rivalFor(o, f); rival != "" {
		return fmt.Errorf("%s %s would replace a file that %s writes too\nname another", o.Flag, o.Path, rival)
	}
	c.written = append(c.written, claim{f, o.Flag})
	if c.isInput(f) {
		return fmt.Errorf("%s %s would replace a file that this run uses\nname another", o.Flag, o.Path)
	} else if f.info == nil {
		return checkWritable(o)
	} else if what := c.sources.builtFrom(f); what != "" {
		return fmt.Errorf("%s %s would replace %s\nname another file", o.Flag, o.Path, what)
	} else if f.info.Size() == 0 || o.Kind.wrote(o.Path) {
		return nil
	} else if what := c.doubt(ctx, f); what != "" {
		return fmt.Errorf("%s %s would replace %s\nname another file, or remove that one first", o.Flag, o.Path, what)
	}
	return nil
}

// rivalFor names the other output that writes f, if there is one.
func (c *checker) rivalFor(o Output, f file) string {
	if i := slices.IndexFunc(c.written, func(other claim) bool { return f.is(other.file) }); i >= 0 {
		return c.written[i].flag
	} else if f.is(openFile(c.Stdout)) && !isStreamName(o.Path) {
		return "standard output"
	} else if c.Folder == "" {
		return ""
	}
	name, err := filepath.Rel(c.folder.real, f.real)
	if name = filepath.ToSlash(name); o.Kind == Patch && name == rundir.PatchName {
		return "" // both write the same
	}
	if f.holds(c.folder) || err == nil && rundir.MayWrite(c.Command, name) || slices.ContainsFunc(c.earlier, f.is) {
		return "--out"
	}
	return ""
}

// doubt says why a file that hotline did not write may be needed, or returns "".
func (c *checker) doubt(ctx context.Context, f file) string {
	switch {
	case slices.ContainsFunc(c.inputDirs, func(dir file) bool { return dir.holds(f) }):
		return "a file in a folder that this run uses"
	case c.HasUnseenInputs:
		return "a file that this run may be reading through a pipe"
	case linkCount(f) > 1:
		return "a file that also has another name"
	}
	return c.sources.belongsTo(ctx, f)
}

// checkWritable finds out before a long run what would spoil it afterwards.
func checkWritable(o Output) error {
	dir := filepath.Dir(o.Path)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s %s: there is no directory %s\ncreate it, or name another file", o.Flag, o.Path, dir)
	}
	probe, err := os.CreateTemp(dir, ".hotline-")
	if err != nil {
		return fmt.Errorf("%s %s cannot be written: %w", o.Flag, o.Path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// A Kind is a form of output.
type Kind int

// The kinds.
const (
	Page Kind = iota
	Comment
	SARIF
	Patch
	Results
	Percentiles
	Timings
	Recording
)

// openings tell how each kind begins. A recording has none, as it cannot be made again.
var openings = map[Kind]*regexp.Regexp{
	Page:        regexp.MustCompile(`(?s)^<!doctype html>.*<title>hotline `),
	Comment:     regexp.MustCompile(`^<!-- hotline `),
	SARIF:       regexp.MustCompile(`(?s)^\{\s*"\$schema": "[^"]*sarif.*"name": "hotline"`),
	Patch:       regexp.MustCompile(`^(diff --git|--- )`),
	Results:     regexp.MustCompile(`(?s)^\{"attack":|^.{1,8}\x06Result`), // the latter is vegeta's own encoding
	Percentiles: regexp.MustCompile(`^Percentage served,`),
	Timings:     regexp.MustCompile(`^starttime\tseconds\t`),
}

// wrote reports whether a file holds an earlier output of this kind, which the next is meant to replace.
func (k Kind) wrote(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 1024))
	return openings[k] != nil && openings[k].Match(start)
}
