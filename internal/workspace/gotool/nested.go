package gotool

// This file joins a library and the modules within it, such as one for its benchmarks, that reach it by a replace directive.

import (
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// NestedModules returns the directories of those modules below the main one that replace a dependency by it.
func (p *Project) NestedModules() (dirs []string) {
	if !p.canJoin() || p.IsJoined() {
		return nil
	}
	main := filepath.Dir(p.Env.GOMOD)
	for _, path := range edit.FilesBelow(main) {
		if filepath.Base(path) != "go.mod" || path == p.Env.GOMOD || IsTestData(path) || p.IsVendoredFile(path) {
			continue
		}
		if _, replacing := localModules(path); slices.Contains(replacing, main) {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return dirs
}

// IsJoined reports whether hotline has made a workspace of several modules.
func (t *Tool) IsJoined() bool { return len(t.joined) > 0 }

// canJoin reports whether there is a main module, and no workspace of the user's.
func (t *Tool) canJoin() bool {
	return filepath.Base(t.Env.GOMOD) == "go.mod" && !filepath.IsAbs(t.Env.GOWORK)
}

// findJoined returns the main module with those that the flags name and the library around it, or nil if there are no such others.
func (t *Tool) findJoined() []string {
	if !t.canJoin() {
		return nil
	}
	main := filepath.Dir(t.Env.GOMOD)
	joined := append([]string{main}, t.flags.Modules...)
	_, replacing := localModules(t.Env.GOMOD)
	for _, dir := range replacing {
		if edit.Within(dir, main) && !slices.Contains(joined, dir) && !t.IsVendored() && exists(filepath.Join(dir, "go.mod")) {
			joined = append(joined, dir)
		}
	}
	if len(joined) == 1 {
		return nil
	}
	return joined
}

// workspaceAt returns the setting that makes the go command take the joined modules at a site for one workspace, if there are any.
// Its file is hotline's own, so the go command writes no sums into the user's tree.
func (t *Tool) workspaceAt(s site) ([]string, error) {
	if !t.IsJoined() {
		return nil, nil
	}
	language, uses := "go1.18", ""
	for _, dir := range t.joined {
		content, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // the go command reports what is wrong with it
		if file, err := modfile.ParseLax("go.mod", content, nil); err == nil && file.Go != nil && version.Compare("go"+file.Go.Version, language) > 0 {
			language = "go" + file.Go.Version
		}
		uses += "use " + modfile.AutoQuote(s.path(dir)) + "\n"
	}
	text := fmt.Sprintf("go %s\n%s", language[len("go"):], uses)
	path, err := t.workFiles.Get(text, func() (string, error) {
		dir, err := t.tempDir("work")
		if err != nil {
			return "", err
		}
		return filepath.Join(dir, "go.work"), os.WriteFile(filepath.Join(dir, "go.work"), []byte(text), 0o600)
	})
	env := []string{"GOWORK=" + path}
	if t.goFlag("mod") != "" { // which a workspace refuses
		env = append(env, "GOFLAGS="+t.Env.GOFLAGS+" -mod=readonly")
	}
	return env, err
}
