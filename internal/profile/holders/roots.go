package holders

import (
	"cmp"
	"context"
	"debug/dwarf"
	"regexp"
	"slices"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/op"
)

func isRuntime(name string) bool { return strings.HasPrefix(name, "runtime.") }
func isLibrary(name string) bool { return !isRuntime(name) }

func (s *search) fromGlobals(ctx context.Context, isWanted func(name string) bool) {
	for _, g := range s.globals {
		data := s.copyOf(g.address)
		if data == nil || !isWanted(g.name) {
			continue
		}
		if t := s.typeAt(g.typ); t != nil {
			s.add(root{view{link: &link{label: withoutPaths(g.name)}, typ: t}, data[:min(t.Size(), int64(len(data)))]})
		}
	}
	s.spread(ctx)
}

// fromTimers starts at the processors, each of which has some.
func (s *search) fromTimers(ctx context.Context) {
	timers := fieldNamed(s.typeAt(s.structs["runtime.p"]), "timers")
	if timers == nil {
		return
	}
	for _, address := range elements(s.word, s.layout.processors) {
		data := s.copyOf(address + uint64(timers.ByteOffset))
		s.add(root{view{link: &link{label: "a pending timer"}, typ: timers.Type}, data[:min(timers.Type.Size(), int64(len(data)))]})
	}
	s.spread(ctx)
}

// A call is one frame of a goroutine's stack.
type call struct {
	*site
	sp, top uint64
}

// A site is what all calls that wait at one address have in common.
type site struct {
	link      *link
	frame     *frame.FrameContext
	variables []variable
}

type variable struct {
	view
	function string // which may have been inlined
	location []byte
}

// stacks returns the calls of all goroutines: the oldest goroutine first, and its outermost call first.
func (im *image) stacks() (calls []call) {
	l, word, sites := im.layout, im.word, map[uint64]*site{}
	goroutines := elements(word, l.goroutines)
	slices.SortFunc(goroutines, func(g, h uint64) int { return cmp.Compare(l.id.in(word, g), l.id.in(word, h)) })
	for _, g := range goroutines {
		if l.status.in(word, g) == l.dead {
			continue
		}
		low, high := l.stackLow.in(word, g), l.stackHigh.in(word, g)
		isInside := func(t thread) bool { return low <= t.sp && t.sp < high }
		at := thread{l.sp.in(word, g), l.pc.in(word, g)}
		if inSyscall := (thread{l.syscallSP.in(word, g), l.syscallPC.in(word, g)}); isInside(inSyscall) {
			at = inSyscall
		} else if i := slices.IndexFunc(im.threads, isInside); i >= 0 {
			at = im.threads[i]
		}
		first := len(calls)
		for isInside(at) {
			if sites[at.pc] == nil {
				sites[at.pc] = im.siteAt(at.pc)
			}
			c := call{site: sites[at.pc], sp: at.sp, top: high}
			if c.frame == nil {
				calls = append(calls, c)
				break
			}
			c.top = min(high, at.sp+uint64(c.frame.CFA.Offset))
			calls = append(calls, c)
			saved := c.frame.Regs[c.frame.RetAddrReg]
			if saved.Rule != frame.RuleOffset || c.top <= at.sp {
				break
			}
			at = thread{c.top, word(c.top + uint64(saved.Offset))}
		}
		slices.Reverse(calls[first:])
	}
	return calls
}

// partOfValue ends the name that the compiler gives to the pointer in a slice, a string or an interface that it has taken apart.
var partOfValue = regexp.MustCompile(`\.(ptr|data)$`)

func (im *image) siteAt(pc uint64) *site {
	f := im.functionAt(pc)
	if f == nil {
		return &site{link: &link{label: "a goroutine"}}
	}
	s := new(site)
	if entry, err := im.frames.FDEForPC(pc); err == nil {
		s.frame, _ = entry.EstablishFrame(pc)
	}
	var enter func(scope *godwarf.Tree, function string)
	enter = func(scope *godwarf.Tree, function string) {
		if scope.Tag != dwarf.TagLexDwarfBlock {
			function = nameOf(scope)
		}
		in := &link{label: goroutineIn(function)}
		if s.link == nil || strings.Contains(s.link.label, ".gowrap") { // the compiler's wrapper of a go statement
			s.link = in
		}
		for _, child := range scope.Children {
			switch name := strings.TrimPrefix(nameOf(child), "&"); {
			case child.Tag == dwarf.TagLexDwarfBlock || child.Tag == dwarf.TagInlinedSubroutine:
				if child.ContainsPC(max(f.start, pc-1)) {
					enter(child, function)
				}
			case im.typeOf(child) != nil && strings.IndexAny(name, ".~#") != 0: // or it is the compiler's
				// Before the call has returned, its arguments may still be said to be in registers.
				for _, at := range []uint64{pc, pc - 1} {
					if location := im.locationOf(child, f, at); location != nil {
						s.variables = append(s.variables, variable{view{link: in.then(partOfValue.ReplaceAllString(name, "")), typ: im.typeOf(child)}, function, location})
					}
				}
			}
		}
	}
	enter(f.tree, "")
	return s
}

func (s *search) fromVariables(ctx context.Context, calls []call, isWanted func(function string) bool) {
	for _, c := range calls {
		for _, v := range c.variables {
			if c.frame != nil && isWanted(v.function) {
				s.add(root{v.view, s.valueOf(v.typ, v.location, c)})
			}
		}
		s.spread(ctx)
	}
}

// valueOf puts a variable together from its parts on the stack. Those in registers are zero.
func (im *image) valueOf(t godwarf.Type, location []byte, c call) (value []byte) {
	address, pieces, err := op.ExecuteStackProgram(op.DwarfRegisters{ByteOrder: byteOrder, CFA: int64(c.top), FrameBase: int64(c.top)}, location, wordSize, nil)
	if err != nil {
		return nil
	} else if pieces == nil {
		data := im.copyOf(uint64(address))
		return data[:min(t.Size(), int64(len(data)))]
	}
	for _, piece := range pieces {
		value = append(value, make([]byte, piece.Size)...)
		if piece.Kind == op.AddrPiece {
			copy(value[len(value)-piece.Size:], im.copyOf(piece.Val))
		}
	}
	return value
}

// fromFrames is for what the compiler keeps in a frame without a name.
func (s *search) fromFrames(ctx context.Context, calls []call) {
	for _, c := range calls {
		data := s.copyOf(c.sp)
		s.add(root{view{link: c.link}, data[:min(c.top-c.sp, uint64(len(data)))]})
		s.spread(ctx)
	}
}
