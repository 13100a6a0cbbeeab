package optimize

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/revision"
)

// checkout returns a revision as a tree over the working tree.
func (s *session) checkout(ctx context.Context, ref string) (*revision.Base, error) {
	base, err := revision.Checkout(ctx, s.project.Root, ref, s.matters)
	if err != nil {
		return nil, err
	}
	for _, warning := range base.Warnings {
		s.warn(warning)
	}
	if module := s.project.Env.GOMOD; module != "" && module != os.DevNull {
		if content, err := base.Tree.Read(module); err != nil || content == nil {
			return nil, fmt.Errorf("%s has no %s, so its code cannot be built as a module\nname a later revision, or commit the file", ref, s.project.Relative(module))
		}
	}
	return base, nil
}

// matters reports whether a build or a test can depend on a file. Other files
// are left as they are on disk, and are not read.
func (s *session) matters(path string) bool {
	pkg := s.project.PackageOf(path)
	inProject := edit.Within(s.project.Root, path) || pkg != nil || gotool.IsModuleFile(path) && slices.ContainsFunc(s.project.Packages, func(p *gotool.Package) bool {
		return edit.Within(filepath.Dir(path), p.Dir)
	})
	if _, err := os.Lstat(path); err != nil {
		return inProject // it is gone, so nothing says what it was for
	}
	_, isInput := s.original[path]
	return inProject && (isInput || gotool.IsSource(path) || gotool.IsTestData(path))
}

// applyPatch returns the working tree with a patch in it.
func (s *session) applyPatch(file string) (edit.Tree, error) {
	text, err := edit.ReadText(file, revision.LargestPatch)
	if err != nil {
		return nil, fmt.Errorf("cannot read the patch: %w", err)
	}
	dirs := []string{s.project.Root}
	if top, ok := edit.WorkTree(s.project.Root); ok {
		dirs = append(dirs, top)
	}
	if here, err := filepath.EvalSymlinks("."); err == nil {
		if here, err = filepath.Abs(here); err == nil && (edit.Within(here, s.project.Root) || edit.Within(s.project.Root, here)) {
			dirs = append(dirs, here)
		}
	}
	tree, err := revision.Apply(text, append(dirs, s.project.Targets[0].Dir))
	if err != nil {
		return nil, fmt.Errorf("the patch does not apply: %w", err)
	}
	return tree, nil
}
