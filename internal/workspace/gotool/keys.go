package gotool

// This file names what was built or run by all that it depends on, for the store.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/store"
)

// stampOutside returns a digest of the inputs to builds that no snapshot holds: the toolchain, and the
// source of the standard library and of dependencies. It returns "" if C libraries may be among them.
func (p *Project) stampOutside(files []string) string {
	tools, _ := filepath.Glob(filepath.Join(p.Env.GOTOOLDIR, "*"))
	paths := append(tools, p.path)
	for _, pkg := range p.Packages {
		if !pkg.Standard && len(pkg.CgoFiles) > 0 {
			return ""
		}
		if pkg.Module == nil || !p.CanOverlay(pkg) {
			paths = slices.Concat(paths, []string{pkg.Dir}, pkg.Inputs())
		}
	}
	for _, path := range files {
		if p.IsVendoredFile(path) {
			paths = append(paths, path)
		}
	}
	return edit.Stamp(paths)
}

// buildKey names the builds of a version. It is nil if they may depend on something unknown.
func (t *Tool) buildKey(b Build) store.Key {
	site, err := t.siteOf(b)
	// These flags name programs and files that a build then depends on.
	hasHiddenInputs := slices.ContainsFunc([]string{"toolexec", "overlay", "modfile", "pgo"}, func(flag string) bool { return t.goFlag(flag) != "" })
	if err != nil || t.outside == "" || hasHiddenInputs {
		return nil
	}
	return store.Key{site.path(t.dir), t.flags.Tags, t.flags.LDFlags, t.outside, b.Snapshot.SourceID()}
}

// RunKey names what the tests and benchmarks of a version do, as far as their code,
// the files of its modules and the environment decide that. The parts say what was run.
func (t *Tool) RunKey(b Build, parts ...string) store.Key {
	// A shell changes these by itself.
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"_", "OLDPWD", "SHLVL"}, name)
	})
	slices.Sort(env)
	return t.buildKey(b).With(b.Snapshot.ID(), fmt.Sprint(b.Race, b.Settings, t.pgoID(b))).With(env...).With(t.flags.Args...).With(parts...)
}

func (t *Tool) pgoID(b Build) string {
	if b.Settings.PGO == "" {
		return ""
	}
	profile, _ := edit.ReadDisk(b.Settings.PGO) // the go command reports one that cannot be read
	return edit.Tree{b.Settings.PGO: profile}.ID()
}

// restore writes a binary from the store, if it is there.
func (t *Tool) restore(key store.Key, path string) bool {
	content, ok := t.Store.Read(key)
	// A child that started meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return ok && os.WriteFile(path, content, 0o700) == nil
}

// Outside returns those of the files that a test has used whose state RunKey lacks.
func (p *Project) Outside(used []string) []string {
	return slices.DeleteFunc(slices.Clone(used), func(path string) bool {
		return edit.Within(p.Root, path) || p.IsScratch(path) || edit.Within("/proc", path) || edit.Within("/dev", path)
	})
}
