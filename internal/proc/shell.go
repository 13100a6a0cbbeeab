package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Shell returns the process that runs a command line of the user's. If that
// starts with a relative path to a program, the path starts at dir, wherever the process runs.
func Shell(line, dir string) Command {
	return shellOf(runtime.GOOS, line, dir)
}

func shellOf(system, line, dir string) Command {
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
	path, exists := locate(program)
	isPath := exists && strings.Contains(filepath.ToSlash(program), "/")
	switch {
	case system == "windows":
		if isPath {
			line = `"` + path + `" ` + rest
		}
		// cmd does not undo the usual quoting of arguments. With /S, it takes what is between the outer quotes as it is.
		return Command{Path: "cmd", commandLine: `cmd /D /S /C "` + line + `"`}
	case isPath:
		return Command{Path: "sh", Args: []string{"-c", `"$0" ` + rest, path}}
	}
	return Command{Path: "sh", Args: []string{"-c", line}}
}

// IsInstalled reports whether a program is on the PATH.
func IsInstalled(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}
