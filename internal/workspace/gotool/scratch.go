package gotool

// This file keeps all temporary files where Close removes them, so that a process that is killed leaves nothing behind.

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// makeScratch takes the same name each time, unless another run has it. What is built
// in a copy depends on the copy's path, so only then can the caches serve it again.
func (t *Tool) makeScratch() error {
	scratch := filepath.Join(os.TempDir(), fmt.Sprint("hotline-", crc32.ChecksumIEEE([]byte(t.dir))))
	err := os.Mkdir(scratch, 0o700)
	if err != nil {
		scratch, err = os.MkdirTemp("", "hotline-")
	}
	if err != nil {
		return err
	}
	if t.scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	proc.RemoveAtExit(t.scratch)
	if t.childTemp, err = makeShortTemp(); err != nil {
		t.Close()
		return err
	}
	proc.RemoveAtExit(t.childTemp)
	return nil
}

// makeShortTemp returns a new directory with a short path. Tests put Unix sockets in TMPDIR, and their
// paths may have only 104 bytes on macOS, where TMPDIR alone takes half of that, and 108 on Linux.
func makeShortTemp() (dir string, err error) {
	const short, shortest, tries = 16, "/tmp", 100
	parents := []string{os.TempDir()}
	if len(os.TempDir()) > short && runtime.GOOS != "windows" {
		parents = []string{shortest, os.TempDir()}
	}
	for _, parent := range parents {
		for range tries {
			dir = filepath.Join(parent, "h"+rand.Text()[:3])
			if err = os.Mkdir(dir, 0o700); err == nil {
				return dir, nil
			} else if !errors.Is(err, fs.ErrExist) {
				break
			}
		}
	}
	return "", err
}

// Close removes the tool's temporary files.
func (t *Tool) Close() {
	os.RemoveAll(t.scratch)
	os.RemoveAll(t.childTemp)
}

// tempDir returns a new directory that lasts until Close.
func (t *Tool) tempDir(purpose string) (string, error) { return os.MkdirTemp(t.scratch, purpose+"-") }

// SocketDir returns a new directory with a short path, which lasts until Close.
func (t *Tool) SocketDir() (string, error) { return os.MkdirTemp(t.childTemp, "") }

// IsScratch reports whether a file is one of the tool's own, or of its children's temporary ones.
func (t *Tool) IsScratch(path string) bool {
	return edit.Within(t.scratch, path) || edit.Within(t.childTemp, path)
}

// ChildEnv returns the variables for a process that runs the user's code.
func (t *Tool) ChildEnv() []string { return envWithTemp(t.childTemp) }

// goEnv returns those for the toolchain, whose large files belong where the user's TMPDIR is.
func (t *Tool) goEnv() []string { return envWithTemp(t.scratch) }

func envWithTemp(dir string) []string {
	return []string{"TMPDIR=" + dir, "TMP=" + dir, "TEMP=" + dir, "GOTRACEBACK=single"}
}
