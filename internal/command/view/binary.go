package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A binary gives pprof the program that ran, through the toolchain's nm and objdump, so that binutils are not needed.
type binary struct {
	ctx     context.Context // pprof's interfaces have none
	profile *profile.Profile
	path    string
	dir     string // where the go command runs, which decides the toolchain

	once    sync.Once
	err     error
	tool    *gotool.Tool
	symbols []*driver.Sym
	slide   uint64 // how far from its addresses in the file it was loaded
	// frames holds what the profile says of the instructions so far, which unlike objdump has inlined calls.
	frames sync.Map
}

var (
	symbolLine      = regexp.MustCompile(`(?m)^ *([0-9a-f]+) +(\d+) [Tt] (.+)$`)
	instructionLine = regexp.MustCompile(`^  (\S+):(\d+)\t+0x([0-9a-f]+)\t+[0-9a-f]+\t+(.*?)\s*$`)
)

func hex(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64) // they have been matched
	return n
}

func (b *binary) load() error {
	b.once.Do(func() {
		var listing []byte
		if b.tool, b.err = gotool.Open(b.ctx, b.dir, gotool.Flags{}); b.err == nil {
			listing, b.err = b.tool.RunTool(b.ctx, "nm", "-size", b.path)
		}
		small := make(map[string]uint64)
		const page = 4096
		for _, m := range symbolLine.FindAllStringSubmatch(string(listing), -1) {
			size, _ := strconv.ParseUint(m[2], 10, 64)
			b.symbols = append(b.symbols, &driver.Sym{Name: []string{strings.TrimSuffix(m[3], ".abi0")}, File: b.path, Start: hex(m[1]), End: hex(m[1]) + max(size, 1) - 1})
			if size < page {
				small[m[3]] = hex(m[1])
			}
		}
		for _, l := range b.profile.Location { // a program is moved by whole pages
			if len(l.Line) > 0 && l.Address > 0 && small[l.Line[len(l.Line)-1].Function.Name] > 0 {
				b.slide = (l.Address - small[l.Line[len(l.Line)-1].Function.Name]) &^ (page - 1)
				break
			}
		}
	})
	return b.err
}

func (b *binary) close() {
	if b.tool != nil {
		b.tool.Close()
	}
}

func (b *binary) Open(file string, _, _, _ uint64, _ string) (driver.ObjFile, error) {
	if file != b.path || file == "" {
		return nil, errors.New("the run has no copy of it")
	}
	return b, nil
}

func (b *binary) Name() string    { return b.path }
func (b *binary) BuildID() string { return "" }
func (b *binary) Close() error    { return nil }

func (b *binary) ObjAddr(address uint64) (uint64, error) {
	err := b.load()
	return address - b.slide, err
}

func (b *binary) Symbols(pattern *regexp.Regexp, address uint64) ([]*driver.Sym, error) {
	err := b.load()
	return slices.DeleteFunc(slices.Clone(b.symbols), func(s *driver.Sym) bool {
		return (address == 0 || address < s.Start || address > s.End) && pattern != nil && !pattern.MatchString(s.Name[0])
	}), err
}

func (b *binary) SourceLine(address uint64) ([]driver.Frame, error) {
	if frames, ok := b.frames.Load(address); ok {
		return frames.([]driver.Frame), nil
	}
	return nil, errors.New("it has no samples") // so pprof takes objdump's word
}

func (b *binary) Disasm(_ string, start, end uint64, _ bool) (instructions []driver.Inst, err error) {
	if err := b.load(); err != nil {
		return nil, err
	}
	listing, err := b.tool.RunTool(b.ctx, "objdump", b.path, fmt.Sprintf("%#x", start), fmt.Sprintf("%#x", end+1))
	// objdump gives only the last part of a path.
	paths := make(map[string]string)
	for _, fn := range b.profile.Function {
		paths[strings.TrimSuffix(path.Base(fn.Filename), ".txt")] = fn.Filename
	}
	function := ""
	for _, s := range b.symbols {
		if s.Start <= start && start <= s.End {
			function = s.Name[0]
		}
	}
	for line := range strings.Lines(string(listing)) {
		if name, ok := strings.CutPrefix(line, "TEXT "); ok {
			function, _, _ = strings.Cut(name, "(SB)")
		} else if m := instructionLine.FindStringSubmatch(line); m != nil {
			number, _ := strconv.Atoi(m[2])
			instructions = append(instructions, driver.Inst{Addr: hex(m[3]), Text: m[4], Function: function, File: cmp.Or(paths[m[1]], m[1]), Line: number})
		}
	}
	b.noteFrames(instructions)
	return instructions, err
}

func (b *binary) noteFrames(instructions []driver.Inst) {
	for _, l := range b.profile.Location {
		next, _ := slices.BinarySearchFunc(instructions, l.Address-b.slide+1, func(i driver.Inst, address uint64) int { return cmp.Compare(i.Addr, address) })
		if next == 0 || next == len(instructions) {
			continue
		}
		var frames []driver.Frame
		for _, line := range l.Line {
			frames = append(frames, driver.Frame{Func: line.Function.Name, File: line.Function.Filename, Line: int(line.Line)})
		}
		b.frames.Store(instructions[next-1].Addr, frames)
	}
}
