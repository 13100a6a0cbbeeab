package holders

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
)

// A link is the last step of a chain. Links never change, so chains share their beginnings.
type link struct {
	before *link
	label  string
	owner  *godwarf.StructType // if it is a field
	// isForeign means that it is a step within a library's data.
	isForeign bool
}

func (l *link) then(label string) *link {
	return &link{before: l, label: label, isForeign: l.isForeign}
}

// step is then for a step that belongs to some type or function. One without a name belongs with the step before.
func (b *binary) step(before *link, label, owner string) *link {
	next := before.then(label)
	if name := strings.TrimLeft(owner, "*"); qualifiedName.MatchString(name) {
		next.isForeign = !b.isOwn(name)
	}
	return next
}

var qualifiedName = regexp.MustCompile(`^[\w./~%-]+\.`)

// fieldStep goes back if the chain has been through that field, so that a list of any length is ".next" once.
func (b *binary) fieldStep(before *link, owner *godwarf.StructType, name string) *link {
	for earlier := before; earlier != nil; earlier = earlier.before {
		if earlier.owner == owner && earlier.label[1:] == name {
			return earlier
		}
	}
	next := b.step(before, "."+name, owner.StructName)
	next.owner = owner
	return next
}

// chain shortens each way through a library that leads back to the program's own data.
func (l *link) chain() (chain Chain) {
	for isBeforeOwn := false; l != nil; l = l.before {
		if !isBeforeOwn || !l.isForeign || !l.before.isForeign {
			chain, isBeforeOwn = append(chain, l.label), isBeforeOwn || !l.isForeign
			continue
		}
		for chain = append(chain, throughLibrary); l.before.isForeign; {
			l = l.before
		}
	}
	slices.Reverse(chain)
	return chain
}

const anyElement, anyKey, throughLibrary = "[*]", "[key]", "…"

// A view is what a pointer points to, as far as the types tell.
type view struct {
	link    *link
	address uint64
	typ     godwarf.Type // nil if it is not known
	// isArray means that more values of that type follow. A slice has a length, which is its capacity, and isListed unless it is machinery.
	isArray, isListed bool
	length            uint64
	queued            godwarf.Type // the element type, if it is a channel
}

var importPaths = regexp.MustCompile(`[\w.~%-]+/`)

func withoutPaths(name string) string { return importPaths.ReplaceAllString(name, "") }

// isMachinery reports whether a struct is part of how a map, a channel or an atomic value works. Its fields are left out of chains.
func isMachinery(t *godwarf.StructType) bool {
	return slices.ContainsFunc([]string{"map<", "table<", "groupReference<", "noalg.", "hchan<", "runtime.", "sync/atomic.", "internal/"},
		func(prefix string) bool { return strings.HasPrefix(t.StructName, prefix) })
}

// follow returns the view through the pointer at an address in v. word reads the memory that v is in.
func (im *image) follow(v view, address uint64, word func(uint64) uint64) view {
	next := view{link: v.link, address: word(address)}
	if v.typ == nil || v.typ.Size() <= 0 || address < v.address {
		return im.asClosure(next) // of all values, only a closure tells what it is
	}
	t, offset := v.typ, int64(address-v.address)
	if v.isArray {
		offset %= t.Size()
	}
	if v.isListed {
		next.link = next.link.then(anyElement)
	}
	for isHidden := false; t != nil && offset < t.Size(); {
		switch known := t.(type) {
		case *godwarf.TypedefType:
			t = known.Type
		case *godwarf.ParametricType:
			t = known.Type
		case *godwarf.ArrayType:
			if t, offset = known.Type, offset%known.Type.Size(); !isHidden {
				next.link = next.link.then(anyElement)
			}
		case *godwarf.StructType:
			member := fieldAt(known, offset)
			if member == nil {
				return next
			}
			start := address - uint64(offset)
			t, offset, isHidden = member.Type, offset-member.ByteOffset, isMachinery(known)
			switch name := known.StructName; {
			case name == "sync.Map": // its nodes are cast from one type to another
				next.link = next.link.then(anyElement)
				return next
			case !isHidden:
				next.link = im.fieldStep(next.link, known, member.Name)
			case strings.HasPrefix(name, "noalg.") && strings.HasPrefix(member.Name, "key") && next.link.label == anyElement:
				next.link = next.link.before.then(anyKey)
			case strings.HasPrefix(name, "hchan<") && member.Name == "buf":
				next.link, next.typ, next.isArray = next.link.then(anyElement), v.queued, true
				return next
			default:
				t = trueType(known, member, func(f *godwarf.StructField) uint64 { return word(start + uint64(f.ByteOffset)) })
			}
		case *godwarf.InterfaceType:
			if t = im.dynamicType(known, word(address-wordSize)); t == nil || offset != wordSize {
				return next
			}
			next.link, offset, isHidden = im.typeStep(next.link, t.Common().Name), 0, false
			if !isPointerShaped(t) {
				next.typ = t
				return next
			}
		case *godwarf.MapType:
			t, next.link = known.Type, next.link.then(anyElement)
		case *godwarf.ChanType:
			t, next.queued = known.Type, known.ElemType
		case *godwarf.SliceType:
			next.typ, next.isArray, next.length = known.ElemType, true, word(address+2*wordSize)
			next.isListed = !isHidden
			return next
		case *godwarf.PtrType:
			next.typ, next.isArray = known.Type, isHidden
			return next
		case *godwarf.FuncType:
			return im.asClosure(next)
		default:
			return next
		}
	}
	return next
}

func (b *binary) typeStep(before *link, name string) *link {
	return b.step(before, ".("+withoutPaths(name)+")", name)
}

func fieldAt(t *godwarf.StructType, offset int64) *godwarf.StructField {
	for _, f := range t.Field {
		if f.ByteOffset <= offset && offset < f.ByteOffset+f.Type.Size() {
			return f
		}
	}
	return nil
}

// trueType returns what a field of the machinery holds, where that is not what it is declared as.
func trueType(owner *godwarf.StructType, member *godwarf.StructField, valueOf func(*godwarf.StructField) uint64) godwarf.Type {
	if strings.HasPrefix(owner.StructName, "sync/atomic.Pointer[") {
		if marker, ok := owner.Field[0].Type.(*godwarf.ArrayType); ok { // _ [0]*T
			return marker.Type
		}
	}
	// A small map has one group in place of a directory of tables.
	if tables, groups := fieldNamed(owner, "dirLen"), fieldNamed(member.Type, "groups"); tables != nil && groups != nil && valueOf(tables) == 0 {
		if data := fieldNamed(groups.Type, "data"); data != nil {
			return data.Type
		}
	}
	return member.Type
}

// dynamicType returns the type in an interface value, given its first word, or nil.
func (im *image) dynamicType(t *godwarf.InterfaceType, first uint64) godwarf.Type {
	if fieldNamed(t.Type, "tab") != nil {
		first = im.word(first + wordSize)
	}
	return im.typeAt(im.byRuntimeType[first-im.typesAt])
}

// isPointerShaped reports whether an interface holds a value of t itself, and not a pointer to it.
func isPointerShaped(t godwarf.Type) bool {
	switch t := godwarf.ResolveTypedef(t).(type) {
	case *godwarf.PtrType, *godwarf.MapType, *godwarf.ChanType, *godwarf.FuncType:
		return true
	case *godwarf.StructType:
		return t.Size() == wordSize && fieldAt(t, 0) != nil && isPointerShaped(fieldAt(t, 0).Type)
	case *godwarf.ArrayType:
		return t.Count == 1 && isPointerShaped(t.Type)
	}
	return false
}

// asClosure gives v the type of a struct of the captured variables, if it starts with a function's address.
func (im *image) asClosure(v view) view {
	if im.copyOf(v.address) == nil {
		return v
	}
	code := im.word(v.address)
	f := im.functionAt(code)
	if f == nil || f.start != code {
		return v
	}
	// A method value holds only its receiver.
	if method := methodValue.FindStringSubmatch(nameOf(f.tree)); method != nil {
		name := method[1] + "." + method[2]
		if receiver := im.typeAt(im.structs[name]); receiver != nil {
			return view{link: im.typeStep(v.link, "*"+name), address: v.address + wordSize, typ: godwarf.FakePointerType(receiver, wordSize)}
		}
	}
	if f.closure == nil {
		f.closure = im.closureType(f)
	}
	label := "closure " + withoutPaths(strings.TrimSuffix(nameOf(f.tree), "-fm"))
	for earlier := v.link; earlier != nil; earlier = earlier.before {
		if earlier.label == label { // one that wraps another of its kind
			return view{link: earlier, address: v.address, typ: f.closure}
		}
	}
	return view{link: im.step(v.link, label, nameOf(f.tree)), address: v.address, typ: f.closure}
}

func (b *binary) closureType(f *function) *godwarf.StructType {
	t := &godwarf.StructType{CommonType: godwarf.CommonType{ByteSize: wordSize}}
	for _, v := range f.tree.Children {
		if offset, ok := v.Val(godwarf.AttrGoClosureOffset).(int64); ok && b.typeOf(v) != nil {
			t.Field = append(t.Field, &godwarf.StructField{Name: strings.TrimPrefix(nameOf(v), "&"), Type: b.typeOf(v), ByteOffset: offset})
			t.ByteSize = max(t.ByteSize, offset+b.typeOf(v).Size())
		}
	}
	return t
}

var methodValue = regexp.MustCompile(`^(.*)\.\(\*(.*)\)\.\w+-fm$`)
