package holders

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
)

// A field is the place of a number in a struct.
type field struct{ offset, size uint64 }

// A runtimeLayout says where the runtime keeps what is read of it.
type runtimeLayout struct {
	heap, module, goroutines, processors uint64 // variables

	allSpans                                                         field
	types, data, dataEnd, bss, bssEnd                                field
	spanStart, spanPages, objectSize, spanClass, spanState, specials field
	specialNext, specialOffset, specialKind, specialBucket           field
	bucketDepth                                                      field
	stackLow, stackHigh, sp, pc, syscallSP, syscallPC, id, status    field
	bucketSize, profileKind, dead                                    uint64
}

func (b *binary) runtimeLayout() (l runtimeLayout, err error) {
	lacks := func(name string) {
		err = fmt.Errorf("hotline does not know this version of Go's runtime, which lacks %s", name)
	}
	variable := func(name string) uint64 {
		i := slices.IndexFunc(b.globals, func(g global) bool { return g.name == "runtime."+name })
		if i < 0 {
			lacks(name)
			return 0
		}
		return b.globals[i].address
	}
	constant := func(name string) uint64 {
		value, ok := b.constants["runtime."+name]
		if !ok {
			lacks(name)
		}
		return value
	}
	at := func(path string) (f field) {
		names := strings.Split(path, ".")
		t := b.typeAt(b.structs["runtime."+names[0]])
		for _, name := range names[1:] {
			member := fieldNamed(t, name)
			if member == nil {
				lacks(path)
				return field{}
			}
			t, f = member.Type, field{f.offset + uint64(member.ByteOffset), uint64(member.Type.Size())}
		}
		return f
	}
	l = runtimeLayout{
		heap: variable("mheap_"), module: variable("firstmoduledata"), goroutines: variable("allgs"), processors: variable("allp"),
		allSpans: at("mheap.allspans"),
		types:    at("moduledata.types"), data: at("moduledata.data"), dataEnd: at("moduledata.edata"), bss: at("moduledata.bss"), bssEnd: at("moduledata.ebss"),
		spanStart: at("mspan.startAddr"), spanPages: at("mspan.npages"), objectSize: at("mspan.elemsize"),
		spanClass: at("mspan.spanclass"), spanState: at("mspan.state"), specials: at("mspan.specials"),
		specialNext: at("special.next"), specialOffset: at("special.offset"), specialKind: at("special.kind"), specialBucket: at("specialprofile.b"),
		bucketDepth: at("bucket.nstk"),
		stackLow:    at("g.stack.lo"), stackHigh: at("g.stack.hi"), sp: at("g.sched.sp"), pc: at("g.sched.pc"),
		syscallSP: at("g.syscallsp"), syscallPC: at("g.syscallpc"), id: at("g.goid"), status: at("g.atomicstatus"),
		profileKind: constant("_KindSpecialProfile"), dead: constant("_Gdead"),
	}
	if err == nil {
		l.bucketSize = uint64(b.typeAt(b.structs["runtime.bucket"]).Size())
	}
	return l, err
}

// fieldNamed returns a field of a struct, or of one that t points to.
func fieldNamed(t godwarf.Type, name string) *godwarf.StructField {
	switch t := godwarf.ResolveTypedef(t).(type) {
	case *godwarf.PtrType:
		return fieldNamed(t.Type, name)
	case *godwarf.StructType:
		if i := slices.IndexFunc(t.Field, func(f *godwarf.StructField) bool { return f.Name == name }); i >= 0 {
			return t.Field[i]
		}
	}
	return nil
}
