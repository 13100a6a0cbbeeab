package analysis

import (
	"cmp"
	"go/ast"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A use is a line of the user's that names something of a dependency.
type use struct {
	at    hotspot.Frame
	words []string // of the name
}

// uses are by the dependency's package. They tell which line brings in code, such
// as a middleware, that runs with no line of the user's above it.
type uses struct {
	project   *gotool.Project
	byPackage map[string][]use
}

func findUses(project *gotool.Project) *uses {
	u := &uses{project, map[string][]use{}}
	if project == nil {
		return u
	}
	names := make(map[string]string)
	for _, pkg := range project.Packages {
		if !pkg.Standard && !project.Owns(pkg) {
			names[pkg.ImportPath] = pkg.Name
		}
	}
	for _, pkg := range project.Packages {
		if !project.Owns(pkg) || !slices.ContainsFunc(pkg.Imports, func(path string) bool { return names[path] != "" }) {
			continue
		}
		for _, path := range pkg.Sources() {
			text, _ := project.Disk.Read(path)
			if file, err := source.Parse(path, text); err == nil {
				u.addFile(file, names)
			}
		}
	}
	return u
}

func (u *uses) addFile(file *source.File, names map[string]string) {
	imported := make(map[string]string)
	for _, spec := range file.Syntax.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		if name := names[path]; name != "" && spec.Name != nil {
			imported[spec.Name.Name] = path
		} else if name != "" {
			imported[name] = path
		}
	}
	// A name in a function's body does something. One in a declaration is mostly a type.
	for c := range file.Cursor.Preorder((*ast.SelectorExpr)(nil)) {
		selector := c.Node().(*ast.SelectorExpr)
		qualifier, _ := selector.X.(*ast.Ident)
		if _, runs := source.Statement(c); runs && qualifier != nil && imported[qualifier.Name] != "" {
			line, path := file.Line(selector.Pos()), imported[qualifier.Name]
			at := hotspot.Frame{Function: file.Syntax.Name.Name + "." + file.FunctionAt(line), File: file.Path, Line: line, Owner: hotspot.User}
			u.byPackage[path] = append(u.byPackage[path], use{at, wordsOf(selector.Sel.Name)})
		}
	}
}

// of returns the uses of a frame's package.
func (u *uses) of(frame hotspot.Frame) []use {
	if frame.Owner != hotspot.Dependency || u.project == nil {
		return nil
	}
	if pkg := u.project.PackageOf(frame.File); pkg != nil {
		return u.byPackage[pkg.ImportPath]
	}
	slash := strings.LastIndex(strings.Split(frame.Function, "[")[0], "/") + 1
	name, _, _ := strings.Cut(frame.Function[slash:], ".")
	return u.byPackage[frame.Function[:slash]+strings.ReplaceAll(name, "%2e", ".")]
}

var (
	wordOfName = regexp.MustCompile(`[A-Z]?[a-z]{3,}`)
	emptyWords = []string{"default", "func", "serve", "handler", "handle", "write", "writer", "read", "reader", "response", "request", "with", "main"}
)

// wordsOf returns the words of an identifier that say what it is for.
func wordsOf(name string) (words []string) {
	for _, word := range wordOfName.FindAllString(name, -1) {
		if word = strings.ToLower(word); len(word) > 3 && !slices.Contains(emptyWords, word) {
			words = append(words, word)
		}
	}
	return words
}

// LineFor returns the line that brings in the innermost package of a stack that the user
// names, and where in the stack that package's work begins.
func (a *Analyzer) LineFor(stack hotspot.Stack) (at hotspot.Frame, from int, ok bool) {
	at, from, candidates := a.uses().search(stack)
	return at, from, candidates > 0
}

func (a *Analyzer) uses() *uses {
	if a.usesFound == nil {
		a.usesFound = findUses(a.Project)
	}
	return a.usesFound
}

// search also returns how many lines it could have been. One that shares a word with a function or its file decides.
func (u *uses) search(stack hotspot.Stack) (at hotspot.Frame, from, candidates int) {
	for i, frame := range slices.Backward(stack) {
		found := u.of(frame)
		if len(found) == 0 || candidates > 0 && found[0].at != at {
			continue
		}
		if candidates == 0 {
			at, from, candidates = found[0].at, i, len(found)
		}
		_, name, _ := strings.Cut(frame.ShortName(), ".")
		words := wordsOf(name + " " + path.Base(frame.File))
		if j := slices.IndexFunc(found, func(named use) bool {
			return slices.ContainsFunc(named.words, func(word string) bool { return slices.Contains(words, word) })
		}); j >= 0 {
			return found[j].at, i, 1
		}
	}
	return at, from, candidates
}

// broughtInBy returns the line that brings in the dependency in which a finding's
// cost arises, unless that is the finding's own.
func (u *uses) broughtInBy(f *Ranked) (hotspot.Frame, bool) {
	heaviest := slices.MaxFunc(f.Samples, func(a, b hotspot.Sample) int { return cmp.Compare(a.Share.Weight(), b.Share.Weight()) })
	isHere := func(named use) bool { return named.at.File == f.File && named.at.Line == f.Line }
	if slices.ContainsFunc(heaviest.Callees, func(frame hotspot.Frame) bool { return slices.ContainsFunc(u.of(frame), isHere) }) {
		return hotspot.Frame{}, false
	}
	at, _, candidates := u.search(heaviest.Callees)
	return at, candidates == 1
}
