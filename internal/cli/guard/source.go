package guard

import (
	"context"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// sources tells the files of a user's project from others. It goes by where a
// file is, so it needs no build, and covers modules that the run is not about.
type sources struct {
	embeds map[string][]string // the patterns of go:embed, by directory
}

// builtFrom says what a file is to the go command and to tests, or returns "".
// Such a file is never replaced, whatever it holds.
func (s *sources) builtFrom(f file) string {
	for _, name := range []string{f.real, f.named} {
		root := gotool.ModuleOf(name)
		switch {
		case filepath.Ext(name) == ".pgo" && len(goFiles(filepath.Dir(name))) == 0: // it counts only beside a main package
		case gotool.IsSource(name) || filepath.Ext(name) == ".go":
			return "source code"
		case root != "" && gotool.IsTestData(name):
			return "source data of your tests"
		case root != "" && s.isEmbedded(root, name):
			return "source data that your code embeds"
		}
	}
	return ""
}

// otherSource matches the names of sources that the go command does not read, and that no output should have.
var otherSource = regexp.MustCompile(`(?i)\.(proto|tmpl|gotmpl|gohtml|templ|sql|sh|py|rs|js|ts|css|ya?ml|toml|mk|inc)$|^(readme|license|changelog|makefile|dockerfile|\.git|\.env)`)

// belongsTo says what else shows that a file is part of a project, or returns "".
func (s *sources) belongsTo(ctx context.Context, f file) string {
	root := gotool.ModuleOf(f.real)
	switch {
	case otherSource.MatchString(filepath.Base(f.real)):
		return "source code, by its name"
	case slices.Contains(strings.Split(filepath.ToSlash(f.real), "/"), ".git") || isTracked(ctx, f.real):
		return "source that git keeps"
	case root != "" && isNamedInCode(root, f.real):
		return "source data that your code names"
	}
	return ""
}

func goFiles(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".go") {
			names = append(names, filepath.Join(dir, entry.Name()))
		}
	}
	return names
}

func (s *sources) isEmbedded(root, name string) bool {
	for dir := filepath.Dir(name); ; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(s.embedPatterns(dir), func(pattern string) bool { return covers(pattern, edit.Relative(dir, name)) }) {
			return true
		} else if dir == root {
			return false
		}
	}
}

func (s *sources) embedPatterns(dir string) []string {
	patterns, known := s.embeds[dir]
	if known {
		return patterns
	}
	for _, name := range goFiles(dir) {
		patterns = append(patterns, tokens(name, token.COMMENT)...)
	}
	if s.embeds == nil {
		s.embeds = map[string][]string{}
	}
	s.embeds[dir] = patterns
	return patterns
}

// covers reports whether a pattern matches a relative path, or a folder above it.
func covers(pattern, relative string) bool {
	for ; relative != "." && relative != "/"; relative = path.Dir(relative) {
		if matches, _ := path.Match(pattern, relative); matches {
			return true
		}
	}
	return false
}

// isNamedInCode reports whether a string in a module's code may name a file that it reads as it runs:
// by its base name, by a pattern, or by a folder that holds it.
func isNamedInCode(root, name string) (found bool) {
	_ = filepath.WalkDir(root, func(code string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && code != root && (entry.Name() == "vendor" || entry.Name()[0] == '.') {
			return filepath.SkipDir
		} else if !strings.HasSuffix(code, ".go") {
			return nil
		}
		fromRoot, fromCode := edit.Relative(root, name), edit.Relative(filepath.Dir(code), name)
		for _, literal := range tokens(code, token.STRING) {
			unquoted, _ := strconv.Unquote(literal)
			text := path.Clean(unquoted)
			isName := strings.Trim(text, "*./") != "" // and not one that matches everything
			if found = isName && (path.Base(text) == filepath.Base(name) || covers(text, fromRoot) || covers(text, fromCode)); found {
				return filepath.SkipAll
			}
		}
		return nil
	})
	return found
}

// tokens returns the text of a Go file's tokens of one kind, as gotool.Tokens gives them.
func tokens(name string, kind token.Token) (found []string) {
	text, _ := os.ReadFile(name)
	for tok, literal := range gotool.Tokens(text) {
		if tok == kind {
			found = append(found, literal)
		}
	}
	return found
}

func isTracked(ctx context.Context, name string) bool {
	if _, found := edit.WorkTree(filepath.Dir(name)); !found {
		return false
	}
	args := []string{"--literal-pathspecs", "ls-files", "--error-unmatch", "--", filepath.Base(name)}
	outcome, err := proc.Run(ctx, proc.Command{Path: "git", Dir: filepath.Dir(name), Args: args})
	return err == nil && outcome.OK()
}
