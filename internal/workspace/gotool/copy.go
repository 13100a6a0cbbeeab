package gotool

import (
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// copyWith returns a directory that holds the file system with files in it, and
// the new directories testDirs. The modules that those touch are real
// copies, as is the one that the go command runs in, and within limits the rest of its repository.
func (t *Tool) copyWith(snapshot edit.Snapshot, files edit.Tree, testDirs []string) (string, error) {
	modules := map[string]bool{t.dir: true}
	for _, dir := range t.joined {
		modules[dir] = true
	}
	for path := range files {
		if root, ok := findUp(filepath.Dir(path), "go.mod"); ok {
			modules[root] = true
		}
	}
	shadow := edit.Shadow{Files: files, Copied: slices.Sorted(maps.Keys(modules)), Made: testDirs, Except: []string{t.scratch, t.childTemp}}
	if top, ok := edit.WorkTree(t.dir); ok {
		shadow.Around = top
	}
	name := fmt.Sprint(files.ID(), shadow.Made)
	return t.copies.Get(snapshot.DiskID()+name, func() (string, error) {
		dir := filepath.Join(t.scratch, fmt.Sprint("copy-", crc32.ChecksumIEEE([]byte(name))))
		err := os.Mkdir(dir, 0o700)
		if err != nil {
			dir, err = t.tempDir("copy")
		}
		if err != nil {
			return "", err
		}
		if err := shadow.Write(filepath.VolumeName(t.dir)+string(os.PathSeparator), dir); err != nil {
			return "", fmt.Errorf("cannot copy the module, as a change to files other than Go's requires: %w", err)
		}
		return dir, nil
	})
}
