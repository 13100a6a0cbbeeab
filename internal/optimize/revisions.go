package optimize

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/revision"
)

// A base is a revision of the user's code.
type base struct {
	edit.Snapshot
	Commit    string
	Unapplied []edit.Unapplied
}

// checkout returns a revision.
func (s *session) checkout(ctx context.Context, ref string) (*base, error) {
	scratch, err := s.project.TempDir("base")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	found, err := revision.Checkout(ctx, s.project.Root, ref, scratch, s.matters)
	if err != nil {
		return nil, err
	}
	base := &base{s.disk().With(found.Tree), found.Commit, found.Unapplied}
	if module := s.project.Env.GOMOD; module != "" && module != os.DevNull {
		if content, err := base.Read(module); err != nil || content == nil {
			return nil, fmt.Errorf("%s has no %s, so its code cannot be built as a module\nname a later revision, or commit the file", ref, s.project.Relative(module))
		}
	}
	return base, nil
}

// matters reports whether a build or a test can depend on a file. Any can be read at run time, or included
// by C code. The exceptions are the Go files of modules that play no part.
func (s *session) matters(path string) bool {
	if filepath.Ext(path) != ".go" && !gotool.IsModuleFile(path) || edit.Within(s.project.Root, path) {
		return true
	}
	return slices.ContainsFunc(s.project.Packages, func(pkg *gotool.Package) bool {
		return pkg.Module != nil && pkg.Module.Dir != "" && edit.Within(pkg.Module.Dir, path) || gotool.IsModuleFile(path) && edit.Within(filepath.Dir(path), pkg.Dir)
	})
}

// applyPatch returns the working tree with a patch in it.
func (s *session) applyPatch(file string) (revision.Version, error) {
	text, err := textfile.ReadText(s.Workspace.Path(file), revision.LargestPatch)
	if err != nil {
		return revision.Version{}, fmt.Errorf("cannot read the patch: %w", err)
	}
	dirs := []string{s.project.Root}
	if top, ok := edit.WorkTree(s.project.Root); ok {
		dirs = append(dirs, top)
	}
	if here := s.Workspace.Dir(); edit.Within(here, s.project.Root) || edit.Within(s.project.Root, here) {
		dirs = append(dirs, here)
	}
	patched, err := revision.Apply(text, append(dirs, s.project.Targets[0].Dir))
	if err != nil {
		return patched, fmt.Errorf("the patch does not apply: %w", err)
	}
	return patched, nil
}
