//go:build !linux

package load

import (
	"sync"
	"time"
)

// An alarm is a sleep that can be cut short.
type alarm struct {
	timer  *time.Timer
	closed chan struct{}
	close  func()
}

func newAlarm() (*alarm, error) {
	a := &alarm{timer: time.NewTimer(never), closed: make(chan struct{})}
	a.close = sync.OnceFunc(func() { close(a.closed) })
	return a, nil
}

func (a *alarm) sleep(d time.Duration) {
	a.timer.Reset(d)
	select {
	case <-a.timer.C:
	case <-a.closed:
	}
}
