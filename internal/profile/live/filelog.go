package live

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// The go command's test cache learns through the same hook which files a test has used.
const connectFileLog = `//go:build go1.22

package agent

import _ "unsafe"

type fileLogger interface {
	Getenv(string)
	Stat(string)
	Open(string)
	Chdir(string)
}

//go:linkname setFileLogger internal/testlog.SetLogger
func setFileLogger(fileLogger)

func init() {
	if log := OpenFileLog(); log != nil {
		setFileLogger(log)
	}
}
`

var loggerDeclaration = regexp.MustCompile(`(?s)type Interface interface \{\s+Getenv\(\w+ string\)\s+Stat\(\w+ string\)\s+Open\(\w+ string\)\s+Chdir\(\w+ string\)\s+\}.*\nfunc SetLogger\(`)

// FileLogHook returns the file that lets the agent in a module list the files that the program
// uses. It returns none if the toolchain no longer has the internal interface for that.
func FileLogHook(module *gotool.Module, goroot string) edit.Tree {
	text, _ := os.ReadFile(filepath.Join(goroot, "src", "internal", "testlog", "log.go"))
	if !loggerDeclaration.Match(text) {
		return nil
	}
	return edit.Tree{filepath.Join(module.Dir, "hotline_agent", "files_hook.go"): []byte(connectFileLog)}
}
