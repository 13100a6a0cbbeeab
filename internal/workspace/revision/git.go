// Package revision turns a git revision or a patch into a version of the
// user's files. It touches neither the checkout nor git's index.
package revision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// largestFile bounds what is read of a revision. No source file comes near it.
const largestFile = 64 << 20

// A Version is the user's files at a revision or after a patch.
type Version struct {
	Tree edit.Tree // over the working tree
	// Unapplied are the differences from the working tree that a tree cannot hold.
	Unapplied []edit.Unapplied
}

// A Base is a revision.
type Base struct {
	Commit string
	Version
}

type repository struct {
	ctx      context.Context
	git, top string
	env      []string
}

// A gitError is what git printed when it failed.
type gitError string

func (e gitError) Error() string { return string(e) }

func (r *repository) run(stdin string, args ...string) (string, error) {
	var out bytes.Buffer
	outcome, err := proc.Run(r.ctx, proc.Command{
		Path: r.git, Dir: r.top, Args: args, Stdin: strings.NewReader(stdin), Stdout: &out,
		Env: append([]string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"}, r.env...),
	})
	if err == nil && !outcome.OK() {
		err = gitError(strings.TrimSpace(outcome.Output))
	}
	return out.String(), err
}

// Checkout returns the revision ref of the repository that holds dir, with its files as git would
// check them out. Only those that matter are laid over the working tree. It fills scratch, an empty directory.
func Checkout(ctx context.Context, dir, ref, scratch string, matters func(path string) bool) (*Base, error) {
	r := &repository{ctx: ctx, top: dir}
	var err error
	if r.git, err = exec.LookPath("git"); err != nil {
		return nil, errors.New("git is not on PATH, and --base needs it\ninstall git, or give the change as --patch FILE")
	}
	top, err := r.run("", "rev-parse", "--show-toplevel")
	if _, refused := errors.AsType[gitError](err); refused {
		return nil, fmt.Errorf("%s is not in a git work tree that can be read, so there is no %s to compare with:\n%w", dir, ref, err)
	} else if err != nil {
		return nil, err
	}
	if r.top, err = filepath.EvalSymlinks(strings.TrimSuffix(top, "\n")); err != nil {
		return nil, err
	}
	commit, err := r.resolve(ref)
	if err != nil {
		return nil, err
	}
	entries, err := r.differences(commit)
	if err != nil {
		return nil, err
	}
	base := &Base{commit, Version{Tree: make(edit.Tree)}}
	var wanted []entry
	for _, e := range entries {
		path := r.path(e.name)
		info, err := os.Lstat(path)
		switch {
		case !matters(path):
		case e.oldMode == modeSubmodule || e.newMode == modeSubmodule:
			base.leave(path, edit.Submodule)
		case e.oldMode == modeLink || err == nil && info.Mode().Type() == fs.ModeSymlink:
			if !r.isSameLink(e) {
				base.leave(path, edit.Link)
			}
		case err == nil && !info.Mode().IsRegular():
			base.leave(path, edit.NotAFile)
		case err == nil && info.Size() > largestFile:
			base.leave(path, edit.TooLarge)
		case e.oldMode == modeAbsent:
			base.Tree[path] = nil
		default:
			if wanted = append(wanted, e); e.newMode != modeAbsent && e.newMode != e.oldMode {
				base.leave(path, edit.OtherMode)
			}
		}
	}
	if wanted, err = r.edited(wanted); err != nil {
		return nil, err
	}
	return base, r.readFiles(base, wanted, scratch)
}

func (v *Version) leave(path string, why edit.Obstacle) {
	v.Unapplied = append(v.Unapplied, edit.Unapplied{Path: path, Why: why})
}

func (r *repository) path(name string) string { return filepath.Join(r.top, filepath.FromSlash(name)) }

// An entry is a file that may differ between a revision and the working tree.
type entry struct {
	name             string
	oldMode, newMode string
	oldHash          string
}

const modeAbsent, modeLink, modeSubmodule = "000000", "120000", "160000"

// differences lists untracked files too, and those whose time stamp alone has changed.
func (r *repository) differences(commit string) ([]entry, error) {
	// Unlike "git diff", these two never refresh the index.
	untracked, err := r.run("", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	differing, err := r.run("", "diff-index", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=untracked", commit, "--")
	if err != nil {
		return nil, err
	}
	byName := make(map[string]entry)
	for name := range strings.SplitSeq(untracked, "\x00") {
		byName[name] = entry{name: name, oldMode: modeAbsent}
	}
	for fields := strings.Split(differing, "\x00"); len(fields) >= 2; fields = fields[2:] {
		record := strings.Fields(fields[0][1:]) // ":OLDMODE NEWMODE OLDHASH NEWHASH STATUS"
		byName[fields[1]] = entry{fields[1], record[0], record[1], record[2]}
	}
	delete(byName, "")
	return slices.SortedFunc(maps.Values(byName), func(a, b entry) int { return strings.Compare(a.name, b.name) }), nil
}

func (r *repository) isSameLink(e entry) bool {
	now, err := os.Readlink(r.path(e.name))
	if err != nil || e.oldMode != modeLink {
		return false
	}
	was, err := r.run("", "cat-file", "blob", e.oldHash)
	return err == nil && was == filepath.ToSlash(now)
}

// edited drops the files that git would store just as the revision has them.
func (r *repository) edited(entries []entry) ([]entry, error) {
	var present []string
	var request strings.Builder
	for _, e := range entries {
		if _, err := os.Stat(r.path(e.name)); err == nil && !strings.ContainsAny(e.name, "\"\r\n") {
			present = append(present, e.name)
			request.WriteString(e.name + "\n")
		}
	}
	out, err := r.run(request.String(), "hash-object", "--stdin-paths")
	hashes := make(map[string]string)
	for i, hash := range strings.Fields(out) {
		hashes[present[i]] = hash
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return hashes[e.name] == e.oldHash }), err
}

func (r *repository) resolve(ref string) (string, error) {
	commit, err := r.run("", "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if _, unknown := errors.AsType[gitError](err); !unknown {
		return strings.TrimSpace(commit), err
	}
	if shallow, _ := r.run("", "rev-parse", "--is-shallow-repository"); strings.TrimSpace(shallow) == "true" {
		return "", fmt.Errorf("this is a shallow clone, and it does not have %q\nfetch it with \"git fetch --unshallow\" or, in GitHub Actions, check out with fetch-depth: 0", ref)
	}
	if _, err := r.run("", "rev-parse", "--verify", "--quiet", "HEAD"); err != nil {
		return "", fmt.Errorf("there is no revision %q: the repository has no commits yet\ncommit the code as it was before the change", ref)
	}
	return "", fmt.Errorf("there is no revision %q in %s\nname a branch, a tag or a commit; \"git branch -a\" lists the branches", ref, r.top)
}

// readFiles has git check files out from an index of their own, so that the
// revision's attributes convert line endings and run filters.
func (r *repository) readFiles(base *Base, entries []entry, scratch string) error {
	if len(entries) == 0 {
		return nil
	}
	var names strings.Builder
	for _, e := range entries {
		names.WriteString(e.name + "\x00")
	}
	apart := &repository{r.ctx, r.git, r.top, []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}}
	plain := []string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
	dir := filepath.Join(scratch, "files")
	_, err := apart.run("", append(plain, "read-tree", base.Commit)...)
	if err == nil {
		_, err = apart.run(names.String(), append(plain, "checkout-index", "--prefix="+filepath.ToSlash(dir)+"/", "-z", "--stdin")...)
	}
	if err != nil {
		return fmt.Errorf("cannot read the revision's files: %w\nif the clone lacks some, fetch them with \"git fetch\"", err)
	}
	for _, e := range entries {
		file := filepath.Join(dir, filepath.FromSlash(e.name))
		if info, err := os.Stat(file); err == nil && info.Size() > largestFile {
			base.leave(r.path(e.name), edit.TooLarge)
		} else if base.Tree[r.path(e.name)], err = os.ReadFile(file); err != nil {
			return err
		}
	}
	return nil
}
