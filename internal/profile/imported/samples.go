package imported

import (
	"errors"
	"iter"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hotline/hotline/internal/profile/hotspot"
)

// The numbers of fields in profile.proto.
const (
	profileSample, profileString                              = 2, 6
	sampleLocation, sampleValue, sampleLabel                  = 1, 2, 3
	labelKey, labelNumber                    protowire.Number = 1, 3
)

var errMalformed = errors.New("malformed profile")

// parse has the profile package read all but the samples. Those stay encoded,
// in a tenth of the memory, and are decoded each time that they are visited.
func parse(data []byte) (hotspot.Imported, error) {
	var rest []byte
	d := sampleDecoder{locations: make(map[uint64]*profile.Location)}
	count, stringIndex := 0, uint64(0)
	err := eachField(data, func(f field) bool {
		switch f.number {
		case profileSample:
			count++
			return true
		case profileString:
			if string(f.bytes) == "bytes" {
				d.bytesKey = stringIndex
			}
			stringIndex++
		}
		rest = append(rest, f.encoded...)
		return true
	})
	if err != nil {
		return hotspot.Imported{}, err
	}
	p, err := profile.ParseUncompressed(rest)
	if err != nil || p.CheckValid() != nil || len(p.SampleType) == 0 {
		return hotspot.Imported{}, errMalformed
	}
	for _, location := range p.Location {
		d.locations[location.ID] = location
	}
	d.values = len(p.SampleType)
	valid := 0
	for range d.samples(data) {
		valid++
	}
	if valid < count {
		return hotspot.Imported{}, errMalformed
	}
	return hotspot.Imported{Profile: p, Stacks: count, Samples: d.samples(data)}, nil
}

// A field is one of a protocol buffer.
type field struct {
	number         protowire.Number
	encoded, bytes []byte // whole, and its content
}

// eachField visits a message's fields until told to stop. The content of an
// integer is its varint, so that it reads like a packed list of one.
func eachField(message []byte, visit func(field) bool) error {
	for len(message) > 0 {
		number, kind, tag := protowire.ConsumeTag(message)
		if tag < 0 {
			return errMalformed
		}
		size := protowire.ConsumeFieldValue(number, kind, message[tag:])
		if size < 0 {
			return errMalformed
		}
		f := field{number, message[:tag+size], message[tag : tag+size]}
		if kind == protowire.BytesType {
			f.bytes, _ = protowire.ConsumeBytes(f.bytes)
		}
		if message = message[tag+size:]; !visit(f) {
			break
		}
	}
	return nil
}

func (f field) integers(yield func(uint64) bool) {
	for rest := f.bytes; len(rest) > 0; {
		n, size := protowire.ConsumeVarint(rest)
		if size < 0 || !yield(n) {
			return
		}
		rest = rest[size:]
	}
}

type sampleDecoder struct {
	locations map[uint64]*profile.Location
	values    int
	bytesKey  uint64 // in the table of strings; 0 if it is not there
}

// samples stops at one that is malformed.
func (d *sampleDecoder) samples(data []byte) iter.Seq[*profile.Sample] {
	return func(yield func(*profile.Sample) bool) {
		_ = eachField(data, func(f field) bool { // which parse has checked
			if f.number != profileSample {
				return true
			}
			s, ok := d.decode(f.bytes)
			return ok && yield(s)
		})
	}
}

func (d *sampleDecoder) decode(message []byte) (*profile.Sample, bool) {
	s := &profile.Sample{Location: make([]*profile.Location, 0, len(message)/2), Value: make([]int64, 0, d.values)}
	known := true
	err := eachField(message, func(f field) bool {
		switch f.number {
		case sampleLocation:
			for id := range f.integers {
				location := d.locations[id]
				s.Location, known = append(s.Location, location), known && location != nil
			}
		case sampleValue:
			for value := range f.integers {
				s.Value = append(s.Value, int64(value))
			}
		case sampleLabel:
			var label [labelNumber + 1]uint64
			known = eachField(f.bytes, func(part field) bool {
				if part.number <= labelNumber {
					label[part.number], _ = protowire.ConsumeVarint(part.bytes)
				}
				return true
			}) == nil && known
			if d.bytesKey != 0 && label[labelKey] == d.bytesKey {
				s.NumLabel = map[string][]int64{"bytes": {int64(label[labelNumber])}}
			}
		}
		return true
	})
	return s, err == nil && known && len(s.Value) == d.values
}
