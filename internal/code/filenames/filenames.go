// Package filenames tells from its string literals which files some Go code may open. A Finder gives each such Literal.
package filenames

import (
	"cmp"
	"context"
	"errors"
	"go/ast"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/edge"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/gotool"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Finder searches one version of the code.
type Finder struct {
	Version edit.Snapshot

	literals map[string][]Literal // by source file
	program  *source.Program
	flow     *pathFlow
}

// A Literal is a string in the code.
type Literal struct {
	Value string
	At    token.Position
}

// Readers returns the packages with a literal that may stand for a file and can reach a call that opens it, and one such literal.
func (f *Finder) Readers(ctx context.Context, tool *gotool.Tool, packages []*gotool.Package, file string) (readers []*gotool.Package, first Literal, err error) {
	for _, pkg := range packages {
		mentions := f.Mentions(pkg.Sources(), file)
		if len(mentions) > 0 && f.flow == nil {
			sound := slices.DeleteFunc(slices.Clone(packages), func(p *gotool.Package) bool { return p.Error != nil || len(p.Sources()) == 0 })
			if f.program, err = source.Load(ctx, tool, f.Version, gotool.ImportPaths(sound)...); errors.As(err, new(*gotool.Error)) {
				f.program = new(source.Program) // so every literal counts
			} else if err != nil {
				return nil, first, err
			}
			f.flow = newPathFlow(f.program)
		}
		i := slices.IndexFunc(mentions, func(l Literal) bool {
			typed := f.program.File(l.At.Filename)
			return typed == nil || f.flow.isOpened(typed, l.At.Offset)
		})
		if i >= 0 {
			readers, first = append(readers, pkg), cmp.Or(first, mentions[i])
		}
	}
	return readers, first, nil
}

// Mentions returns the literals in sources that may stand for a file.
func (f *Finder) Mentions(sources []string, file string) (found []Literal) {
	for _, path := range sources {
		for _, l := range f.literalsOf(path) {
			if mayName(l.Value, filepath.Dir(path), file) {
				found = append(found, l)
			}
		}
	}
	return found
}

// literalsOf leaves out the paths of imports and the tags of fields.
func (f *Finder) literalsOf(path string) []Literal {
	if literals, ok := f.literals[path]; ok {
		return literals
	}
	var literals []Literal
	for _, file := range source.ParseAll(f.Version, []string{path}) {
		for c := range file.Cursor.Preorder((*ast.BasicLit)(nil)) {
			node := c.Node().(*ast.BasicLit)
			value, err := strconv.Unquote(node.Value)
			if kind := c.ParentEdgeKind(); err == nil && node.Kind == token.STRING && kind != edge.ImportSpec_Path && kind != edge.Field_Tag {
				literals = append(literals, Literal{value, file.Package.Fset.PositionFor(node.Pos(), false)})
			}
		}
	}
	if f.literals == nil {
		f.literals = make(map[string][]Literal)
	}
	f.literals[path] = literals
	return literals
}

var (
	formatVerb = regexp.MustCompile(`%[0-9]*[a-z]`)
	// Code that names the directory or the extension of one of these seldom means that file.
	aboutProject = regexp.MustCompile(`(?i)\.(patch|diff)$|^(readme|license|licence|changelog|contributing|notice|authors|contributors|\.git.*)(\.(txt|md|rst|adoc))?$`)
)

// mayName reports whether a literal in the code of dir is a file's name, a pattern
// or a format that matches it, its extension, or a directory that holds it.
func mayName(literal, dir, file string) bool {
	name, last := filepath.Base(file), path.Base(filepath.ToSlash(literal))
	if last == name {
		return true
	}
	if aboutProject.MatchString(name) {
		return false
	}
	// Only the directories that part from the code's own way down count.
	folders := strings.Split(edit.Relative(edit.CommonDir(dir, file), filepath.Dir(file)), "/")
	parts := slices.DeleteFunc(strings.Split(path.Clean(filepath.ToSlash(literal)), "/"), func(part string) bool {
		return part == "" || part == "." || part == ".." || strings.ContainsAny(part, "*%?")
	})
	pattern := formatVerb.ReplaceAllString(last, "*")
	if pattern == filepath.Ext(name) && pattern != "" {
		pattern, parts = "*"+pattern, nil
	}
	if !strings.ContainsAny(pattern, "*?") || strings.Trim(pattern, "*?.") == "" {
		return len(parts) > 0 && slices.Contains(folders, parts[len(parts)-1])
	}
	if matches, _ := path.Match(pattern, name); !matches {
		return false
	}
	if len(parts) > 0 {
		return slices.Contains(strings.Split(filepath.ToSlash(file), "/"), parts[len(parts)-1])
	}
	return strings.Contains(pattern, ".") && !slices.ContainsFunc(folders, func(folder string) bool { return len(folder) > 1 && folder[0] == '.' })
}
