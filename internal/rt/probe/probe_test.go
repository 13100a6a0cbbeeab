package probe

import (
	"os"
	"path/filepath"
	"testing"
)

// logOf returns what run logs, from a fresh start.
func logOf(t *testing.T, run func()) string {
	clear(counts[:])
	clear(rough[:])
	logPath = filepath.Join(t.TempDir(), "log")
	run()
	content, err := os.ReadFile(logPath)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestHitLogsEachPlaceOnce(t *testing.T) {
	got := logOf(t, func() {
		for _, place := range []int{3, 0, 3, Most} {
			Hit("link", place)
		}
	})
	if got != "3 1\n0 1\n65536 1\n" {
		t.Errorf("%q", got)
	}
}

func TestSaveLogsTheCounts(t *testing.T) {
	got := logOf(t, func() {
		counted = 8
		for _, place := range []int{7, 2, 8, 7} {
			Count(place)
		}
		if err := Save(); err != nil {
			t.Fatal(err)
		}
	})
	if got != "2 1\n7 2\n" {
		t.Errorf("%q", got)
	}
}
