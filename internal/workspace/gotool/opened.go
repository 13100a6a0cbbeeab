package gotool

import (
	"path/filepath"
	"strings"
)

// A FileLog lists the files that a process has used, by their absolute paths.
type FileLog struct {
	Opened  []string
	Statted []string // which includes those that it renamed others to
}

// ParseFileLog reads the format of -test.testlogfile, for a process that started in dir.
func ParseFileLog(log []byte, dir string) (files FileLog) {
	seen := make(map[string]bool)
	for line := range strings.Lines(string(log)) {
		action, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		switch path = filepath.Clean(path); {
		case action == "chdir":
			dir = path
		case seen[action+path]:
		case action == "open":
			files.Opened = append(files.Opened, path)
		case action == "stat":
			files.Statted = append(files.Statted, path)
		}
		seen[action+path] = true
	}
	return files
}
