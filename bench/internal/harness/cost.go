package harness

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A Cost is what a process has taken.
type Cost struct {
	Wall   time.Duration
	PeakMB float64
}

func (c Cost) String() string { return fmt.Sprintf("%.1f s and %.0f MB", c.Wall.Seconds(), c.PeakMB) }

// Measure runs a program on Linux. It reads the peak from /proc, since rusage would include this program's own, which the child inherits.
func Measure(program string, args ...string) (Cost, error) {
	cmd, start := exec.Command(program, args...), time.Now()
	if err := cmd.Start(); err != nil {
		return Cost{}, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	var c Cost
	for tick := time.Tick(2 * time.Millisecond); ; {
		select {
		case err := <-done:
			c.Wall = time.Since(start)
			return c, err
		case <-tick:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			var kB float64
			if _, err := fmt.Sscan(peak, &kB); err == nil {
				c.PeakMB = kB / 1024
			}
		}
	}
}
