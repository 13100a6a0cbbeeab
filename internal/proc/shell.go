package proc

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Shell returns the process that runs a command line of the user's. If that
// starts with a relative path to a program, it keeps its meaning in any Dir.
func Shell(line string) Command {
	if runtime.GOOS == "windows" {
		return Command{Path: "cmd", Args: []string{"/C", line}}
	}
	program, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	if _, err := os.Stat(line); err == nil { // a path with spaces in it
		program, rest = line, ""
	}
	if path, err := filepath.Abs(program); err == nil && strings.Contains(program, "/") {
		if _, err := os.Stat(path); err == nil {
			return Command{Path: "sh", Args: []string{"-c", `"$0" ` + rest, path}}
		}
	}
	return Command{Path: "sh", Args: []string{"-c", line}}
}
