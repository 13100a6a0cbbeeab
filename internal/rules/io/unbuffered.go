package io

import (
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// UnbufferedIO finds small reads or writes that are each a system call:
//
//	fmt.Fprintln(file, row)  =>  fmt.Fprintln(buffered, row)
var UnbufferedIO = &rule.Rule{
	Cause:  "unbuffered-io",
	Title:  "Each small read or write is a system call",
	Why:    "Files and connections have no buffer. A system call costs about as much for one byte as for four thousand.",
	Before: "for _, row := range rows {\n\tfmt.Fprintln(file, row)\n}",
	After:  "w := bufio.NewWriter(file)\nfor _, row := range rows {\n\tfmt.Fprintln(w, row)\n}\nreturn w.Flush()",
	Traps: []string{
		"Errors move to Flush, and data that is never flushed is lost.",
		"Buffered output changes its order against other writers to the same file.",
		"A buffered reader reads ahead, and takes input that other code expects.",
	},
	Match: rule.InOrder(rule.EachNode(matchEagerFlush), rule.EachNode(matchUnbuffered)),
}

var (
	systemWrites = []string{"os.(*File).Write", "net.(*conn).Write", "crypto/tls.(*Conn).Write"}
	systemReads  = []string{"os.(*File).Read", "net.(*conn).Read"}
	// Beneath these, a call moves as much as it can.
	inBulk = []string{"bufio.", "io.Copy", "io.ReadAll", "os.ReadFile", "os.WriteFile", "os.(*File).ReadDir", "os.(*File).Readdir", "bytes.(*Buffer).", "net/http.", "compress/", "encoding/json.(*Decoder)"}
)

func matchUnbuffered(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	unbuffered := func(through []string) func(hotspot.Sample) bool {
		return func(sample hotspot.Sample) bool {
			return sample.Callees.Has(through...) && !sample.Callees.Has(inBulk...)
		}
	}
	verb, kind, claims := "write", "Writer", unbuffered(systemWrites)
	if !s.Shows(claims) {
		verb, kind, claims = "read", "Reader", unbuffered(systemReads)
	}
	stream := streamOf(s.Package, call, refactor.UpperFirst(verb))
	if !s.Shows(claims) || stream == "" || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return isLargeBuffer(s.Package, arg) }) {
		return rule.Match{}, false
	}
	loop, repeated := s.RepeatedBy(c)
	if !repeated {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: call.Lparen, Claims: claims, EditAt: loop.Node().Pos(),
		Summary: fmt.Sprintf("Each %s here is a system call, as %s has no buffer.", verb, stream),
		Remedy:  fmt.Sprintf("Wrap %s in a bufio.%s before the loop on %s", stream, kind, s.DescribePlace(loop.Node().Pos())),
	}
	m.Remedy += map[string]string{"write": ", and return the error of its Flush.", "read": ", and read through that alone from then on."}[verb]
	return m.WithCount(c), true
}

func matchEagerFlush(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	return rule.Match{
		Anchor: call.Lparen,
		Claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Enters("bufio.(*Writer).Flush") && sample.Callees.Has(systemWrites...)
		},
		Summary: "The buffer is flushed on every iteration of the loop, so each iteration is a system call.",
		Remedy:  "Flush once after the loop or, if a reader waits, when there is nothing more to write for now.",
	}.WithCount(c), s.Package.Callee(call) == "(*bufio.Writer).Flush" && len(source.LoopsAround(c)) > 0
}

// streamOf names what a call reads or writes, given the method that it has.
func streamOf(pkg *source.Package, call *ast.CallExpr, method string) string {
	if pkg.Calls(call, "fmt.Print", "fmt.Scan") {
		return map[string]string{"Write": "os.Stdout", "Read": "os.Stdin"}[method]
	}
	for _, e := range append([]ast.Expr{pkg.ReceiverOf(call)}, call.Args...) {
		if e != nil && source.HasMethods(pkg.Info.TypeOf(e), method) {
			return source.Brief(e)
		}
	}
	if receiver := pkg.ReceiverOf(call); receiver != nil && source.HasAnyPrefix(source.CalledName(call), "Encode", "Print") {
		return "the writer of " + source.Brief(receiver)
	}
	return ""
}

func isLargeBuffer(pkg *source.Package, e ast.Expr) bool {
	const large = 2048
	if slice, ok := e.(*ast.SliceExpr); ok {
		e = slice.X
	}
	if made, ok := pkg.Resolve(e).(*ast.CallExpr); ok && pkg.Callee(made) == "make" && len(made.Args) > 1 {
		size, _ := pkg.ConstantInt(made.Args[1])
		return size >= large
	}
	return source.IsByteArray(pkg.Info.TypeOf(e)) && pkg.SizeOf(pkg.Info.TypeOf(e)) >= large
}
