package gotool

import (
	"bytes"
	"go/scanner"
	"go/token"
	"slices"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// WithTrueLines returns a version in which the //line directives of the user's packages are plain comments. Profiles and the
// compiler then name the lines of the Go files. A directive may name a file that does not exist, and a profile keeps only one file for each function.
func (p *Project) WithTrueLines(version edit.Snapshot) edit.Snapshot {
	var files []string
	for _, pkg := range p.Packages {
		if p.Owns(pkg) && p.CanOverlay(pkg) && !pkg.Standard {
			files = slices.Concat(files, pkg.Sources(), pkg.TestSources())
		}
	}
	return WithTrueLines(version, files)
}

// WithTrueLines does that for some files.
func WithTrueLines(version edit.Snapshot, files []string) edit.Snapshot {
	edits := make(edit.Tree)
	for _, path := range files {
		text, _ := version.Read(path) // the build reports a file that cannot be read
		if plain := disarmLineDirectives(text); !bytes.Equal(plain, text) {
			edits[path] = plain
		}
	}
	return version.With(edits)
}

// disarmLineDirectives moves no byte.
func disarmLineDirectives(text []byte) []byte {
	if !bytes.Contains(text, []byte("//line ")) && !bytes.Contains(text, []byte("/*line ")) {
		return text
	}
	plain, file := slices.Clone(text), token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	s.Init(file, text, nil, scanner.ScanComments)
	for pos, tok, comment := s.Scan(); tok != token.EOF; pos, tok, comment = s.Scan() {
		if tok == token.COMMENT && bytes.HasPrefix([]byte(comment[2:]), []byte("line ")) {
			plain[file.Offset(pos)+2] = 'L'
		}
	}
	return plain
}
