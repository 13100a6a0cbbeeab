package proc

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	sockets "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
)

// A Usage is what a running process has used. Zero means not known.
type Usage struct {
	CPU          time.Duration
	RSS, PeakRSS int64
}

// Listener returns the process of this machine that listens at a loopback
// address and has that command line, or 0.
func Listener(ctx context.Context, address string, commandLine []string) int {
	host, port, _ := net.SplitHostPort(address)
	if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && host != "localhost" {
		return 0
	}
	all, _ := sockets.ConnectionsWithoutUidsWithContext(ctx, "tcp") // without leave to see them, there are none
	for _, s := range all {
		if s.Status == "LISTEN" && s.Pid > 0 && strconv.Itoa(int(s.Laddr.Port)) == port {
			if args, _ := (&process.Process{Pid: s.Pid}).CmdlineSliceWithContext(ctx); slices.Equal(args, commandLine) {
				return int(s.Pid)
			}
		}
	}
	return 0
}
