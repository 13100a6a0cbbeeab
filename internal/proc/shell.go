package proc

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Shell returns the process that runs a command line of the user's. If that
// starts with a relative path to a program, the path starts at dir, wherever the process runs.
func Shell(line, dir string) Command {
	if runtime.GOOS == "windows" {
		return Command{Path: "cmd", Args: []string{"/C", line}}
	}
	program, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	locate := func(name string) (string, bool) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		_, err := os.Stat(name)
		return name, err == nil
	}
	if _, exists := locate(line); exists { // a path with spaces in it
		program, rest = line, ""
	}
	if path, exists := locate(program); exists && strings.Contains(program, "/") {
		return Command{Path: "sh", Args: []string{"-c", `"$0" ` + rest, path}}
	}
	return Command{Path: "sh", Args: []string{"-c", line}}
}
