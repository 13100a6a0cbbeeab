package main

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryRequestIsCounted(t *testing.T) {
	var sent atomic.Int64
	got := Run(100, 7, time.Minute, func(context.Context) error {
		if sent.Add(1)%10 == 0 {
			return errors.New("refused")
		}
		return nil
	})
	if want := (Tally{Complete: 90, Failed: 10}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRequestsThatHangTimeOut(t *testing.T) {
	got := Run(6, 2, time.Millisecond, func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	if want := (Tally{TimedOut: 6}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// BenchmarkRun measures the client's own work: its requests are answered at once.
func BenchmarkRun(b *testing.B) {
	Run(b.N, 4, time.Minute, func(context.Context) error { return nil })
}
