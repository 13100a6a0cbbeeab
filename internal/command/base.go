package command

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/revision"
)

// A Base is a revision of the user's code.
type Base struct {
	edit.Snapshot
	Commit    string
	Unapplied []edit.Unapplied
}

// Checkout returns a revision.
func (j *Job) Checkout(ctx context.Context, ref string) (*Base, error) {
	scratch, err := j.Project.TempDir("base")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	found, err := revision.Checkout(ctx, j.Project.Root, ref, scratch, j.matters)
	if err != nil {
		return nil, err
	}
	base := &Base{j.Disk().With(found.Tree), found.Commit, found.Unapplied}
	if module := j.Project.Env.GOMOD; module != "" && module != os.DevNull {
		if content, err := base.Read(module); err != nil || content == nil {
			return nil, fmt.Errorf("%s has no %s, so its code cannot be built as a module\nname a later revision, or commit the file", ref, j.Project.Relative(module))
		}
	}
	return base, nil
}

// matters reports whether a build or a test can depend on a file. Any can be read at run time, or included
// by C code. The exceptions are the Go files of modules that play no part.
func (j *Job) matters(path string) bool {
	if filepath.Ext(path) != ".go" && !gotool.IsModuleFile(path) || edit.Within(j.Project.Root, path) {
		return true
	}
	return slices.ContainsFunc(j.Project.Packages, func(pkg *gotool.Package) bool {
		return pkg.Module != nil && pkg.Module.Dir != "" && edit.Within(pkg.Module.Dir, path) || gotool.IsModuleFile(path) && edit.Within(filepath.Dir(path), pkg.Dir)
	})
}
