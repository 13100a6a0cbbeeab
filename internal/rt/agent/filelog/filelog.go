//go:build go1.22

// Package filelog lists the files that the program uses, through the hook that
// serves the go command's test cache. Import it for that effect, and link with
// -checklinkname=0. Without agent.FileLogVariable it does nothing.
package filelog

import (
	"os"
	_ "unsafe" // for go:linkname

	"github.com/hotline/hotline/internal/rt/agent"
)

// logger has the methods of internal/testlog.Interface.
type logger interface {
	Getenv(key string)
	Stat(name string)
	Open(name string)
	Chdir(name string)
}

//go:linkname setLogger internal/testlog.SetLogger
func setLogger(logger)

type fileLog struct{ file *os.File }

func (l fileLog) Getenv(string)     {}
func (l fileLog) Open(name string)  { l.file.WriteString("open " + name + "\n") }
func (l fileLog) Stat(name string)  { l.file.WriteString("stat " + name + "\n") }
func (l fileLog) Chdir(name string) { l.file.WriteString("chdir " + name + "\n") }

func init() {
	file, err := os.OpenFile(os.Getenv(agent.FileLogVariable), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	os.Unsetenv(agent.FileLogVariable) // the program may start copies of itself
	setLogger(fileLog{file})
}
