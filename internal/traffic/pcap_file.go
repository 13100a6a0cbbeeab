package traffic

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"time"
)

// This file reads the two formats of capture files. gopacket would, but it is a fifth of
// the program, and that puts a load's peak memory over 25 MB. The tests write with it.

const pcapngMagic = "\x0a\x0d\x0d\x0a"

var errDamagedCapture = errors.New("the capture is damaged")

// A packet's data is good until the next is read.
type packet struct {
	at   time.Time
	link linkType
	data []byte
}

// A captureFile gives packets, and io.EOF only at a clean end.
type captureFile struct {
	in     *bufio.Reader
	buffer []byte
	order  binary.ByteOrder
	// sources are the interfaces of pcapng, or the one of pcap.
	sources []source
	last    time.Time
}

type source struct {
	link      linkType
	perSecond uint64 // ticks of its clock
}

func (s source) time(ticks uint64) time.Time {
	return time.Unix(int64(ticks/s.perSecond), int64(float64(ticks%s.perSecond)/float64(s.perSecond)*1e9))
}

func (f *captureFile) read(size uint32) ([]byte, error) {
	const largest = 1 << 20 // twice what tcpdump takes of a packet
	if size > largest {
		return nil, errDamagedCapture
	}
	f.buffer = slices.Grow(f.buffer[:0], int(size))[:size]
	if _, err := io.ReadFull(f.in, f.buffer); err != nil {
		return nil, errDamagedCapture
	}
	return f.buffer, nil
}

// setOrder goes by which end of a magic number comes first.
func (f *captureFile) setOrder(firstIsHigh bool) {
	if f.order = binary.LittleEndian; firstIsHigh {
		f.order = binary.BigEndian
	}
}

// packets returns the function that reads the next packet of either format.
func packets(in *bufio.Reader) func() (packet, error) {
	f := &captureFile{in: in}
	if magic, _ := in.Peek(len(pcapngMagic)); string(magic) == pcapngMagic {
		return f.nextOfPcapng
	}
	return f.nextOfPcap
}

// isPcapHeader looks for the version, 2.4, too: the magic number alone could be a packet's time.
func isPcapHeader(start []byte) bool {
	return len(start) == 8 && slices.Contains(pcapMagics, string(start[:4])) && (string(start[4:]) == "\x00\x02\x00\x04" || string(start[4:]) == "\x02\x00\x04\x00")
}

func (f *captureFile) nextOfPcap() (packet, error) {
	for start, _ := f.in.Peek(8); f.sources == nil || isPcapHeader(start); start, _ = f.in.Peek(8) { // files may have been joined
		header, err := f.read(24)
		if err != nil {
			return packet{}, err
		}
		f.setOrder(header[0] == 0xa1)
		perSecond, ok := map[uint32]uint64{0xa1b2c3d4: 1e6, 0xa1b23c4d: 1e9}[f.order.Uint32(header)]
		if !ok {
			return packet{}, errDamagedCapture
		}
		f.sources = []source{{linkType(f.order.Uint32(header[20:])), perSecond}}
	}
	if _, err := f.in.Peek(1); err != nil {
		return packet{}, err
	}
	header, err := f.read(16)
	if err != nil {
		return packet{}, err
	}
	s := f.sources[0]
	at := s.time(uint64(f.order.Uint32(header))*s.perSecond + uint64(f.order.Uint32(header[4:])))
	data, err := f.read(f.order.Uint32(header[8:]))
	return packet{at, s.link, data}, err
}

func (f *captureFile) nextOfPcapng() (packet, error) {
	const sectionBlock, interfaceBlock, simpleBlock, enhancedBlock, mostSources = 0x0a0d0d0a, 1, 3, 6, 1 << 16
	for {
		start, err := f.in.Peek(12)
		if len(start) == 0 {
			return packet{}, err
		} else if err != nil {
			return packet{}, errDamagedCapture
		} else if string(start[:4]) == pcapngMagic {
			f.setOrder(start[8] == 0x1a)
		}
		kind, size := f.order.Uint32(start), f.order.Uint32(start[4:])
		if !slices.Contains([]uint32{sectionBlock, interfaceBlock, simpleBlock, enhancedBlock}, kind) && size >= 12 {
			if _, err := f.in.Discard(int(size)); err != nil {
				return packet{}, errDamagedCapture
			}
			continue
		}
		block, err := f.read(size)
		if err != nil || size < 16 {
			return packet{}, errDamagedCapture
		}
		switch body := block[8 : size-4]; {
		case kind == sectionBlock:
			f.sources = nil
		case kind == interfaceBlock && len(body) >= 8 && len(f.sources) < mostSources:
			f.sources = append(f.sources, source{linkType(f.order.Uint16(body)), f.resolution(body[8:])})
		case kind == simpleBlock && len(f.sources) > 0:
			return packet{f.last, f.sources[0].link, body[4:]}, nil
		case kind == enhancedBlock && len(body) >= 20 && uint64(f.order.Uint32(body)) < uint64(len(f.sources)) && f.order.Uint32(body[12:]) <= size-32:
			s := f.sources[f.order.Uint32(body)]
			f.last = s.time(uint64(f.order.Uint32(body[4:]))<<32 | uint64(f.order.Uint32(body[8:])))
			return packet{f.last, s.link, body[20:][:f.order.Uint32(body[12:])]}, nil
		default:
			return packet{}, errDamagedCapture
		}
	}
}

// resolution finds if_tsresol among an interface's options.
func (f *captureFile) resolution(options []byte) (perSecond uint64) {
	const resolutionOption, inPowersOfTwo = 9, 0x80
	for ; len(options) > 4; options = options[min(len(options), 4+(int(f.order.Uint16(options[2:]))+3)&^3):] {
		switch exponent := options[4]; {
		case f.order.Uint16(options) != resolutionOption:
		case exponent&inPowersOfTwo != 0:
			return 1 << min(exponent&^inPowersOfTwo, 63)
		default:
			return uint64(math.Pow10(int(min(exponent, 18))))
		}
	}
	return 1e6
}
