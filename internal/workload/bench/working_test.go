package bench

import (
	"os"
	"path/filepath"
	"runtime/trace"
	"testing"
	"time"
)

func TestWorkIsToldFromWaitingHoweverBusyTheMachineIs(t *testing.T) {
	shareOf := func(do func(until time.Time)) float64 {
		file, err := os.Create(filepath.Join(t.TempDir(), "trace"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if err := trace.Start(file); err != nil {
			t.Skip(err)
		}
		do(time.Now().Add(500 * time.Millisecond))
		trace.Stop()
		return workingShareOf(file.Name())
	}
	working := shareOf(func(until time.Time) {
		for time.Now().Before(until) {
		}
	})
	waiting := shareOf(func(until time.Time) { time.Sleep(time.Until(until)) })
	if working < 0.6 || waiting > 0.4 {
		t.Errorf("a loop is at work for %.2f of its time, and a sleep for %.2f", working, waiting)
	}
}
