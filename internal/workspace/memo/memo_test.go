package memo

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAValueIsComputedOnceAndAnErrorIsNotKept(t *testing.T) {
	var m Map[string, int]
	if _, err := m.Get("a", func() (int, error) { return 0, context.Canceled }); err != context.Canceled {
		t.Fatal(err)
	}
	calls := 0
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got, err := m.Get("a", func() (int, error) { calls++; return 7, nil }); got != 7 || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	if group.Wait(); calls != 1 {
		t.Errorf("it was computed %d times", calls)
	}
}

func TestTrimForgetsWhatWasUsedLongestAgo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Map[int, int]
		for _, key := range []int{1, 2, 3, 4, 1} {
			time.Sleep(time.Second)
			m.Get(key, func() (int, error) { return key, nil })
		}
		one := func(int) int64 { return 1 }
		if got := m.Trim(3, time.Now(), one); !slices.Equal(got, []int{2}) {
			t.Errorf("to fit 3, it forgot %v", got)
		}
		if got := m.Trim(0, time.Now().Add(-1500*time.Millisecond), one); !slices.Equal(got, []int{3}) {
			t.Errorf("sparing the last two, it forgot %v", got)
		}
	})
}
