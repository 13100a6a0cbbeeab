package check

import (
	"cmp"
	"context"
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

// namedFiles tells from its string literals which files some Go code may open.
type namedFiles struct {
	tree     edit.Snapshot
	literals map[string][]literal // by source file
	program  *source.Program
	flow     *pathFlow
}

type literal struct {
	value string
	at    token.Position
}

// readers returns the packages with a literal that may stand for a file and can reach a call that opens it, and one such literal.
func (n *namedFiles) readers(ctx context.Context, tool *gotool.Tool, packages []*gotool.Package, file string) (readers []*gotool.Package, first literal, err error) {
	for _, pkg := range packages {
		mentions := n.mentions(pkg.Sources(), file)
		if len(mentions) > 0 && n.flow == nil {
			sound := slices.DeleteFunc(slices.Clone(packages), func(p *gotool.Package) bool { return p.Error != nil || len(p.Sources()) == 0 })
			if n.program, err = source.Load(ctx, tool, n.tree, gotool.ImportPaths(sound)...); isComplaint(err) {
				n.program = new(source.Program) // so every literal counts
			} else if err != nil {
				return nil, first, err
			}
			n.flow = newPathFlow(n.program)
		}
		i := slices.IndexFunc(mentions, func(l literal) bool {
			typed := n.program.File(l.at.Filename)
			return typed == nil || n.flow.isOpened(typed, l.at.Offset)
		})
		if i >= 0 {
			readers, first = append(readers, pkg), cmp.Or(first, mentions[i])
		}
	}
	return readers, first, nil
}

// mentions returns the literals in sources that may stand for a file.
func (n *namedFiles) mentions(sources []string, file string) (found []literal) {
	for _, path := range sources {
		for _, l := range n.literalsOf(path) {
			if mayName(l.value, filepath.Dir(path), file) {
				found = append(found, l)
			}
		}
	}
	return found
}

// literalsOf leaves out the paths of imports and the tags of fields.
func (n *namedFiles) literalsOf(path string) []literal {
	if literals, ok := n.literals[path]; ok {
		return literals
	}
	var literals []literal
	for _, file := range source.ParseAll(n.tree, []string{path}) {
		for c := range file.Cursor.Preorder((*ast.BasicLit)(nil)) {
			node := c.Node().(*ast.BasicLit)
			value, err := strconv.Unquote(node.Value)
			if kind := c.ParentEdgeKind(); err == nil && node.Kind == token.STRING && kind != edge.ImportSpec_Path && kind != edge.Field_Tag {
				literals = append(literals, literal{value, file.Package.Fset.PositionFor(node.Pos(), false)})
			}
		}
	}
	if n.literals == nil {
		n.literals = make(map[string][]literal)
	}
	n.literals[path] = literals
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
