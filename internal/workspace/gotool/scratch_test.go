package gotool

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestALongTempDirGetsNoLonger(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no /tmp")
	}
	long := filepath.Join(t.TempDir(), "var", "folders", "zz", strings.Repeat("x", 30), "T")
	if err := os.MkdirAll(long, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", long)
	tool := &Tool{dir: long}
	if err := tool.makeScratch(); err != nil {
		t.Fatal(err)
	}
	temp := strings.TrimPrefix(tool.ChildEnv()[0], "TMPDIR=")
	if !exists(temp) || len(temp) > len("/tmp/hXYZ") || !tool.IsScratch(filepath.Join(temp, "s")) {
		t.Errorf("tests get %s", temp)
	}
	tool.Close()
	if left, _ := os.ReadDir(long); exists(temp) || len(left) > 0 {
		t.Errorf("%s or %v is left", temp, left)
	}
}

func TestPathsOfCopiesOnWindowsAreKnownInAProfile(t *testing.T) {
	const want = "C:/m/a.go and D:/Temp/hotline-1/bin-2/m.exe"
	if got := withoutSites("D:/Temp/hotline-1/copy-7/m/a.go and D:/Temp/hotline-1/bin-2/m.exe", "D:/Temp/hotline-1", "C:"); got != want {
		t.Errorf("got %s", got)
	}
}
