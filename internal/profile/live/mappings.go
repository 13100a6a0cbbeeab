package live

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Resident implements Process. It adds BesideHeap, on Linux. Unlike the RSS less the heap's
// size, that does not grow as pages of the heap are touched for the first time.
func (c *Child) Resident(_ context.Context, v Vitals) Vitals {
	if strconv.IntSize == 64 { // a smaller address space has no room around the heap
		smaps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", c.pid))
		v.BesideHeap = residentBeside(string(smaps), v.heapAddress)
	}
	return v
}

// residentBeside adds up Linux's list of a process's mappings, but for the heap. The runtime
// keeps that in one stretch, far from all else, so it is the adjacent mappings around an object.
func residentBeside(smaps string, object uint64) int64 {
	var total, stretch, heap int64
	var end uint64
	isHeap, hasHeap := false, false
	for line := range strings.Lines(smaps) {
		first, rest, _ := strings.Cut(line, " ")
		if from, to, isMapping := strings.Cut(first, "-"); isMapping {
			start, _ := strconv.ParseUint(from, 16, 64)
			if start != end {
				stretch, isHeap = 0, false
			}
			end, _ = strconv.ParseUint(to, 16, 64)
			isHeap = isHeap || start <= object && object < end
		} else if first == "Rss:" {
			kilobytes, _ := strconv.ParseInt(strings.Trim(rest, " kB\n"), 10, 64)
			total, stretch = total+kilobytes<<10, stretch+kilobytes<<10
			if isHeap {
				heap, hasHeap = stretch, true
			}
		}
	}
	if !hasHeap {
		return 0
	}
	return total - heap
}
