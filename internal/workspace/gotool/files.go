package gotool

import (
	"cmp"
	"go/scanner"
	"go/token"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// IsSource reports whether a file is an input to a build, by its name.
func IsSource(path string) bool {
	return (filepath.Ext(path) == ".go" || filepath.Ext(path) == ".pgo" || IsModuleFile(path) || IsForeign(path)) && !IsTestData(path)
}

// IsForeign reports whether a file holds C, assembly or other code that is not Go, by its name.
func IsForeign(path string) bool {
	return slices.Contains([]string{
		".s", ".S", ".sx", ".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".m",
		".f", ".F", ".for", ".f90", ".swig", ".swigcxx", ".syso",
	}, filepath.Ext(path))
}

// IsLibrary reports whether a file holds compiled code that C code may link to, by its name.
func IsLibrary(path string) bool {
	return slices.Contains([]string{".a", ".so", ".dylib", ".o"}, filepath.Ext(path))
}

// IsModuleFile reports whether a file decides the versions of dependencies.
func IsModuleFile(path string) bool {
	return slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt"}, filepath.Base(path))
}

// IsTestData reports whether a file lies in a testdata directory of its module.
func IsTestData(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "testdata" {
			return true
		}
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return false
}

// IsTest reports whether a file is a test or its data.
func IsTest(path string) bool { return strings.HasSuffix(path, "_test.go") || IsTestData(path) }

// IsBuiltFrom reports whether a difference that neither side has can alter how any of packages is built.
func IsBuiltFrom(packages []*Package, u edit.Unapplied) bool {
	return u.Why != edit.OtherMode && (IsSource(u.Path) || slices.ContainsFunc(packages, func(pkg *Package) bool {
		mayInclude := u.Why == edit.Submodule && len(pkg.CgoFiles) > 0 && !pkg.Standard
		return mayInclude || slices.ContainsFunc(pkg.Inputs(), func(file string) bool { return edit.Within(u.Path, file) })
	}))
}

// A FileLog lists the files that a process has used, by their absolute paths.
type FileLog struct {
	Opened  []string
	Statted []string // which includes those that it renamed others to
}

// ParseFileLog reads the format of -test.testlogfile, for a process that started in dir.
func ParseFileLog(log []byte, dir string) (files FileLog) {
	seen := make(map[string]bool)
	for line := range strings.Lines(string(log)) {
		action, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		switch path = filepath.Clean(path); {
		case action == "chdir":
			dir = path
		case seen[action+path]:
		case action == "open":
			files.Opened = append(files.Opened, path)
		case action == "stat":
			files.Statted = append(files.Statted, path)
		}
		seen[action+path] = true
	}
	return files
}

var embedPattern = regexp.MustCompile("\"(\\\\.|[^\"])*\"|`[^`]*`|\\S+")

// Tokens yields the tokens of Go source, which need not compile. Of comments it
// yields only each pattern of a go:embed directive, unquoted, as a token.COMMENT.
func Tokens(text []byte) iter.Seq2[token.Token, string] {
	return func(yield func(token.Token, string) bool) {
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
		for {
			_, tok, literal := s.Scan()
			if tok == token.EOF || tok != token.COMMENT && !yield(tok, literal) {
				return
			}
			patterns, isDirective := strings.CutPrefix(literal, "//go:embed")
			if !isDirective {
				continue
			}
			for _, pattern := range embedPattern.FindAllString(patterns, -1) {
				unquoted, _ := strconv.Unquote(pattern)
				if !yield(tok, strings.TrimPrefix(cmp.Or(unquoted, pattern), "all:")) {
					return
				}
			}
		}
	}
}
