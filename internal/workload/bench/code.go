package bench

import (
	"context"
	"go/ast"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Code is a benchmark function with all that it uses from test files, and all there that runs before it.
type Code struct {
	Text    string   // without comments and layout
	Imports []string // the paths of the packages that it names
	strings []string // its literals and embed patterns
}

// BenchmarkCode returns the code of each benchmark function of a package.
func BenchmarkCode(tree edit.Snapshot, pkg *gotool.Package) map[string]Code {
	files := source.ParseAll(tree, pkg.TestSources())
	imports := make(map[string][]string)
	for _, file := range files {
		for _, spec := range file.Syntax.Imports {
			imports[source.ImportName(spec)] = append(imports[source.ImportName(spec)], source.ImportPath(spec))
		}
	}
	all := make(map[string]Code)
	declarations := source.DeclarationsIn(files)
	for benchmark, found := range declarations {
		if fn, ok := found[0].Node().(*ast.FuncDecl); !ok || fn.Recv != nil || !IsBenchmark(fn) {
			continue
		}
		var words []string
		for _, name := range slices.Sorted(slices.Values(declarations.Closure(benchmark, "init", "TestMain"))) {
			for _, decl := range declarations[name] {
				start := decl.Node().Pos()
				if general, ok := decl.Node().(*ast.GenDecl); ok && general.Doc != nil {
					start = general.Doc.Pos() // for its embed directives
				}
				words = append(words, tokenize(decl.File.Between(start, decl.Node().End()))...)
			}
		}
		code := Code{Text: strings.Join(words, " "), Imports: slices.Clone(imports["."])}
		slices.Sort(words)
		for _, word := range slices.Compact(words) {
			if text, err := strconv.Unquote(word); err == nil {
				code.strings = append(code.strings, text)
			} else if word != "." && word != "_" {
				code.Imports = append(code.Imports, imports[word]...)
			}
		}
		all[benchmark] = code
	}
	return all
}

// Names reports whether a string in the code may lead to a file, given by its path from the
// package. Paths are often joined from parts, so the string's last element decides: it is the
// file's name, a pattern for that or, unless the file is source, a folder on the way to it.
func (c Code) Names(file string) bool {
	folders := strings.Split(filepath.ToSlash(file), "/")
	name, folders := folders[len(folders)-1], folders[:len(folders)-1]
	return slices.ContainsFunc(c.strings, func(text string) bool {
		// "corpus/*" and "corpus/%s" lead to all that is in corpus.
		last := path.Base(strings.TrimRight(formatVerb.ReplaceAllString(text, "*"), "*/"))
		matches, _ := path.Match(last, name)
		return matches || !gotool.IsSource(file) && last != ".." && slices.Contains(folders, last)
	})
}

var formatVerb = regexp.MustCompile(`%\d*[dsv]`)

// tokenize returns the words of source. Of comments it keeps only the patterns of embed directives, as strings.
func tokenize(text string) (words []string) {
	for tok, literal := range gotool.Tokens([]byte(text)) {
		switch {
		case tok == token.COMMENT:
			words = append(words, strconv.Quote(literal))
		case tok.IsLiteral():
			words = append(words, literal)
		case tok != token.SEMICOLON && tok != token.COMMA:
			words = append(words, tok.String())
		}
	}
	return words
}

// CodeOfTargets returns the code of each benchmark function in a version.
func CodeOfTargets(ctx context.Context, project *gotool.Project, version edit.Snapshot) (map[result.BenchmarkName]Code, error) {
	packages, err := project.TargetsIn(ctx, version)
	code := make(map[result.BenchmarkName]Code)
	for _, pkg := range packages {
		for name, c := range BenchmarkCode(version, pkg) {
			code[result.BenchmarkName{Package: pkg.ImportPath, Benchmark: name}] = c
		}
	}
	return code, err
}

// Edited returns those of benchmarks whose own code differs between two versions.
func Edited(ctx context.Context, project *gotool.Project, old, new edit.Snapshot, benchmarks []*workload.Benchmark) ([]*workload.Benchmark, error) {
	before, err := CodeOfTargets(ctx, project, old)
	if err != nil {
		return nil, err
	}
	after, err := CodeOfTargets(ctx, project, new)
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool { return before[b.Function()].Text == after[b.Function()].Text }), err
}
