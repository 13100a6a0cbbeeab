//go:build go1.22

package world

// This file has what only a counterexample's test needs.

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Ending says how a call ends.
func Ending(call func()) string {
	ending := make(chan string, 1)
	go func() {
		defer func() {
			r := recover()
			message, _, _ := strings.Cut(fmt.Sprint(r), "\n")
			if _, isFault := r.(runtime.Error); isFault || strings.HasPrefix(message, "runtime error:") {
				ending <- "panics with a runtime error"
			} else if r != nil {
				ending <- "panics: " + message
			}
		}()
		call()
		ending <- "returns"
	}()
	wait := 2 * time.Second
	if FakeClock {
		wait = 400 * 24 * time.Hour
	}
	select {
	case text := <-ending:
		return text
	case <-time.After(wait):
		return "blocks for ever"
	}
}

// Listen takes what is printed to standard output and error, until its result is called.
func Listen() func() string {
	file, err := os.CreateTemp("", "printed")
	if err != nil {
		panic(err)
	}
	out, complaints := Divert(os.Stdout, file), Divert(os.Stderr, file)
	return func() string {
		Divert(os.Stdout, out)
		Divert(os.Stderr, complaints)
		defer os.Remove(file.Name())
		defer file.Close()
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

// Together makes each list of calls in a goroutine of its own, all at once.
func Together(threads ...[]func()) {
	var group sync.WaitGroup
	var ready atomic.Int32
	for _, calls := range threads {
		group.Add(1)
		go func() {
			defer group.Done()
			ready.Add(1)
			for spins := 0; int(ready.Load()) < len(threads); spins++ {
				if spins > 20000 {
					runtime.Gosched()
				}
			}
			for _, call := range calls {
				call()
			}
		}()
	}
	group.Wait()
}

// Unserial returns what a scenario sees when its calls run at once, if they never give that one after another. Otherwise it returns "".
func Unserial(scenario func(run func(threads ...[]func())) string) string {
	serial := map[string]bool{}
	for order := range 256 {
		serial[scenario(func(threads ...[]func()) {
			for choices := order; len(threads) > 0; {
				i := choices % len(threads)
				choices /= len(threads)
				threads[i][0]()
				if threads[i] = threads[i][1:]; len(threads[i]) == 0 {
					threads = append(threads[:i], threads[i+1:]...)
				}
			}
		})] = true
	}
	for start := time.Now(); time.Since(start) < 2*time.Second; {
		if seen := scenario(Together); !serial[seen] {
			return seen
		}
	}
	return ""
}
