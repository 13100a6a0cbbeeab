package gotool

import (
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// Locate returns the directory in which the go command understands all the
// targets, and the targets as patterns for it. Relative ones start at base.
func Locate(base string, targets []string) (dir string, patterns []string, err error) {
	type local struct{ dir, wildcard string }
	var locals []local
	for _, target := range targets {
		path, wildcard := splitWildcard(target)
		absolute := path
		if !filepath.IsAbs(path) {
			absolute = filepath.Join(base, path)
		}
		info, err := os.Stat(absolute)
		switch {
		case err == nil && info.IsDir() && path != "":
			if path, err = filepath.EvalSymlinks(absolute); err != nil {
				return "", nil, err
			}
			locals = append(locals, local{path, wildcard})
		case err == nil:
			return "", nil, fmt.Errorf("%s is a file, not a package\nname its directory: %s", target, dotted(filepath.Dir(target)))
		case isLocal(target):
			return "", nil, fmt.Errorf("there is no directory %s\nname a directory or an import path", path)
		default:
			patterns = append(patterns, target)
		}
	}
	if len(locals) == 0 {
		return base, patterns, checkLanguageVersion(base)
	}
	dir = locals[0].dir
	if root, ok := findUp(dir, "go.mod"); ok {
		dir = root
	}
	for _, l := range locals {
		root, _ := findUp(l.dir, "go.mod")
		if _, workspace := findUp(l.dir, "go.work"); root != dir && l.dir != dir && !workspace && os.Getenv("GOWORK") == "" {
			return "", nil, errors.New("the targets lie in different modules\nrun hotline once for each, or join them in a go.work file")
		}
		patterns = append(patterns, workspacePatterns(dir, l.dir, l.wildcard)...)
	}
	return dir, patterns, checkLanguageVersion(dir)
}

// workspacePatterns spells path+wildcard as seen from dir. The go command
// refuses "./..." above a workspace's modules, so there it names each of them.
func workspacePatterns(dir, path, wildcard string) []string {
	pattern := func(path string) string { return dotted(edit.Relative(dir, path)) + wildcard }
	_, inModule := findUp(path, "go.mod")
	root, inWorkspace := findUp(path, "go.work")
	if inModule || !inWorkspace || wildcard != "/..." {
		return []string{pattern(path)}
	}
	var patterns []string
	used, _ := localModules(filepath.Join(root, "go.work"))
	for _, module := range used {
		if edit.Within(path, module) {
			patterns = append(patterns, pattern(module))
		}
	}
	if len(patterns) == 0 {
		return []string{pattern(path)}
	}
	return patterns
}

// splitWildcard splits "a/b/..." into "a/b" and "/...".
func splitWildcard(target string) (path, wildcard string) {
	before, _, found := strings.Cut(target, "...")
	if !found {
		return target, ""
	}
	slash := strings.LastIndexAny(before, `/`+string(filepath.Separator))
	if slash < 0 {
		return "", target
	}
	return target[:slash], filepath.ToSlash(target[slash:])
}

func isLocal(pattern string) bool { return strings.HasPrefix(pattern, ".") || filepath.IsAbs(pattern) }

func dotted(path string) string {
	if path == "." || path == ".." || strings.HasPrefix(path, "../") || filepath.IsAbs(path) {
		return path
	}
	return "./" + path
}

// ModuleOf returns the root of the module that holds a file, or "".
func ModuleOf(file string) string {
	root, _ := findUp(filepath.Dir(file), "go.mod")
	return root
}

// findUp returns the nearest directory, from dir upwards, that holds name.
func findUp(dir, name string) (string, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return dir, true
		}
		if filepath.Dir(dir) == dir {
			return "", false
		}
	}
}

// checkLanguageVersion refuses a module that this binary cannot type-check.
// It reads go.mod itself, or the go command would first fetch a toolchain.
func checkLanguageVersion(dir string) error {
	root, ok := findUp(dir, "go.mod")
	if !ok {
		return nil
	}
	path := filepath.Join(root, "go.mod")
	content, _ := os.ReadFile(path)
	file, err := modfile.ParseLax(path, content, nil)
	if err != nil || file.Go == nil {
		return nil // the go command explains it better
	}
	needs, has := version.Lang("go"+file.Go.Version), version.Lang(runtime.Version())
	if has != "" && version.Compare(needs, has) > 0 {
		return fmt.Errorf("%s says go %s, but this hotline was built with %s and cannot read newer code\nrebuild hotline with %s or later: go install ./cmd/hotline", path, file.Go.Version, runtime.Version(), needs)
	}
	return nil
}
