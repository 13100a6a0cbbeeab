package mirror

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/traffic"
)

// MayBeOne reports whether two URLs may lead to the same place, however they are spelt. Two names of one
// address do: a request keeps its Host header, so a server cannot tell by which it came.
func MayBeOne(ctx context.Context, a, b *url.URL) bool {
	port := portOf(a)
	if port != portOf(b) || path.Clean("/"+a.Path) != path.Clean("/"+b.Path) {
		return false
	}
	if strings.EqualFold(strings.TrimSuffix(a.Hostname(), "."), strings.TrimSuffix(b.Hostname(), ".")) {
		return true
	}
	others := addressesOf(ctx, b)
	for _, one := range addressesOf(ctx, a) {
		for _, other := range others {
			if one == other || isLocal(one) && isLocal(other) && !areTwoProcesses(ctx, one, other, port) {
				return true
			}
		}
	}
	return false
}

func portOf(u *url.URL) uint16 {
	_, text, _ := net.SplitHostPort(traffic.Address(u))
	port, _ := strconv.ParseUint(text, 10, 16) // which traffic.ParseURL has checked
	return uint16(port)
}

// addressesOf returns none for a host that is not found, which gets no request either.
func addressesOf(ctx context.Context, u *url.URL) []netip.Addr {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	for i := range addresses {
		addresses[i] = addresses[i].Unmap().WithZone("")
	}
	return addresses
}

func isLocal(ip netip.Addr) bool {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}

// areTwoProcesses needs proof, as one process may listen at all addresses of this machine.
func areTwoProcesses(ctx context.Context, a, b netip.Addr, port uint16) bool {
	if a.IsUnspecified() || b.IsUnspecified() {
		return false
	}
	one, other := proc.ListenerAt(ctx, netip.AddrPortFrom(a, port)), proc.ListenerAt(ctx, netip.AddrPortFrom(b, port))
	return one > 0 && other > 0 && one != other
}
