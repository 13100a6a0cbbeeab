package files

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/reassembly"

	"github.com/hotline/hotline/internal/traffic"
)

const (
	reorderTime    = 3 * time.Second // a segment that has not come by then was lost
	idleTime       = 5 * time.Minute
	mostHeldPages  = 32 << 10 // of about 2 kB, for the segments beyond a gap
	mostDirections = 1 << 20
)

// A capture puts the TCP streams of a file together again.
type capture struct {
	*File
	assembler      *reassembly.Assembler
	directions     map[[2]gopacket.Flow]direction // by hosts and ports
	serial         uint64                         // of the last direction
	flushed, swept time.Time
	whole          []traffic.Request // not yet yielded
}

// A direction is one half of one connection.
type direction struct {
	serial   uint64 // tells apart the connections that use the same ports
	firstSeq uint32
	isServer bool
	seen     time.Time
}

func (f *File) readCapture(yield func(traffic.Request) bool) {
	f.Hint = "capture a port that serves plain HTTP/1, with whole packets: tcpdump -i lo -B 65536 -w FILE tcp port PORT"
	c := &capture{File: f, directions: make(map[[2]gopacket.Flow]direction)}
	c.assembler = reassembly.NewAssembler(reassembly.NewStreamPool(c))
	c.assembler.MaxBufferedPagesTotal = mostHeldPages
	next := packets(f.reader)
	for {
		p, err := next()
		if err == nil {
			c.add(p)
		} else {
			c.finish(err)
		}
		for _, r := range c.whole {
			if !yield(r) {
				return
			}
		}
		if err != nil {
			return
		}
		c.whole = c.whole[:0]
	}
}

// add passes a client's segment to its clientStream.
func (c *capture) add(p packet) {
	tcp, hosts := p.segment()
	if tcp == nil || len(tcp.Payload) == 0 && !tcp.SYN && !tcp.FIN && !tcp.RST {
		return
	}
	c.tidy(p.at)
	if d := c.directionOf(hosts, tcp, p.at); !d.isServer {
		// The assembler knows a stream by its hosts and ports, so the serial number stands in for the hosts.
		key := gopacket.NewFlow(layers.EndpointMAC, binary.BigEndian.AppendUint64(nil, d.serial), nil)
		c.assembler.AssembleWithContext(key, tcp, p)
	}
}

// tidy stops waiting for segments that were lost, and forgets idle connections.
func (c *capture) tidy(now time.Time) {
	if now.Sub(c.flushed).Abs() > reorderTime {
		c.flushed = now
		c.assembler.FlushWithOptions(reassembly.FlushOptions{T: now.Add(-reorderTime), TC: now.Add(-idleTime)})
	}
	if now.Sub(c.swept).Abs() > idleTime {
		c.swept = now
		maps.DeleteFunc(c.directions, func(_ [2]gopacket.Flow, d direction) bool { return now.Sub(d.seen).Abs() > idleTime })
	}
	if len(c.directions) >= mostDirections {
		c.assembler.FlushAll()
		clear(c.directions)
	}
}

func (c *capture) directionOf(hosts gopacket.Flow, tcp *layers.TCP, now time.Time) direction {
	key := [2]gopacket.Flow{hosts, tcp.TransportFlow()}
	d, isKnown := c.directions[key]
	if !isKnown || tcp.SYN && tcp.Seq != d.firstSeq {
		c.serial++
		// If the connection was open before the capture began, its first bytes tell the side.
		isServer := tcp.SYN && tcp.ACK || bytes.HasPrefix(tcp.Payload, []byte("HTTP/1."))
		d = direction{serial: c.serial, firstSeq: tcp.Seq, isServer: isServer}
	}
	d.seen = now
	c.directions[key] = d
	return d
}

// finish ends all streams, given the error that ended the file.
func (c *capture) finish(err error) {
	before := c.Damaged
	c.assembler.FlushAll()
	if err == io.EOF {
		return
	}
	c.Damaged = max(c.Damaged, before+1)
	_, err = c.reader.Peek(1)
	c.IsMuchLost = err != io.EOF && err != io.ErrUnexpectedEOF
}

// New implements reassembly.StreamFactory.
func (c *capture) New(_, _ gopacket.Flow, _ *layers.TCP, _ reassembly.AssemblerContext) reassembly.Stream {
	return &clientStream{capture: c}
}
