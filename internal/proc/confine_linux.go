//go:build linux && (amd64 || arm64)

package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/proc/launcher"
	"github.com/hotline/hotline/internal/proc/sandbox"
)

// startConfined starts cmd with env as nearly all of its environment. Call release once it has ended.
func startConfined(cmd *exec.Cmd, c Confinement, env []string) (release func(), err error) {
	for _, path := range append([]string{c.Scratch}, c.Readable...) {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("the path %q of its confinement is not absolute", path)
		}
	}
	home, tmp := filepath.Join(c.Scratch, "home"), filepath.Join(c.Scratch, "tmp")
	if err := os.MkdirAll(c.Scratch, 0o700); err != nil {
		return nil, err
	}
	for _, dir := range []string{home, tmp} {
		if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	scratch, err := filepath.EvalSymlinks(c.Scratch)
	if err != nil {
		return nil, err
	}
	cmd.Env = slices.Concat([]string{"PATH=/usr/bin:/bin", "HOME=" + home, "TMPDIR=" + tmp}, env, mark())
	warden, fd, err := sandbox.NewWarden(launcher.Plan{Path: cmd.Path, Args: cmd.Args, Env: cmd.Environ(), Scratch: scratch, Readable: c.Readable})
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), "launcher")
	cmd.Path, cmd.Args, cmd.Env, cmd.ExtraFiles = launcher.Path, []string{"hotline-launcher"}, launcher.Env(), []*os.File{socket}
	cmd.Dir = cmp.Or(cmd.Dir, c.Scratch)
	err = cmd.Start()
	socket.Close()
	if err == nil {
		if err = warden.Launch(cmd.Process.Pid); err == nil {
			return warden.Close, nil
		}
		_ = killTree(cmd.Process) // it may have exited
		_ = cmd.Wait()            // err tells more
	}
	warden.Close()
	return nil, err
}

func tryConfinement() error {
	dir, err := os.MkdirTemp("", "hotline-confine-")
	if err != nil {
		return fmt.Errorf("cannot try confinement: %w", err)
	}
	defer os.RemoveAll(dir)
	outcome, err := run(context.Background(), Command{
		Path: launcher.Path, Env: sandbox.ProbeEnv(), Timeout: time.Minute,
		Confined: &Confinement{Scratch: filepath.Join(dir, "scratch")},
	})
	if err != nil {
		return fmt.Errorf("confinement is not available: %w", cmp.Or(errors.Unwrap(err), err))
	}
	if !outcome.OK() {
		return fmt.Errorf("confinement is not available: %s", cmp.Or(outcome.Output, outcome.Status))
	}
	return nil
}
