package proc

import (
	"cmp"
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

// Listener returns the process of this machine that listens at a loopback address and, unless that
// is nil, has that command line. It returns 0 if there is none.
func Listener(ctx context.Context, address string, commandLine []string) (pid int, name string) {
	host, port, _ := net.SplitHostPort(address)
	if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && host != "localhost" {
		return 0, ""
	}
	all, _ := sockets.ConnectionsWithoutUidsWithContext(ctx, "tcp") // without leave to see them, there are none
	for _, s := range all {
		if s.Status != "LISTEN" || s.Pid <= 0 || strconv.Itoa(int(s.Laddr.Port)) != port {
			continue
		}
		p := &process.Process{Pid: s.Pid}
		if args, _ := p.CmdlineSliceWithContext(ctx); commandLine == nil || slices.Equal(args, commandLine) {
			name, _ = p.NameWithContext(ctx)
			return int(s.Pid), name
		}
	}
	return 0, ""
}

// Listening returns an address of this machine for each TCP port that a process listens at.
func Listening(ctx context.Context, pid int) (addresses []string) {
	all, _ := sockets.ConnectionsPidWithoutUidsWithContext(ctx, "tcp", int32(pid))
	slices.SortFunc(all, func(a, b sockets.ConnectionStat) int { return cmp.Compare(a.Laddr.Port, b.Laddr.Port) })
	all = slices.DeleteFunc(all, func(s sockets.ConnectionStat) bool { return s.Status != "LISTEN" })
	for _, s := range slices.CompactFunc(all, func(a, b sockets.ConnectionStat) bool { return a.Laddr.Port == b.Laddr.Port }) {
		ip, err := netip.ParseAddr(s.Laddr.IP)
		if err != nil || ip.IsUnspecified() {
			ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		addresses = append(addresses, netip.AddrPortFrom(ip, uint16(s.Laddr.Port)).String())
	}
	return addresses
}
