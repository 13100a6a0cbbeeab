//go:build go1.25

package world

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// InBubble runs f with a fake clock. That starts at noon, on the day before the local zone changes its offset.
func InBubble(t *testing.T, f func(t *testing.T)) {
	if zone, err := time.LoadLocation("America/New_York"); err == nil {
		time.Local = zone
	}
	defer func() {
		FakeClock = false
		if r := recover(); r != nil && !strings.Contains(fmt.Sprint(r), "blocked goroutines remain") {
			t.Fatal(r)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		FakeClock = true
		time.Sleep(time.Until(time.Date(2035, time.March, 10, 12, 0, 0, 0, time.Local)))
		f(t)
	})
}

// Settle waits until all other goroutines are blocked.
func Settle() {
	if FakeClock {
		synctest.Wait()
	}
}
