package check

import (
	"go/scanner"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// namedFiles tells from its string literals which files some Go code may open.
type namedFiles struct {
	tree     edit.Snapshot
	literals map[string][]string // by source file
}

// names reports whether any of sources has a literal that may stand for a file.
func (n *namedFiles) names(sources []string, file string) bool {
	return slices.ContainsFunc(sources, func(source string) bool {
		return slices.ContainsFunc(n.literalsOf(source), func(literal string) bool { return mayName(literal, filepath.Dir(source), file) })
	})
}

// literalsOf leaves out the paths of imports.
func (n *namedFiles) literalsOf(source string) []string {
	if literals, ok := n.literals[source]; ok {
		return literals
	}
	text, _ := n.tree.Read(source) // the build reports a file that cannot be read
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	var literals []string
	pastImports := false
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		pastImports = pastImports || kind == token.FUNC || kind == token.VAR || kind == token.CONST
		if value, err := strconv.Unquote(literal); kind == token.STRING && err == nil && pastImports {
			literals = append(literals, value)
		}
	}
	if n.literals == nil {
		n.literals = make(map[string][]string)
	}
	n.literals[source] = literals
	return literals
}

var (
	formatVerb = regexp.MustCompile(`%[0-9]*[a-z]`)
	// Code that names the directory or the extension of a document seldom means that file.
	document = regexp.MustCompile(`(?i)\.(md|rst|adoc|patch|diff)$|^(readme|license|licence|changelog|notice|authors|contributors|\.git.*)(\.txt)?$`)
)

// mayName reports whether a literal in the code of dir is a file's name, a pattern
// or a format that matches it, its extension, or a directory that holds it.
func mayName(literal, dir, file string) bool {
	name, last := filepath.Base(file), path.Base(filepath.ToSlash(literal))
	if last == name {
		return true
	}
	if document.MatchString(name) {
		return false
	}
	pattern := formatVerb.ReplaceAllString(last, "*")
	if strings.HasPrefix(pattern, ".") && pattern == filepath.Ext(name) {
		return true
	}
	if matches, _ := path.Match(pattern, name); matches && strings.Trim(pattern, "*?.") != "" && strings.Contains(pattern, ".") {
		return true
	}
	// Only the directories that part from the code's own way down count.
	folders := strings.Split(edit.Relative(edit.CommonDir(dir, file), filepath.Dir(file)), "/")
	parts := strings.Split(path.Clean(filepath.ToSlash(literal)), "/")
	parts = slices.DeleteFunc(parts, func(part string) bool {
		return part == "" || part == "." || part == ".." || strings.ContainsAny(part, "*%")
	})
	return len(parts) > 0 && slices.Contains(folders, parts[len(parts)-1])
}
