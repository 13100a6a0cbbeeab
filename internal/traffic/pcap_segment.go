package traffic

import (
	"encoding/binary"
	"net/netip"
	"time"
)

// A linkType says what header a packet starts with, by the numbers of tcpdump's registry.
type linkType uint16

const (
	linkNull, linkEthernet, linkLoop        linkType = 0, 1, 108
	linkRawBSD, linkRaw, linkIPv4, linkIPv6 linkType = 12, 101, 228, 229
	linkCooked, linkCooked2                 linkType = 113, 276 // of tcpdump -i any
)

// A tcpSegment is what matters of a TCP packet.
type tcpSegment struct {
	ends  [2]netip.AddrPort // from and to
	seq   uint32
	flags byte
	data  []byte
	at    time.Time
}

const flagFIN, flagSYN, flagRST, flagACK = 1, 2, 4, 16

func (s tcpSegment) has(flag byte) bool { return s.flags&flag != 0 }

// after returns what follows so many bytes, which may be nothing.
func after(data []byte, size int) []byte { return data[min(size, len(data)):] }

// ip returns the IP packet within p, or nil.
func (p packet) ip() []byte {
	const ipv4, ipv6, vlan, outerVLAN = 0x0800, 0x86dd, 0x8100, 0x88a8
	var kind, rest []byte
	switch p.link {
	case linkRawBSD, linkRaw, linkIPv4, linkIPv6:
		return p.data
	case linkNull, linkLoop:
		return after(p.data, 4)
	case linkEthernet:
		kind, rest = after(p.data, 12), after(p.data, 14)
	case linkCooked:
		kind, rest = after(p.data, 14), after(p.data, 16)
	case linkCooked2:
		kind, rest = p.data, after(p.data, 20)
	}
	for ; len(rest) > 0; kind, rest = after(rest, 2), after(rest, 4) {
		switch binary.BigEndian.Uint16(kind) {
		case ipv4, ipv6:
			return rest
		case vlan, outerVLAN:
		default:
			return nil
		}
	}
	return nil
}

// segment reports false for a packet that is not TCP.
func (p packet) segment() (tcpSegment, bool) {
	const hopByHop, ipInIP, tcp, ipv6InIP, routing, destination = 0, 4, 6, 41, 43, 60
	number := func(data []byte) int { return int(binary.BigEndian.Uint16(data)) }
	// A link may pad a packet. One that the kernel has yet to cut up may give its length as 0.
	unpadded := func(data []byte, header, length int) []byte {
		if length > 0 && header+length < len(data) {
			return data[:header+length]
		}
		return data
	}
	var from, to netip.Addr
	for protocol, data := byte(ipInIP), p.ip(); ; {
		switch isIP := protocol == ipInIP || protocol == ipv6InIP; {
		case len(data) < 20:
			return tcpSegment{}, false
		case isIP && data[0]>>4 == 4 && data[0]&15 >= 5 && number(data[6:])&0x1fff == 0: // a later fragment has no TCP header
			from, to = netip.AddrFrom4([4]byte(data[12:])), netip.AddrFrom4([4]byte(data[16:]))
			protocol, data = data[9], after(unpadded(data, 0, number(data[2:])), 4*int(data[0]&15))
		case isIP && data[0]>>4 == 6 && len(data) >= 40:
			from, to = netip.AddrFrom16([16]byte(data[8:])), netip.AddrFrom16([16]byte(data[24:]))
			protocol, data = data[6], unpadded(data, 40, number(data[4:]))[40:]
		case from.Is6() && (protocol == hopByHop || protocol == routing || protocol == destination):
			protocol, data = data[0], after(data, 8+8*int(data[1]))
		case protocol == tcp && data[12]>>4 >= 5:
			ends := [2]netip.AddrPort{netip.AddrPortFrom(from, uint16(number(data))), netip.AddrPortFrom(to, uint16(number(data[2:])))}
			return tcpSegment{ends, binary.BigEndian.Uint32(data[4:]), data[13], after(data, 4*int(data[12]>>4)), p.at}, true
		default:
			return tcpSegment{}, false
		}
	}
}
