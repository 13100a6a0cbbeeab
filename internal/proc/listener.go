package proc

import (
	"context"
	"net/netip"

	sockets "github.com/shirou/gopsutil/v4/net"
)

// ListenerAt returns the process that takes connections to an address of this machine, or 0 if that is not known.
func ListenerAt(ctx context.Context, address netip.AddrPort) (pid int) {
	all, _ := sockets.ConnectionsWithoutUidsWithContext(ctx, "tcp") // without leave to see them, there are none
	for _, s := range all {
		ip, err := netip.ParseAddr(s.Laddr.IP)
		switch {
		case err != nil || s.Status != "LISTEN" || s.Laddr.Port != uint32(address.Port()):
		case ip.Unmap() == address.Addr():
			return int(s.Pid)
		case ip.IsUnspecified() && (ip.Is4() == address.Addr().Is4() || ip.Is6() && pid == 0): // "::" takes IPv4 too
			pid = int(s.Pid)
		}
	}
	return pid
}
