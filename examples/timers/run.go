package main

import (
	"context"
	"time"
)

// A Tally counts how requests ended.
type Tally struct{ Complete, Failed, TimedOut int }

// Run shares out the requests among workers. send makes one.
func Run(requests, workers int, timeout time.Duration, send func(context.Context) error) (total Tally) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel() // which ends the requests that timed out
	tallies := make(chan Tally)
	for i := range workers {
		go func() { tallies <- work(ctx, (requests+i)/workers, timeout, send) }()
	}
	for range workers {
		t := <-tallies
		total = Tally{total.Complete + t.Complete, total.Failed + t.Failed, total.TimedOut + t.TimedOut}
	}
	return total
}

func work(ctx context.Context, requests int, timeout time.Duration, send func(context.Context) error) (t Tally) {
	for range requests {
		done := make(chan error, 1)
		go func() { done <- send(ctx) }()
		select {
		case err := <-done:
			if err != nil {
				t.Failed++
			} else {
				t.Complete++
			}
		case <-time.After(timeout):
			t.TimedOut++
		}
	}
	return t
}
