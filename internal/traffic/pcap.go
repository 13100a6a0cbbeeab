package traffic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/gopacket/gopacket/reassembly"
)

const pcapngMagic = "\x0a\x0d\x0d\x0a"

// A packetSource reads the next packet of a capture.
type packetSource func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error)

func (f *File) packets() (packetSource, error) {
	if magic, _ := f.reader.Peek(len(pcapngMagic)); string(magic) == pcapngMagic {
		r, err := pcapgo.NewNgReader(f.reader, pcapgo.NgReaderOptions{WantMixedLinkType: true, SkipUnknownVersion: true})
		return func() (data []byte, info gopacket.CaptureInfo, link layers.LinkType, err error) {
			if data, info, err = r.ZeroCopyReadPacketData(); err == nil {
				link, _ = info.AncillaryData[0].(layers.LinkType)
			}
			return data, info, link, err
		}, err
	}
	r, err := pcapgo.NewReader(f.reader)
	if err != nil {
		return nil, err
	}
	const largestPacket = 512 << 10 // as tcpdump has it, whatever the file says
	r.SetSnaplen(largestPacket)
	return func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error) {
		data, info, err := r.ZeroCopyReadPacketData()
		return data, info, r.LinkType(), err
	}, nil
}

// A capture puts the TCP streams of a file together again.
type capture struct {
	*File
	assembler *reassembly.Assembler
	// ways holds what is known of each direction of each pair of ports.
	ways   map[[2]gopacket.Flow]way
	serial uint64
	whole  []Request // not yet yielded
}

type way struct {
	serial   uint64 // ports are used again, so each connection is given a number
	firstSeq uint32
	isServer bool
}

type packetInfo gopacket.CaptureInfo

func (p *packetInfo) GetCaptureInfo() gopacket.CaptureInfo { return gopacket.CaptureInfo(*p) }

func (f *File) readCapture(yield func(Request) bool) {
	// A segment that has not come within reorderTime was lost.
	const reorderTime, idleTime, mostPages = 3 * time.Second, 5 * time.Minute, 32 << 10
	f.Hint = "capture a port that serves plain HTTP/1, with whole packets: tcpdump -i lo -B 65536 -w FILE tcp port PORT"
	next, err := f.packets()
	if err != nil {
		f.Damaged++
		return
	}
	c := &capture{File: f, ways: map[[2]gopacket.Flow]way{}}
	c.assembler = reassembly.NewAssembler(reassembly.NewStreamPool(c))
	c.assembler.MaxBufferedPagesTotal = mostPages
	var flushed time.Time
	for isEnd := false; !isEnd; {
		now, err := c.readPacket(next)
		if isEnd = err != nil; isEnd {
			before := f.Damaged
			if c.assembler.FlushAll(); err != io.EOF {
				f.Damaged = max(f.Damaged, before+1)
			}
		} else if now.Sub(flushed).Abs() > reorderTime {
			flushed = now
			c.assembler.FlushWithOptions(reassembly.FlushOptions{T: now.Add(-reorderTime), TC: now.Add(-idleTime)})
		}
		for _, r := range c.whole {
			if !yield(r) {
				return
			}
		}
		c.whole = c.whole[:0]
	}
}

func (c *capture) readPacket(next packetSource) (at time.Time, err error) {
	defer func() {
		if recover() != nil { // the readers trust some of what they read
			err = errors.New("the capture is damaged")
		}
	}()
	data, info, link, err := next()
	if err != nil {
		return at, err
	}
	packet := gopacket.NewPacket(data, link, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
	tcp, isTCP := packet.TransportLayer().(*layers.TCP)
	if !isTCP || packet.NetworkLayer() == nil || len(tcp.Payload) == 0 && !tcp.SYN && !tcp.FIN && !tcp.RST {
		return info.Timestamp, nil
	}
	if w := c.wayOf([2]gopacket.Flow{packet.NetworkLayer().NetworkFlow(), tcp.TransportFlow()}, tcp); !w.isServer {
		flow := gopacket.NewFlow(layers.EndpointMAC, binary.BigEndian.AppendUint64(nil, w.serial), nil)
		c.assembler.AssembleWithContext(flow, tcp, (*packetInfo)(&info))
	}
	return info.Timestamp, nil
}

func (c *capture) wayOf(key [2]gopacket.Flow, tcp *layers.TCP) way {
	const mostWays = 1 << 20
	w, known := c.ways[key]
	if !known || tcp.SYN && tcp.Seq != w.firstSeq {
		if len(c.ways) >= mostWays {
			clear(c.ways)
		}
		// Of a connection that was open already, the first words tell the side.
		c.serial++
		w = way{c.serial, tcp.Seq, tcp.SYN && tcp.ACK || bytes.HasPrefix(tcp.Payload, []byte("HTTP/1."))}
		c.ways[key] = w
	}
	return w
}

// New implements reassembly.StreamFactory.
func (c *capture) New(_, _ gopacket.Flow, _ *layers.TCP, _ reassembly.AssemblerContext) reassembly.Stream {
	return &clientStream{capture: c}
}
