package world

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestAHookRunsForEachGoroutineButNotWithinItself(t *testing.T) {
	var runs atomic.Int64
	inside, leave := make(chan bool), make(chan bool)
	stub := &Stub{Hook: "call", HookAt: -1}
	stub.During = func([]any) {
		stub.Call("call", nil)
		if runs.Add(1) == 1 {
			inside <- true
			<-leave
		}
	}
	var first sync.WaitGroup
	first.Add(1)
	go func() { defer first.Done(); stub.Call("call", nil) }()
	<-inside
	stub.Call("call", nil)
	close(leave)
	if first.Wait(); runs.Load() != 2 {
		t.Errorf("it ran %d times", runs.Load())
	}
}
