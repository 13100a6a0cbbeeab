// Package revision turns a git revision or a patch into a version of the
// user's files. It writes nothing: neither the checkout nor git's index.
package revision

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/proc"
)

// largestFile bounds what is read of a revision. No source file comes near it.
const largestFile = 64 << 20

// A Base is a revision, as a tree over the working tree.
type Base struct {
	Commit   string
	Tree     edit.Tree
	Warnings []string
}

type repository struct {
	ctx      context.Context
	git, top string
}

// A gitError is what git printed when it failed.
type gitError string

func (e gitError) Error() string { return string(e) }

func (r *repository) run(stdin string, args ...string) (string, error) {
	var out bytes.Buffer
	outcome, err := proc.Run(r.ctx, proc.Command{
		Path: r.git, Dir: r.top, Args: args, Stdin: strings.NewReader(stdin), Stdout: &out,
		Env: []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"},
	})
	if err == nil && !outcome.OK() {
		err = gitError(strings.TrimSpace(outcome.Output))
	}
	return out.String(), err
}

// Checkout returns the revision ref of the repository that holds dir. Only the
// files that matter are laid over the working tree.
func Checkout(ctx context.Context, dir, ref string, matters func(path string) bool) (*Base, error) {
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
	base := &Base{Tree: make(edit.Tree)}
	if base.Commit, err = r.resolve(ref); err != nil {
		return nil, err
	}
	// Unlike "git diff", these two never refresh the index.
	untracked, err := r.run("", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	differing, err := r.run("", "diff-index", "-z", "--raw", "--no-abbrev", "--no-renames", base.Commit, "--")
	if err != nil {
		return nil, err
	}
	blobs := make(map[string]string) // by path; empty where the revision has no file
	for name := range strings.SplitSeq(untracked, "\x00") {
		blobs[name] = ""
	}
	for fields := strings.Split(differing, "\x00"); len(fields) >= 2; fields = fields[2:] {
		// ":OLDMODE NEWMODE OLDHASH NEWHASH STATUS", then the path.
		switch record, name := strings.Fields(fields[0]), fields[1]; record[0] {
		case ":000000":
			blobs[name] = ""
		case ":160000":
			base.Warnings = append(base.Warnings, fmt.Sprintf("The submodule %s differs from %s; both sides use it as it is now.", name, ref))
		case ":120000": // a symbolic link; its target is compared on its own
			delete(blobs, name)
		default:
			blobs[name] = record[2]
		}
	}
	for name, hash := range blobs {
		path := filepath.Join(r.top, filepath.FromSlash(name))
		if info, err := os.Stat(path); name == "" || !matters(path) || err == nil && (!info.Mode().IsRegular() || info.Size() > largestFile) {
			delete(blobs, name)
		} else if hash == "" && err == nil {
			base.Tree[path] = nil
		}
	}
	return base, r.readBlobs(blobs, base)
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

func (r *repository) readBlobs(blobs map[string]string, base *Base) error {
	var names []string
	var request strings.Builder
	for name, hash := range blobs {
		if hash != "" {
			names = append(names, name)
			request.WriteString(hash + "\n")
		}
	}
	out, err := r.run(request.String(), "cat-file", "--batch")
	if err != nil {
		return fmt.Errorf("cannot read the revision's files: %w", err)
	}
	reply := bufio.NewReader(strings.NewReader(out))
	for _, name := range names {
		header, _ := reply.ReadString('\n') // "HASH blob SIZE"
		fields := strings.Fields(header)
		if len(fields) != 3 {
			return fmt.Errorf("the clone does not have the revision's %s\nfetch it with \"git fetch\"", name)
		}
		size, _ := strconv.Atoi(fields[2])
		content := make([]byte, size+1)
		if _, err := io.ReadFull(reply, content); err != nil {
			return fmt.Errorf("cannot read the revision's %s: %w", name, err)
		}
		path, content := filepath.Join(r.top, filepath.FromSlash(name)), content[:size]
		// Git also lists files whose time stamp alone has changed, and may have
		// converted their line endings or replaced them by a pointer.
		now, err := edit.Tree(nil).Read(path)
		if err != nil {
			return err
		}
		if now == nil || !bytes.Equal(edit.Normalize(now), edit.Normalize(content)) && !bytes.HasPrefix(content, []byte("version https://git-lfs")) {
			base.Tree[path] = content
		}
	}
	return nil
}
