package files

import (
	"bufio"
	"errors"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

const (
	pcapngMagic   = "\x0a\x0d\x0d\x0a"
	largestPacket = 1 << 20 // twice what tcpdump takes of one
)

var errDamagedCapture = errors.New("the capture is damaged")

// A packet's data is valid until the next is read.
type packet struct {
	at   time.Time
	link layers.LinkType
	data []byte
}

// packets returns the function that reads the next packet of either format. It returns io.EOF only at a clean end.
func packets(in *bufio.Reader) func() (packet, error) {
	next := (&pcapReader{in: in}).next
	if magic, _ := in.Peek(len(pcapngMagic)); string(magic) == pcapngMagic {
		next = (&pcapngReader{in: in}).next
	}
	return func() (p packet, err error) {
		defer func() {
			if recover() != nil { // pcapgo trusts some of what it reads, such as a clock's resolution
				err = errDamagedCapture
			}
		}()
		return next()
	}
}

// A pcapReader reads pcap files, even several that were joined. Package pcapgo
// uses in as its own buffer, so what is peeked there is what it reads next.
type pcapReader struct {
	in   *bufio.Reader
	file *pcapgo.Reader
}

func (r *pcapReader) next() (p packet, err error) {
	for r.file == nil || r.isAtHeader() {
		if r.file, err = pcapgo.NewReader(r.in); err != nil {
			return p, errDamagedCapture
		}
		r.file.SetSnaplen(largestPacket)
	}
	if _, err := r.in.Peek(1); err != nil {
		return p, err
	}
	data, info, err := r.file.ZeroCopyReadPacketData()
	if err != nil {
		return p, errDamagedCapture
	}
	return packet{info.Timestamp, r.file.LinkType(), data}, nil
}

// isAtHeader looks for the version, 2.4, too: the magic number alone could be a packet's time.
func (r *pcapReader) isAtHeader() bool {
	start, err := r.in.Peek(8)
	if err != nil {
		return false
	}
	magic, version := string(start[:4]), string(start[4:])
	return slices.Contains(pcapMagics, magic) && (version == "\x00\x02\x00\x04" || version == "\x02\x00\x04\x00")
}

type pcapngReader struct {
	in   *bufio.Reader
	file *pcapgo.NgReader
	last time.Time // for the kind of packet that has no time of its own
}

func (r *pcapngReader) next() (p packet, err error) {
	if r.file == nil {
		if r.file, err = pcapgo.NewNgReader(r.in, pcapgo.NgReaderOptions{WantMixedLinkType: true, SkipUnknownVersion: true}); err != nil {
			return p, errDamagedCapture
		}
	}
	data, info, err := r.file.ZeroCopyReadPacketData()
	if err != nil {
		return p, err
	}
	if !info.Timestamp.IsZero() {
		r.last = info.Timestamp
	}
	return packet{r.last, info.AncillaryData[0].(layers.LinkType), data}, nil
}

// GetCaptureInfo implements reassembly.AssemblerContext.
func (p packet) GetCaptureInfo() gopacket.CaptureInfo { return gopacket.CaptureInfo{Timestamp: p.at} }

// segment returns the packet's TCP layer, or nil, and the addresses that it went between.
func (p packet) segment() (tcp *layers.TCP, hosts gopacket.Flow) {
	const rawOnBSD = 12
	link := p.link
	if link == rawOnBSD || link == layers.LinkTypeIPv4 || link == layers.LinkTypeIPv6 {
		link = layers.LinkTypeRaw
	}
	decoded := gopacket.NewPacket(p.data, link, gopacket.NoCopy)
	for _, layer := range decoded.Layers() {
		switch layer := layer.(type) {
		case gopacket.NetworkLayer:
			hosts = layer.NetworkFlow() // in a tunnel, the innermost
		case *layers.TCP:
			if decoded.ErrorLayer() == nil {
				return layer, hosts
			}
		}
	}
	return nil, hosts
}
