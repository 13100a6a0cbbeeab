//go:build go1.22

package agent

import "os"

// FileLogVariable names the file in which to list those that the program uses, in the format of -test.testlogfile.
const FileLogVariable = "HOTLINE_FILE_LOG"

// A FileLog is what package os tells of each file that it opens or looks at.
type FileLog struct{ file *os.File }

// OpenFileLog returns nil unless one is asked for.
func OpenFileLog() *FileLog {
	file, err := os.OpenFile(os.Getenv(FileLogVariable), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil
	}
	os.Unsetenv(FileLogVariable)
	return &FileLog{file}
}

func (l *FileLog) Getenv(string)     {}
func (l *FileLog) Open(name string)  { l.file.WriteString("open " + name + "\n") }
func (l *FileLog) Stat(name string)  { l.file.WriteString("stat " + name + "\n") }
func (l *FileLog) Chdir(name string) { l.file.WriteString("chdir " + name + "\n") }
