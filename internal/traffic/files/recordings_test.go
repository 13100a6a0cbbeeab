package files

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/traffic"
)

// recovered returns each request of a file in a few words, and how many places are damaged.
func recovered(t *testing.T, content []byte, format Format) (requests []string, damaged int64) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	f, err := Open(path, format)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for r := range f.Requests() {
		requests = append(requests, fmt.Sprintf("%s %s %s", r.Method, r.URL, r.Body))
	}
	return requests, f.Damaged
}

func threeRecords(t *testing.T) (content []byte, want []string) {
	u, err := traffic.ParseURL("http://shop/a?b=c")
	if err != nil {
		t.Fatal(err)
	}
	for i, body := range []string{"", "one\n" + gorMark + "\ntwo", "last\n"} {
		content = AppendGor(content, traffic.Request{Method: "POST", URL: u, Body: []byte(body), At: time.Unix(1, 0)}, int64(i))
		want = append(want, "POST http://shop/a?b=c "+body)
	}
	return content, want
}

func TestARecordingCutAnywhereGivesItsWholeRecords(t *testing.T) {
	content, want := threeRecords(t)
	for size := len(content); size > 0; size-- {
		got, _ := recovered(t, content[:size], FormatGor)
		if least := bytes.Count(content[:size], []byte("\n"+gorMark+"\n")); len(got) < least || len(got) > least+1 || !slices.Equal(got, want[:len(got)]) {
			t.Fatalf("cut at %d: %q", size, got)
		}
	}
}

func TestGoReplaysOwnRecordsAsPeopleSaveThem(t *testing.T) {
	const mark = "\n" + gorMark + "\n"
	clean := "1 8e09 1231 0\nGET /a HTTP/1.1\nHost: h\n\n" + mark + "2 8e09 1232 9\nHTTP/1.1 200 OK\n\n" + mark + "what?" + mark + "1 8e0a 1233\nGET /b HTTP/1.1\nhost: h" + mark + "\n"
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		if got, damaged := recovered(t, []byte(text), FormatAny); !slices.Equal(got, []string{"GET http://h/a ", "GET http://h/b "}) || damaged != 1 {
			t.Errorf("%q, and %d damaged", got, damaged)
		}
	}
}

// A segment is a client's packet.
type segment struct {
	seq      uint32
	payload  string
	syn, fin bool
}

func capturePackets(t *testing.T, segments []segment, ng bool) []byte {
	var file bytes.Buffer
	plain := pcapgo.NewWriter(&file)
	write, finish := plain.WritePacket, func() error { return nil }
	if ng {
		w, _ := pcapgo.NewNgWriter(&file, layers.LinkTypeRaw)
		write, finish = w.WritePacket, w.Flush
	} else if err := plain.WriteFileHeader(65535, layers.LinkTypeRaw); err != nil {
		t.Fatal(err)
	}
	for i, s := range segments {
		packet := gopacket.NewSerializeBuffer()
		ip := &layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: net.IP{10, 0, 0, 1}, DstIP: net.IP{10, 0, 0, 2}}
		err := gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: true}, ip, &layers.TCP{SrcPort: 40000, DstPort: 80, Seq: s.seq, SYN: s.syn, FIN: s.fin, ACK: !s.syn}, gopacket.Payload(s.payload))
		if size := len(packet.Bytes()); err != nil || write(gopacket.CaptureInfo{Timestamp: time.Unix(100, int64(i)*1000), CaptureLength: size, Length: size}, packet.Bytes()) != nil {
			t.Fatal(err)
		}
	}
	if err := finish(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

var (
	streamed = []string{
		"GET /a HTTP/1.1\r\nHost: h\r\n\r\n",
		"POST /b HTTP/1.1\r\nHost: h\r\nContent-Length: 23\r\n\r\nGET /no HTTP/1.1\r\n\r\nabc",
		"PUT /c HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n\r\n\r\nx\r\n0\r\nSum: 1\r\n\r\n",
		"GET /d HTTP/1.1\r\nHost: h\r\n\r\n",
	}
	streamedRequests = []string{"GET http://h/a ", "POST http://h/b GET /no HTTP/1.1\r\n\r\nabc", "PUT http://h/c \r\n\r\nx", "GET http://h/d "}
)

func TestACaptureIsReadHoweverItsPacketsAreCutOrderedOrRepeated(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		var all []segment
		for _, first := range []uint32{1<<32 - 50, 7000} { // the numbers wrap, and then the port is used again
			segments := []segment{{seq: first, syn: true}}
			for seq, rest := first+1, strings.Join(streamed, ""); rest != ""; {
				size := min(len(rest), rapid.IntRange(1, 70).Draw(r, "size"))
				segments, seq, rest = append(segments, segment{seq: seq, payload: rest[:size]}), seq+uint32(size), rest[size:]
			}
			i, j := rapid.IntRange(1, len(segments)-1).Draw(r, "i"), rapid.IntRange(1, len(segments)-1).Draw(r, "j")
			segments[i], segments[j] = segments[j], segments[i]
			all = append(all, slices.Insert(segments, j, segments[i])...)
		}
		if got, damaged := recovered(t, capturePackets(t, all, rapid.Bool().Draw(r, "ng")), FormatAny); !slices.Equal(got, slices.Repeat(streamedRequests, 2)) || damaged > 0 {
			r.Fatalf("%q, and %d damaged", got, damaged)
		}
	})
}

func TestADamagedCaptureGivesWhatIsWhole(t *testing.T) {
	var segments []segment
	seq := uint32(1)
	for _, request := range streamed {
		segments, seq = append(segments, segment{seq: seq, payload: request}), seq+uint32(len(request))
	}
	if got, damaged := recovered(t, capturePackets(t, slices.Delete(slices.Clone(segments), 2, 3), false), FormatAny); len(got) != 3 || damaged != 1 {
		t.Errorf("with a packet lost: %q, and %d damaged", got, damaged)
	}
	lastLost := append(slices.Clone(segments[:3]), segment{seq: seq, fin: true})
	if got, damaged := recovered(t, capturePackets(t, lastLost, false), FormatAny); len(got) != 3 || damaged != 1 {
		t.Errorf("with the last packet lost: %q, and %d damaged", got, damaged)
	}
	cutOff := []segment{segments[0], {seq: segments[1].seq, payload: streamed[1][:30], fin: true}}
	if got, damaged := recovered(t, capturePackets(t, cutOff, false), FormatAny); len(got) != 1 || damaged != 1 {
		t.Errorf("closed within a request: %q, and %d damaged", got, damaged)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, ng := range []bool{false, true} {
		whole := capturePackets(t, segments, ng)
		if got, damaged := recovered(t, whole[:len(whole)-10], FormatAny); !slices.Equal(got, streamedRequests[:3]) || damaged != 1 {
			t.Errorf("cut short: %q, and %d damaged", got, damaged)
		}
		for range 300 {
			spoilt := bytes.Clone(whole)
			spoilt[random.IntN(len(spoilt))] = byte(random.Uint32())
			if got, _ := recovered(t, spoilt, FormatPcap); len(got) > len(streamed)+1 {
				t.Fatalf("%q", got)
			}
		}
	}
}

func TestEachLinkGivesTheSameSegment(t *testing.T) {
	mac, payload := make(net.HardwareAddr, 6), gopacket.Payload("x") // so short that Ethernet pads it
	v4 := func(next layers.IPProtocol) *layers.IPv4 {
		return &layers.IPv4{Version: 4, Protocol: next, SrcIP: net.IP{10, 0, 0, 1}, DstIP: net.IP{10, 0, 0, 2}}
	}
	v6 := &layers.IPv6{Version: 6, NextHeader: layers.IPProtocolTCP, SrcIP: net.IPv6loopback, DstIP: net.IPv6loopback}
	ethernet := func(next layers.EthernetType) *layers.Ethernet {
		return &layers.Ethernet{SrcMAC: mac, DstMAC: mac, EthernetType: next}
	}
	type stack = []gopacket.SerializableLayer
	for link, stacks := range map[layers.LinkType][]stack{
		layers.LinkTypeEthernet: {
			{ethernet(layers.EthernetTypeIPv4), v4(layers.IPProtocolTCP)},
			{ethernet(layers.EthernetTypeDot1Q), &layers.Dot1Q{Type: layers.EthernetTypeIPv6}, v6},
		},
		layers.LinkTypeNull:      {{&layers.Loopback{Family: layers.ProtocolFamilyIPv4}, v4(layers.IPProtocolTCP)}},
		layers.LinkTypeIPv4:      {{v4(layers.IPProtocolTCP)}},
		layers.LinkTypeIPv6:      {{v6}},
		layers.LinkTypeRaw:       {{v4(layers.IPProtocolIPv4), v4(layers.IPProtocolTCP)}},
		layers.LinkTypeLinuxSLL:  {{gopacket.Payload(append(make([]byte, 14), 8, 0)), v4(layers.IPProtocolTCP)}},
		layers.LinkTypeLinuxSLL2: {{gopacket.Payload(append([]byte{0x86, 0xdd}, make([]byte, 18)...)), v6}},
	} {
		for _, headers := range stacks {
			buffer := gopacket.NewSerializeBuffer()
			if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, append(headers, &layers.TCP{DstPort: 80, Seq: 7}, payload)...); err != nil {
				t.Fatal(err)
			}
			if s, _ := (packet{link: link, data: buffer.Bytes()}).segment(); s == nil || s.Seq != 7 || s.DstPort != 80 || string(s.Payload) != "x" {
				t.Errorf("link %d, %x: got %+v", link, buffer.Bytes(), s)
			}
			property.Check(t, func(t *rapid.T) {
				damaged := property.Damage(t, buffer.Bytes())
				damaged = damaged[:rapid.IntRange(0, len(damaged)).Draw(t, "length")]
				if s, _ := (packet{link: link, data: damaged}).segment(); s != nil && !bytes.Contains(damaged, s.Payload) {
					t.Fatalf("%x gives %+v", damaged, s)
				}
			})
		}
	}
}

func TestACaptureKeepsItsTimes(t *testing.T) {
	for _, ng := range []bool{false, true} {
		next := packets(bufio.NewReader(bytes.NewReader(capturePackets(t, make([]segment, 2), ng))))
		_, _ = next()
		if p, err := next(); err != nil || p.at.Sub(time.Unix(100, 1000)).Abs() > 1 {
			t.Errorf("pcapng: %v; got %v, %v", ng, p.at, err)
		}
	}
}
