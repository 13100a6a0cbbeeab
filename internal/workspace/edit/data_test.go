package edit

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestDataThatIsOnlyWrittenAgainIsNotEdited(t *testing.T) {
	dir := t.TempDir()
	edited, gone, same := filepath.Join(dir, "edited"), filepath.Join(dir, "gone"), filepath.Join(dir, "same")
	write := func(path, text string, at time.Time) {
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o666), os.Chtimes(path, at, at)); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{edited, gone, same} {
		write(path, "1", time.Unix(1e9, 0))
	}
	data := Remember([]string{edited, gone, same})
	write(edited, "2", time.Now())
	write(same, "1", time.Now())
	if err := os.Remove(gone); err != nil {
		t.Fatal(err)
	}
	if got := data.Edited(); !slices.Equal(got, []string{edited, gone}) {
		t.Errorf("got %q", got)
	}
}
