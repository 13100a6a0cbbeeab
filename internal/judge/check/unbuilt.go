package check

import (
	"bytes"
	"fmt"
	"go/scanner"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

var ignoreConstraint = regexp.MustCompile(`(?m)^//(go:build| \+build) ignore\s*$`)

// mayAlterAnotherBuild reports whether a change to a Go file that this build leaves out can
// matter: with other tags, on another system, in another module, or to those who imported its package.
func mayAlterAnotherBuild(f edit.Change, packages []*gotool.Package) bool {
	isIgnored := func(text []byte) bool { return text == nil || ignoreConstraint.Match(text) }
	if isIgnored(f.Before) && isIgnored(f.After) || slices.Equal(tokensOf(f.Before), tokensOf(f.After)) {
		return false
	}
	isGone := f.After == nil && !slices.ContainsFunc(packages, func(pkg *gotool.Package) bool { return pkg.Dir == filepath.Dir(f.Path) })
	return !isHidden(f.Path, packages) && !(isGone && slices.Contains(partsInModule(f.Path, packages), "internal"))
}

// isHidden reports whether the go command skips a file, for its name or that of a directory.
func isHidden(path string, packages []*gotool.Package) bool {
	return slices.ContainsFunc(partsInModule(path, packages), func(part string) bool { return part[0] == '_' || part[0] == '.' })
}

// partsInModule splits a file's path below the innermost of the modules of packages that holds it.
func partsInModule(path string, packages []*gotool.Package) []string {
	root := ""
	for _, pkg := range packages {
		if pkg.Module != nil && len(pkg.Module.Dir) > len(root) && edit.Within(pkg.Module.Dir, path) {
			root = pkg.Module.Dir
		}
	}
	if root == "" {
		return nil
	}
	return strings.Split(edit.Relative(root, path), "/")
}

// tokensOf returns a file's code, with the comments that a compiler reads.
func tokensOf(text []byte) (tokens []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
	usesC := bytes.Contains(text, []byte(`"C"`))
	for {
		switch _, kind, literal := s.Scan(); {
		case kind == token.EOF:
			return tokens
		case kind != token.COMMENT || usesC || strings.HasPrefix(literal, "//go:"):
			tokens = append(tokens, kind.String()+strings.TrimSpace(literal))
		}
	}
}

// unbuiltGaps describes the changed source files that no compiler has seen.
func (c *Checker) unbuiltGaps(change *Built) (gaps []string) {
	var removed, excluded []string
	for _, path := range change.files.unbuilt {
		if text, _ := change.To.Read(path); text == nil {
			removed = append(removed, c.Project.Relative(path))
		} else {
			excluded = append(excluded, c.Project.Relative(path))
		}
	}
	if len(excluded) > 0 {
		gaps = append(gaps, fmt.Sprintf("this build leaves out %s; judge that part on its own, with the --tags, on the system or in the module that it is for", list(excluded)))
	}
	if len(removed) > 0 {
		gaps = append(gaps, fmt.Sprintf("the change removes %s, which other builds or modules may need; make that a change of its own", list(removed)))
	}
	return gaps
}
