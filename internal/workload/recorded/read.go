package recorded

// This file reads files again, for the judge.

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/textfile"
)

// LargestFile bounds what is written and read.
const LargestFile = 16 << 20

// SourceSuffix ends the name of a benchmark's Go file. The go command does not take it for a system's name.
const SourceSuffix = "_recorded_test.go"

// FileOf returns the path of the data of a benchmark in the package in dir.
func FileOf(dir, benchmark string) string {
	return filepath.Join(dir, filepath.FromSlash(Dir), benchmark+".json")
}

var opening = regexp.MustCompile(`^\s*\{\s*"format":\s*\d+,\s*"function":`)

// IsFile reports whether some text starts as a file does.
func IsFile(text []byte) bool { return opening.Match(textfile.Decode(text[:min(len(text), 200)])) }

// HeaderOf returns nil unless a benchmark of the package in dir replays recorded calls.
func HeaderOf(dir, benchmark string) *Header {
	h := new(Header)
	if text, err := textfile.ReadText(FileOf(dir, benchmark), LargestFile); err != nil || json.Unmarshal(text, h) != nil || h.Format != Format {
		return nil
	}
	return h
}

// Read returns the texts and the numbers in each call of a file, in the order of its parameters.
func Read(path string) (calls [][]value.Value, err error) {
	text, err := textfile.ReadText(path, LargestFile)
	if err != nil {
		return nil, err
	}
	var file struct {
		Header
		Objects []any
		Calls   []map[string]any
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err = decoder.Decode(&file); file.Format > Format {
		err = fmt.Errorf("it has format %d, which needs a newer hotline", file.Format)
	} else if err == nil && len(file.Calls) == 0 {
		err = errors.New("it has no calls")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the recorded calls in %s: %w", path, err)
	}
	for _, call := range file.Calls {
		l := &leaves{objects: file.Objects, isOpen: map[string]bool{}}
		for _, name := range file.Params {
			if l.room = 200; call[name] == nil {
				l.found = append(l.found, value.Value{})
			}
			l.add(call[name])
		}
		calls = append(calls, l.found)
	}
	return calls, nil
}

// leaves are those of one call. They pass over what is damaged, as the benchmark reports that.
type leaves struct {
	objects []any
	isOpen  map[string]bool
	room    int // for the present argument, which may lead to much that all calls share
	found   []value.Value
}

func (l *leaves) add(data any) {
	if l.room--; l.room < 0 {
		return
	}
	switch data := data.(type) {
	case bool:
		l.found = append(l.found, value.Value{Kind: value.Number, Of: reflect.Bool, Bits: 1})
	case json.Number:
		l.found = append(l.found, numberOf(data))
	case string:
		l.found = append(l.found, value.Value{Kind: value.Text, Text: data})
	case []any:
		for _, item := range data[:min(len(data), l.room)] {
			l.add(item)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(data)) {
			l.addMember(name, data[name])
		}
	}
}

func (l *leaves) addMember(name string, data any) {
	switch name {
	case "$type", "$len", "$cap", "$path", "$make", "$args":
	case "$base64":
		text, _ := base64.StdEncoding.DecodeString(fmt.Sprint(data))
		l.add(string(text))
	case "$ref":
		key := fmt.Sprint(data)
		if id, err := strconv.Atoi(key); err == nil && id >= 0 && id < len(l.objects) && !l.isOpen[key] {
			l.isOpen[key] = true
			l.add(l.objects[id])
			l.isOpen[key] = false
		}
	default:
		l.add(data)
	}
}

func numberOf(text json.Number) value.Value {
	n := value.Value{Kind: value.Number, Of: reflect.Int64}
	if x, _ := text.Float64(); strings.ContainsAny(string(text), ".eE") {
		n.Of, n.Bits = reflect.Float64, math.Float64bits(x)
	} else if signed, err := text.Int64(); err == nil {
		n.Bits = uint64(signed)
	} else {
		n.Bits, _ = strconv.ParseUint(string(text), 10, 64)
	}
	return n
}
