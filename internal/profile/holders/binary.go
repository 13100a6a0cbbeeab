package holders

import (
	"cmp"
	"debug/buildinfo"
	"debug/dwarf"
	"debug/elf"
	encoding "encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/loclist"
	"github.com/go-delve/delve/pkg/dwarf/op"
)

const wordSize = 8

var byteOrder = encoding.LittleEndian

// A binary is the debug information of a program. Its addresses are those in the running process.
type binary struct {
	data   *dwarf.Data
	base   uint64 // how far from its linked address it was loaded
	module string

	globals       []global
	functions     []*function       // by address
	constants     map[string]uint64 // the runtime's
	structs       map[string]dwarf.Offset
	byRuntimeType map[uint64]dwarf.Offset // by the distance from the start of the runtime's types
	types         map[dwarf.Offset]godwarf.Type

	frames    frame.FrameDescriptionEntries
	locations loclist.Reader
	addresses *godwarf.DebugAddrSection
}

type global struct {
	name    string
	address uint64
	typ     dwarf.Offset
}

type function struct {
	start, end uint64
	offset     dwarf.Offset
	unit       *dwarf.Entry
	// These are set once they have been needed.
	tree    *godwarf.Tree
	closure *godwarf.StructType
}

func openBinary(p Process) (*binary, error) {
	file, err := elf.Open(p.path("exe"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Machine != elf.EM_X86_64 && file.Machine != elf.EM_AARCH64 {
		return nil, errors.New("hotline reads the memory only of amd64 and arm64 programs")
	}
	b := &binary{constants: map[string]uint64{}, structs: map[string]dwarf.Offset{}, byRuntimeType: map[uint64]dwarf.Offset{}, types: map[dwarf.Offset]godwarf.Type{}}
	if b.data, err = file.DWARF(); err != nil {
		return nil, errors.New("the program has no debug information; build it with go build, and without the linker's flags -s and -w")
	}
	entry, err := p.entryPoint()
	if err != nil {
		return nil, err
	}
	b.base = entry - file.Entry
	if info, err := buildinfo.ReadFile(p.path("exe")); err == nil {
		b.module = info.Main.Path
	}
	section := func(name string) []byte {
		data, _ := godwarf.GetDebugSectionElf(file, name) // which of them there are goes by the version of DWARF
		return data
	}
	if b.frames, err = frame.Parse(section("frame"), byteOrder, b.base, wordSize, 0); err != nil {
		return nil, err
	}
	b.locations = loclist.NewDwarf2Reader(section("loc"), wordSize)
	if lists := section("loclists"); lists != nil {
		b.locations, b.addresses = loclist.NewDwarf5Reader(lists), godwarf.ParseAddr(section("addr"))
	}
	return b, b.index()
}

// entryPoint returns the address at which the process began.
func (p Process) entryPoint() (uint64, error) {
	const atEntry = 9
	vector, err := os.ReadFile(p.path("auxv"))
	for pair := range slices.Chunk(vector, 2*wordSize) {
		if byteOrder.Uint64(pair) == atEntry {
			return byteOrder.Uint64(pair[wordSize:]), nil
		}
	}
	return 0, cmp.Or(err, errors.New("the process has ended"))
}

// index notes where the top-level entries are.
func (b *binary) index() error {
	const languageGo = 0x16
	var unit *dwarf.Entry
	for r := b.data.Reader(); ; {
		e, err := r.Next()
		if e == nil {
			slices.SortFunc(b.functions, func(f, g *function) int { return cmp.Compare(f.start, g.start) })
			return err
		}
		name, _ := e.Val(dwarf.AttrName).(string)
		switch e.Tag {
		case dwarf.TagCompileUnit:
			if unit = e; e.Val(dwarf.AttrLanguage) == int64(languageGo) {
				continue
			}
		case dwarf.TagVariable:
			location, _ := e.Val(dwarf.AttrLocation).([]byte)
			typ, hasType := e.Val(dwarf.AttrType).(dwarf.Offset)
			if address, _, err := op.ExecuteStackProgram(op.DwarfRegisters{StaticBase: b.base, ByteOrder: byteOrder}, location, wordSize, nil); err == nil && hasType {
				b.globals = append(b.globals, global{name, uint64(address), typ})
			}
		case dwarf.TagSubprogram:
			if ranges, _ := b.data.Ranges(e); len(ranges) > 0 {
				b.functions = append(b.functions, &function{start: ranges[0][0] + b.base, end: ranges[0][1] + b.base, offset: e.Offset, unit: unit})
			}
		case dwarf.TagConstant:
			if value, ok := e.Val(dwarf.AttrConstValue).(int64); ok && isRuntime(name) {
				b.constants[name] = uint64(value)
			}
		case dwarf.TagStructType:
			b.structs[name] = e.Offset
		}
		if at, _ := e.Val(godwarf.AttrGoRuntimeType).(uint64); at != 0 {
			b.byRuntimeType[at] = e.Offset
		}
		r.SkipChildren()
	}
}

// typeAt returns nil for a type that cannot be read.
func (b *binary) typeAt(offset dwarf.Offset) godwarf.Type {
	if offset == 0 {
		return nil
	}
	t, err := godwarf.ReadType(b.data, 0, offset, b.types)
	if err != nil {
		return nil
	}
	return t
}

func (b *binary) typeOf(variable *godwarf.Tree) godwarf.Type {
	offset, _ := variable.Val(dwarf.AttrType).(dwarf.Offset)
	return b.typeAt(offset)
}

func nameOf(entry *godwarf.Tree) string {
	name, _ := entry.Val(dwarf.AttrName).(string)
	return name
}

// functionAt returns the function around an address, with its tree, or nil.
func (b *binary) functionAt(pc uint64) *function {
	i, _ := slices.BinarySearchFunc(b.functions, pc+1, func(f *function, pc uint64) int { return cmp.Compare(f.start, pc) })
	if i == 0 || pc >= b.functions[i-1].end {
		return nil
	}
	f := b.functions[i-1]
	if f.tree == nil {
		f.tree, _ = godwarf.LoadTree(f.offset, b.data, b.base)
	}
	if f.tree == nil {
		return nil
	}
	return f
}

// locationOf returns the expression that finds a variable of f at pc, or nil.
func (b *binary) locationOf(variable *godwarf.Tree, f *function, pc uint64) []byte {
	switch location := variable.Val(dwarf.AttrLocation).(type) {
	case []byte:
		return location
	case int64:
		var addresses *godwarf.DebugAddr
		if first, ok := f.unit.Val(dwarf.AttrAddrBase).(int64); ok {
			addresses = b.addresses.GetSubsection(uint64(first))
		}
		start, _ := f.unit.Val(dwarf.AttrLowpc).(uint64)
		if entry, _ := b.locations.Find(int(location), b.base, start+b.base, pc, addresses); entry != nil {
			return entry.Instr
		}
	}
	return nil
}

// isOwn reports whether a variable or a function is in the main module.
func (b *binary) isOwn(name string) bool {
	return strings.HasPrefix(name, "main.") || b.module != "" && (strings.HasPrefix(name, b.module+"/") || strings.HasPrefix(name, b.module+"."))
}
