package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/google/pprof/profile"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"google.golang.org/protobuf/encoding/protowire"
)

func readers(url string) []reader {
	text := func(format string) func(int) []byte {
		return func(n int) []byte { return fmt.Appendf(nil, format, n) }
	}
	load, replay := "load -n 1000 --targets FILE", "mirror --replay FILE --speed 0 --duration 5s --no-profiles --old "+url+" --new "+url
	gor := text("1 %024x 1700000000000000000 0\nGET /item/%[1]d HTTP/1.1\r\nHost: shop\r\n\r\n\n\U0001F435\U0001F648\U0001F649\n")
	result := func(n int) []byte {
		return fmt.Appendf(nil, "BenchmarkRun/%d-8\t1000\t%d ns/op\t16 B/op\t1 allocs/op\n", n%100, 1000+n%7)
	}
	return []reader{
		{name: "Targets, http format", command: load, record: text("GET " + url + "/item/%d\n")},
		{name: "Targets, json format", command: load, record: text(`{"method":"POST","url":"` + url + `/item/%d","header":{"X-Id":["%[1]d"]},"body":"e30="}` + "\n")},
		{name: "A body", command: "load -n 2 -c 1 --body FILE " + url, record: text("%0100d")},
		{name: "A recording", command: load + " " + url, record: gor},
		{name: "A recording", command: replay, record: gor},
		{name: "A packet capture", command: load + " " + url, head: captureHead(), record: packet},
		{name: "A packet capture", command: replay, head: captureHead(), record: packet},
		{name: "Pod logs, of damaged records", command: "load --merge FILE", record: text("hotline-shard 1 %08x 1/1 A\n")},
		{name: "Pod logs, of records that lack a piece", command: "load --merge FILE", record: text("hotline-shard 1 %08x 2/2 A\n")},
		{name: "Benchmark text, read twice", suffix: ".txt", command: "compare FILE FILE", record: result},
		{name: "Benchmark text from `go test -json`, read twice", suffix: ".json", command: "compare FILE FILE", record: func(n int) []byte {
			return fmt.Appendf(nil, `{"Action":"output","Package":"p","Output":%q}`+"\n", result(n))
		}},
		{name: "Benchmark text, with a new name on each line", suffix: ".txt", command: "compare FILE FILE", record: text("BenchmarkRun/%d-8\t1000\t10 ns/op\n")},
		{name: "A CPU profile", suffix: ".pprof", command: "diagnose FILE", head: profileHead(), record: sample},
		{name: "A patch", command: "verify ./internal/stats --patch FILE", head: []byte("--- a/none.go\n+++ b/none.go\n"), record: text("@@ -%d +%[1]d @@\n-a\n+b\n")},
		{name: "A list of instances", suffix: ".txt", command: "diagnose FILE", record: text(url + "/%d\n")},
	}
}

func captureHead() []byte {
	var head bytes.Buffer
	_ = pcapgo.NewWriter(&head).WriteFileHeader(65536, layers.LinkTypeRaw) // to a buffer
	return head.Bytes()
}

// packet returns the nth request, of which a hundred share a connection.
func packet(n int) []byte {
	request := fmt.Appendf(nil, "GET /item/%08d HTTP/1.1\r\nHost: shop\r\n\r\n", n)
	ip := &layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolTCP, SrcIP: net.IPv4(127, 0, 0, 1), DstIP: net.IPv4(127, 0, 0, 1)}
	tcp := &layers.TCP{SrcPort: layers.TCPPort(1024 + n/100), DstPort: 80, ACK: true, Seq: uint32(1 + n%100*len(request))}
	data := gopacket.NewSerializeBuffer()
	_ = gopacket.SerializeLayers(data, gopacket.SerializeOptions{FixLengths: true}, ip, tcp, gopacket.Payload(request)) // they are valid
	var record bytes.Buffer
	info := gopacket.CaptureInfo{Timestamp: time.Unix(1700000000, int64(n)*1e6), Length: len(data.Bytes()), CaptureLength: len(data.Bytes())}
	_ = pcapgo.NewWriter(&record).WritePacket(info, data.Bytes()) // to a buffer
	return record.Bytes()
}

const functions = 100

func profileHead() []byte {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "cpu", Unit: "nanoseconds"}}, Period: 1e7}
	for id := uint64(1); id <= functions; id++ {
		fn := &profile.Function{ID: id, Name: fmt.Sprint("example.com/m.f", id), Filename: "/build/m.go"}
		p.Function, p.Location = append(p.Function, fn), append(p.Location, &profile.Location{ID: id, Line: []profile.Line{{Function: fn, Line: int64(id)}}})
	}
	var head bytes.Buffer
	_ = p.WriteUncompressed(&head) // to a buffer
	return head.Bytes()
}

// sample returns the field of a profile that holds a stack of eight frames.
func sample(n int) []byte {
	field := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	stack := make([]byte, 8)
	for i := range stack {
		stack[i], n = byte(1+n%functions), n/functions
	}
	return field(2, slices.Concat(field(1, stack), field(2, binary.AppendUvarint(nil, 1e7))))
}
