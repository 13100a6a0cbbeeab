package workload

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/source"
)

// BenchmarkCode returns, for each benchmark function of a package, its code and
// that of all it uses from test files, without comments and layout.
func BenchmarkCode(tree edit.Tree, pkg *gotool.Package) map[string]string {
	tokens := make(map[string][]string) // by declared name; a method goes with its type
	var benchmarks []string
	for _, path := range pkg.TestSources() {
		content, _ := tree.Read(path)
		file, err := source.Parse(path, content)
		if err != nil {
			continue // the build reports it
		}
		for _, decl := range file.Syntax.Decls {
			names := source.DeclaredNames(decl)
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil {
				receiver, _, _ := strings.Cut(source.FunctionName(fn), ".")
				names = []string{strings.Trim(receiver, "(*)")}
			} else if ok && IsBenchmark(fn) {
				benchmarks = append(benchmarks, fn.Name.Name)
			}
			for _, name := range names {
				tokens[name] = append(tokens[name], tokenize(file.Source(decl))...)
			}
		}
	}
	code := make(map[string]string)
	for _, benchmark := range benchmarks {
		used := map[string]bool{benchmark: true}
		for queue := []string{benchmark}; len(queue) > 0; queue = queue[1:] {
			for _, word := range tokens[queue[0]] {
				if tokens[word] != nil && !used[word] && word != "_" {
					used[word], queue = true, append(queue, word)
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(used)) {
			code[benchmark] += strings.Join(tokens[name], " ")
		}
	}
	return code
}

func tokenize(text string) []string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), []byte(text), nil, 0)
	var words []string
	for {
		switch _, tok, literal := s.Scan(); {
		case tok == token.EOF:
			return words
		case tok.IsLiteral():
			words = append(words, literal)
		case tok != token.SEMICOLON && tok != token.COMMA:
			words = append(words, tok.String())
		}
	}
}
