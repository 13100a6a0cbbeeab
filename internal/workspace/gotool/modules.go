package gotool

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A ScratchModule is a copy of a module's go.mod and go.sum, which the go command may edit.
type ScratchModule struct {
	tool   *Tool
	module *Module
	file   string
}

// Scratch copies the module files of a version of the code.
func (p *Project) Scratch(module *Module, snapshot edit.Snapshot) (*ScratchModule, error) {
	dir, err := p.TempDir("mod")
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := snapshot.Read(filepath.Join(module.Dir, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), edit.Normalize(content), 0o600)
		}
		if err != nil {
			return nil, err
		}
	}
	return &ScratchModule{p.Tool, module, filepath.Join(dir, "go.mod")}, nil
}

func (s *ScratchModule) run(ctx context.Context, subcommand []string, args ...string) (string, error) {
	// A workspace takes no -modfile. A version that needs a newer Go must fail, not fetch one.
	env := append(s.tool.goEnv(), "GOWORK=off", "GOFLAGS=-mod=mod", "GIT_TERMINAL_PROMPT=0")
	if s.tool.Env.GOTOOLCHAIN == "auto" {
		env = append(env, "GOTOOLCHAIN="+s.tool.Env.GOVERSION)
	}
	args = slices.Concat(subcommand, []string{"-modfile=" + s.file}, args)
	out, err := s.tool.output(ctx, proc.Command{Path: s.tool.path, Args: args, Dir: s.module.Dir, Env: env, Timeout: 3 * time.Minute})
	return strings.TrimSpace(string(out)), err
}

// Versions returns the released versions of a module, lowest first, less those that were retracted.
func (s *ScratchModule) Versions(ctx context.Context, path string) ([]string, error) {
	out, err := s.run(ctx, []string{"list"}, "-m", "-versions", "-f={{range .Versions}}{{.}} {{end}}", path)
	return strings.Fields(out), err
}

// Resolve returns the version that a query, such as a branch, stands for.
func (s *ScratchModule) Resolve(ctx context.Context, path, query string) (string, error) {
	return s.run(ctx, []string{"list"}, "-m", "-f={{.Version}}", path+"@"+query)
}

// IsRelease reports whether a version exists, and has not been retracted.
func (s *ScratchModule) IsRelease(ctx context.Context, path, version string) bool {
	out, err := s.run(ctx, []string{"list"}, "-m", "-retracted", "-f={{.Version}} {{len .Retracted}}", path+"@"+version)
	return err == nil && out == version+" 0"
}

// IsTidy reports whether "go mod tidy" would change nothing.
func (s *ScratchModule) IsTidy(ctx context.Context) bool {
	_, err := s.run(ctx, []string{"mod", "tidy"}, "-diff")
	return err == nil
}

// Get moves the given packages of one module to a version.
func (s *ScratchModule) Get(ctx context.Context, packages []string, version string, tidy bool) error {
	var queries []string
	for _, path := range packages {
		queries = append(queries, fmt.Sprintf("%s@%s", path, version))
	}
	_, err := s.run(ctx, []string{"get"}, queries...)
	if err == nil && tidy {
		_, _ = s.run(ctx, []string{"mod", "tidy"}) // if it fails, the files stay as they were, and still build
	}
	return cmp.Or(context.Cause(ctx), err)
}

// Files returns the module files as they are now, with the line endings that they have in a snapshot.
func (s *ScratchModule) Files(snapshot edit.Snapshot) (edit.Tree, error) {
	files := make(edit.Tree)
	for _, name := range []string{"go.mod", "go.sum"} {
		path := filepath.Join(s.module.Dir, name)
		original, err := snapshot.Read(path)
		if err != nil {
			return nil, err
		}
		edited, err := os.ReadFile(filepath.Join(filepath.Dir(s.file), name))
		if err != nil {
			return nil, err
		}
		files[path] = edit.Restore(original, edited)
	}
	return files, nil
}

// IsVendored reports whether builds take dependencies from a vendor directory.
func (t *Tool) IsVendored() bool {
	_, err := os.Stat(t.vendorList())
	return err == nil && t.Env.GOMOD != ""
}

// IsVendoredFile reports whether a file lies in the vendor directory.
func (t *Tool) IsVendoredFile(path string) bool {
	return edit.Within(filepath.Dir(t.vendorList()), path)
}

func (t *Tool) vendorList() string {
	return filepath.Join(filepath.Dir(cmp.Or(strings.TrimSuffix(t.Env.GOWORK, "off"), t.Env.GOMOD)), "vendor", "modules.txt")
}

// outgrowsVendor reports whether tree has other versions of dependencies, and not the vendored copies to match.
func (t *Tool) outgrowsVendor(tree edit.Tree) bool {
	_, hasSums := tree[filepath.Join(filepath.Dir(t.Env.GOMOD), "go.sum")]
	_, hasVendor := tree[t.vendorList()]
	return hasSums && !hasVendor && t.IsVendored()
}

// Learn makes the packages of a snapshot's dependencies known, as their directories change with their versions.
func (p *Project) Learn(ctx context.Context, snapshot edit.Snapshot) error {
	packages, err := p.ListForTests(ctx, snapshot, ImportPaths(p.Targets)...)
	p.remember(packages)
	return err
}
