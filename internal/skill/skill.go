// Package skill holds the instructions that teach a coding agent to use hotline's command line.
package skill

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// Text is the skill.
//
//go:embed SKILL.md
var Text []byte

// Install writes the skill to where agents look for it in a project, and returns the files. Claude Code has a folder
// of its own. If a file there has other contents, it writes nothing unless it may replace that.
func Install(project string, mayReplace bool) (paths []string, err error) {
	if info, err := os.Stat(project); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", project)
	}
	for _, folder := range []string{".agents", ".claude"} {
		path := filepath.Join(project, folder, "skills", "hotline", "SKILL.md")
		switch existing, err := os.ReadFile(path); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case err == nil && !mayReplace && !bytes.Equal(edit.Normalize(existing), edit.Normalize(Text)):
			return nil, fmt.Errorf("%s has been edited, or is from another version of hotline\nto replace it, pass --force", path)
		}
		paths = append(paths, path)
	}
	for _, path := range paths {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		if err := textfile.Write(path, Text); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
