package allocation

import (
	"fmt"
	"go/ast"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// UnpooledBuffer finds a buffer or a compressor that each call makes:
//
//	zw := gzip.NewWriter(w)  =>  zw := pooledGzipWriter(w); defer pool.Put(zw)
var UnpooledBuffer = &rule.Rule{
	Cause: "unpooled-buffer",
	Title: "A compressor or a buffer is allocated on every call",
	Why: "A gzip, zlib or flate writer allocates 800 kB on its first Write, a reader 40 kB, and bufio 4 kB; a " +
		"bytes.Buffer grows from nothing. Each has a Reset method, so a sync.Pool can carry it from call to call.",
	Before: "zw := gzip.NewWriter(w)\ndefer zw.Close()",
	After:  "zw := gzipWriterPool.Get().(*gzip.Writer)\ndefer gzipWriterPool.Put(zw)\nzw.Reset(w)\ndefer zw.Close()",
	Traps: []string{
		"The buffer or its bytes outlive the call, and the next call overwrites them.",
		"The Put comes before a deferred Close.",
		"Without Reset, header fields and buffered data are left over.",
		"Writers of several levels share one pool: Reset keeps the level.",
		"One huge buffer stays in the pool, and keeps its memory.",
		"bufio.NewReader returns its argument if that is a bufio.Reader; a second buffer would swallow input.",
	},
	Rewrite: "Adds a sync.Pool for gzip, zlib, flate, bufio and csv readers and writers, a bytes.Buffer or a scratch []byte, " +
		"if neither the value nor its bytes can outlive the call. A writer that is made in a loop is made once before it, and reset. " +
		"A bufio.Reader of text in memory that cannot be pooled is made no larger than the text.",
	OnlyAllocation: true,
	Signs:          []string{"bufio.NewReader", "bufio.NewWriter", "compress/gzip.New", "compress/zlib.New", "compress/flate.New"},
	Match:          rule.InOrder(rule.EachNode(matchConstructor), matchFirstWrite, matchBufferGrowth, rule.EachNode(matchScratchBytes), rule.EachNode(matchHiddenBuffer)),
}

// A resettable is what a constructor returns.
type resettable struct {
	library, kind string // kind is Reader or Writer
	size          string
}

// resettableOf recognises a call of a constructor.
func resettableOf(callee string) (resettable, bool) {
	library, function, _ := strings.Cut(callee, ".")
	kind, _ := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(function, "Level"), "Size"), "New")
	r := resettable{library, kind, "40 kB"}
	switch {
	case kind != "Reader" && kind != "Writer":
		return r, false
	case library == "bufio" || library == "encoding/csv":
		r.size = "buffer"
		return r, true
	case kind == "Writer":
		r.size = "800 kB"
	}
	return r, slices.Contains([]string{"compress/gzip", "compress/zlib", "compress/flate"}, library)
}

func matchConstructor(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	made, ok := resettableOf(callee)
	if !ok || s.Package.Spreads(call) {
		return rule.Match{}, false
	}
	p := &pooling{File: s.File, c: c, call: call, resettable: made}
	m := rule.Match{
		Anchor: call.Lparen, At: call.Lparen, Claims: rule.Calling(callee),
		Summary: fmt.Sprintf("%s allocates a new %s on every call.", source.ShortCallee(callee), made.size),
		Remedy:  "Keep it in a sync.Pool, and Reset it for each use.",
		Plan:    p.plan,
	}
	switch {
	case made.library == "encoding/csv":
		m.Remedy = fmt.Sprintf("Give it a bufio.%s from a sync.Pool, which it then uses as it is.", made.kind)
	case len(source.LoopsAround(c)) > 0:
		m.Remedy = "Make one before the loop, and Reset it on each iteration."
	}
	if made.size != "buffer" {
		m.Summary = fmt.Sprintf("Every call makes a new %s.%s, with about %s of tables.", source.ShortCallee(made.library), made.kind, made.size)
	}
	return m, true
}

// matchFirstWrite is for a compressor's tables, which it allocates when first written to.
func matchFirstWrite(s rule.Site) []rule.Match {
	makesTables := func(sample hotspot.Sample) bool { return sample.Callees.Has("compress/flate.NewWriter") }
	if !s.Shows(makesTables) {
		return nil
	}
	if m, ok := compressor(s); ok {
		m.Claims = makesTables
		return []rule.Match{m}
	}
	if m, ok := matchDependencysCompressor(s, makesTables); ok {
		return []rule.Match{m}
	}
	return []rule.Match{{
		Claims:  makesTables,
		Summary: "This is the first write to a new compressor, which allocates about 800 kB of tables.",
		Remedy:  "Where the writer is made, take it from a sync.Pool and Reset it.",
		Plan:    rule.Declines("the writer is made elsewhere, and outlives that call"),
	}}
}

// matchDependencysCompressor is for one that a dependency writes to, as a middleware does.
func matchDependencysCompressor(s rule.Site, makesTables func(hotspot.Sample) bool) (rule.Match, bool) {
	sample := s.Spot.Samples[slices.IndexFunc(s.Spot.Samples, makesTables)]
	for i, frame := range slices.Backward(sample.Callees) {
		if frame.Owner == hotspot.Dependency {
			each := "call"
			if strings.Contains(frame.Function, "ResponseWriter") || sample.Callees[:i].Has("net/http.") {
				each = "response"
			}
			return rule.Match{
				Claims: rule.Either(makesTables, func(sample hotspot.Sample) bool {
					return sample.Callees.Has("compress/gzip.NewWriter", "compress/zlib.NewWriter")
				}),
				Summary: fmt.Sprintf("%s (%s:%d) writes to a new compressor for every %s, and each allocates about 800 kB of tables.", frame.ShortName(), path.Base(frame.File), frame.Line, each),
				Remedy:  "Look for a version of the dependency that keeps its compressors in a sync.Pool, or use another.",
				Plan:    rule.Declines("the compressor is the dependency's"),
			}, true
		}
	}
	return rule.Match{}, false
}

// compressor returns the match for the nearest construction of a compressor.
func compressor(s rule.Site) (rule.Match, bool) {
	for _, level := range append([]rule.Caller{{Site: s}}, s.Callers()...) {
		if len(level.Nodes) < 2 {
			continue
		}
		for c := range source.TopLevel(level.Nodes[0]).Preorder((*ast.CallExpr)(nil)) {
			if made, ok := resettableOf(level.Package.Callee(c.Node())); ok && made.size == "800 kB" {
				if m, ok := matchConstructor(level.Site, c, c.Node().(*ast.CallExpr)); ok {
					return m, true
				}
			}
		}
	}
	return rule.Match{}, false
}

// matchBufferGrowth is for a local bytes.Buffer, on any line that fills it.
func matchBufferGrowth(s rule.Site) []rule.Match {
	grows := func(sample hotspot.Sample) bool { return sample.Callees.Has("bytes.(*Buffer).grow", "bytes.growSlice") }
	if !s.Shows(grows) && len(s.Spot.Samples) > 0 {
		return nil
	}
	for _, level := range append([]rule.Caller{{Site: s}}, s.Callers()...) {
		for _, id := range rule.NodesOf[*ast.Ident](level.Site) {
			b, ok := localBuffer(level.File, id)
			if !ok || b.Statement.Valid() && b.ExpectedSize() != "" && !isScratch(b) { // for which a Grow is the smaller edit
				continue
			}
			claims := grows
			if level.Callee != "" {
				claims = func(sample hotspot.Sample) bool { return grows(sample) && level.Above(sample) }
			}
			return []rule.Match{{
				Anchor: b.V.Pos(), EditAt: b.V.Pos(), Claims: claims,
				Summary: fmt.Sprintf("%s starts empty on every call, and is reallocated as it fills.", b.V.Name()),
				Remedy:  fmt.Sprintf("Take %s from a sync.Pool or, if its bytes are returned, Grow it to the expected size first.", b.V.Name()),
				Plan:    func() ([]rule.Fix, error) { return planBufferPool(b) },
			}}
		}
	}
	return nil
}

// isScratch reports whether a buffer's bytes are only passed on, so that a pool would save all that it allocates.
func isScratch(b *textbuf.Local) bool {
	_, err := planBufferPool(b)
	return err == nil && !b.Package.AnyUse(b.V, func(use inspector.Cursor) bool { return source.MethodCalled(use) == "String" })
}

// localBuffer returns the bytes.Buffer that id names or wraps, as an encoder does.
func localBuffer(file *source.File, id inspector.Cursor) (*textbuf.Local, bool) {
	pkg := file.Package
	v := pkg.Var(id.Node())
	if v == nil || !source.IsLocal(v) {
		return nil, false
	}
	d, _ := pkg.DeclarationOf(v)
	if strings.TrimPrefix(v.Type().String(), "*") == "bytes.Buffer" {
		return textbuf.Of(file, v)
	}
	if d.Value.Valid() && pkg.Facts(d.Value.Node()).Has(stdfacts.Wraps) {
		for inner := range d.Value.Preorder((*ast.Ident)(nil)) {
			if b, ok := localBuffer(file, inner); ok {
				return b, true
			}
		}
	}
	return nil, false
}

// matchScratchBytes is for make([]byte, n), with a large constant n.
func matchScratchBytes(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	const worthPooling = 512
	v, held := s.Package.HolderOf(c)
	if !held || s.Package.Callee(call) != "make" || len(call.Args) != 2 || !source.IsBytes(v.Type()) {
		return rule.Match{}, false
	}
	size, constant := s.Package.ConstantInt(call.Args[1])
	if !constant || size < worthPooling || flow.Confined(s.File, c).Value(s.Package.Uses(v)...) != nil {
		return rule.Match{}, false
	}
	return rule.Match{
		Anchor: call.Lparen, Claims: s.AllocationIn(call, "runtime.makeslice"),
		Summary: fmt.Sprintf("Every call allocates %d bytes for %s, and is done with them when it returns.", size, v.Name()),
		Remedy:  "Keep the array in a sync.Pool.",
		Plan:    func() ([]rule.Fix, error) { return planScratchPool(s.File, c, v) },
	}, true
}

// matchHiddenBuffer is for the standard functions that allocate a buffer unless they are given one.
func matchHiddenBuffer(s rule.Site, _ inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	m := rule.Match{Anchor: call.Lparen, Plan: rule.Declines("the buffer is the callee's own")}
	own := ""
	switch callee := s.Package.Callee(call); callee {
	case "io.Copy", "io.CopyN":
		own, m.Summary, m.Remedy = "io.copyBuffer", callee+" allocates a buffer of up to 32 kB on every call.", "Use io.CopyBuffer with a buffer from a sync.Pool."
	case "(*bufio.Scanner).Scan":
		own, m.Summary, m.Remedy = "bufio.(*Scanner).Scan", "Each new Scanner allocates 4 kB or more on its first Scan.", "Give it a buffer from a sync.Pool with its Buffer method, or cut lines off the text directly."
	case "io.ReadAll", "io/ioutil.ReadAll":
		own, m.Summary, m.Remedy = "io.ReadAll", "ReadAll starts small, and reallocates as the input comes.", "Read into a bytes.Buffer from a sync.Pool, or one that is grown to the known size."
	}
	m.Claims = func(sample hotspot.Sample) bool {
		i := slices.IndexFunc(sample.Callees, func(f hotspot.Frame) bool { return f.Is(own) })
		return i >= 0 && (sample.ObjectSize > 0 && i == len(sample.Callees)-1 || sample.Callees[i+1:].Enters("runtime.makeslice", "runtime.growslice"))
	}
	return m, own != ""
}
