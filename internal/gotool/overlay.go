package gotool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/edit"
)

// overlay writes tree in the form that -overlay reads, and returns the file.
func (t *Tool) overlay(tree edit.Tree) (string, error) {
	id := tree.ID()
	return t.overlays.get(id, func() (string, error) {
		dir := filepath.Join(t.scratch, "overlay-"+id)
		replace := make(map[string]string, len(tree))
		for path, content := range tree {
			replace[path] = ""
			if content == nil {
				continue
			}
			// A backing file repeats the real path, for unmask to find.
			replace[path] = filepath.Join(dir, strings.TrimPrefix(path, filepath.VolumeName(path)))
			if err := os.MkdirAll(filepath.Dir(replace[path]), 0o700); err != nil {
				return "", err
			}
			if err := os.WriteFile(replace[path], content, 0o600); err != nil {
				return "", err
			}
		}
		index, err := json.Marshal(struct{ Replace map[string]string }{replace})
		if err != nil {
			return "", err
		}
		return dir + ".json", os.WriteFile(dir+".json", index, 0o600)
	})
}

var backingPrefix = regexp.MustCompile(`\S*overlay-[0-9a-f]{16}`)

// unmask replaces the paths of backing files in a message by the real ones.
func (t *Tool) unmask(message string) string {
	message = strings.ReplaceAll(message, t.scratch+string(filepath.Separator)+"overlay-", "overlay-")
	message = backingPrefix.ReplaceAllString(message, "")
	return strings.ReplaceAll(message, t.dir+string(filepath.Separator), "")
}
