package io

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// ConnectionChurn finds requests that do not reuse a connection:
//
//	resp.Body.Close()  =>  io.CopyN(io.Discard, resp.Body, limit); resp.Body.Close()
var ConnectionChurn = &rule.Rule{
	Cause: "connection-churn",
	Title: "Each request opens a new connection",
	Why: "An http.Transport keeps connections for the next request, but only if the Transport itself is kept and " +
		"each response's body is read to its end.",
	Before: "resp, err := client.Get(url)\n...\nresp.Body.Close()",
	After:  "resp, err := client.Get(url)\n...\nio.CopyN(io.Discard, resp.Body, 64<<10)\nresp.Body.Close()",
	Traps:  []string{"Draining a long or slow body costs more than a new connection: set a limit."},
	Signs:  []string{"net.Dial", "crypto/tls.Dial"},
	Match:  rule.EachNode(matchDialling),
}

func matchDialling(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	if source.HasAnyPrefix(callee, "net.Dial", "(*net.Dialer).Dial", "crypto/tls.Dial") {
		return rule.Match{
			Anchor: call.Lparen, Claims: rule.Calling(rule.ProfileName(callee)),
			Summary: source.ShortCallee(callee) + " opens a new connection every time.",
			Remedy:  "Keep the connection, or a few of them, between calls.",
		}.WithCount(c), isClosedAfterUse(s, c)
	}
	if !source.HasAnyPrefix(callee, "net/http.Get", "net/http.Post", "net/http.Head", "(*net/http.Client).", "(*net/http.Transport).RoundTrip", "(net/http.RoundTripper).") || !dialsOften(s) {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling("net/http."),
		Summary: "Requests here open new connections instead of reusing one.",
		Remedy:  "Check that the Transport is shared, that each body is read to its end and closed, and that MaxIdleConnsPerHost covers the concurrent requests.",
	}
	if literal, ok := ownTransport(s); ok {
		m.EditAt, m.Summary = literal.Pos(), fmt.Sprintf("Each call makes its own http.Transport, on %s, and so its own connection.", s.DescribePlace(literal.Pos()))
		m.Remedy = "Make the Transport and the Client once, and share them."
	} else if _, isDropped := c.Parent().Node().(*ast.ExprStmt); isDropped {
		m.Summary = "The response is dropped, so its body is never closed and its connection never used again."
		m.Remedy = "Read the body to its end, and close it."
	} else if response, held := s.Package.HolderOf(c); held && !readsBody(s.Package, response) {
		m.Summary = fmt.Sprintf("%s.Body is not read, so its connection is closed and the next request has to open another.", response.Name())
		m.Remedy = fmt.Sprintf("Before closing it, drain it up to a limit: io.CopyN(io.Discard, %s.Body, 64<<10).", response.Name())
	}
	return m, true
}

// isClosedAfterUse reports whether the function that dials, or one that it returns the connection to, always closes it. A pool does not.
func isClosedAfterUse(s rule.Site, dial inspector.Cursor) bool {
	closes := func(pkg *source.Package, call inspector.Cursor) bool {
		assign, ok := call.Parent().Node().(*ast.AssignStmt)
		if !ok || pkg.Var(assign.Lhs[0]) == nil {
			return false
		}
		return pkg.AnyUse(pkg.Var(assign.Lhs[0]), func(use inspector.Cursor) bool {
			statement, _ := source.Statement(use)
			_, isIf := statement.Parent().Parent().Node().(*ast.IfStmt)
			return source.MethodCalled(use) == "Close" && (statement.Parent() == call.Parent().Parent() || !isIf && !source.SameFunction(use, call))
		})
	}
	return closes(s.Package, dial) || slices.ContainsFunc(s.Callers(), func(above rule.Caller) bool {
		return slices.ContainsFunc(above.Calls(), func(call inspector.Cursor) bool { return closes(above.Package, call) && returnsOnly(s, dial) })
	})
}

// returnsOnly reports whether the function around a dial has no other connection to return.
func returnsOnly(s rule.Site, dial inspector.Cursor) bool {
	fn, _ := source.Function(dial)
	return !slices.ContainsFunc(source.Within[*ast.ReturnStmt](fn), func(c inspector.Cursor) bool {
		results := c.Node().(*ast.ReturnStmt).Results
		return c.Node().End() < dial.Node().Pos() && len(results) > 0 && !s.Package.Info.Types[results[0]].IsNil()
	})
}

// dialsOften reports whether a good part of the line's requests get a new connection. A dial, above all with TLS, can
// cost as much as dozens of requests, so it goes by the objects that each makes, where the profile has those.
func dialsOften(s rule.Site) bool {
	// A connection has two buffers of its own, and a request about four objects for its round trip.
	const goodPart, bufferSize, buffersOfDial, objectsOfRequest, mostOfTheTime = 0.25, 4096, 2, 4, 0.4
	var dials, requests, dialling float64
	for _, sample := range s.Spot.Samples {
		isDial := sample.Callees.Has("net/http.(*Transport).dialConn", "net/http.(*Transport).queueForDial")
		if isDial {
			dialling += sample.Share.Weight()
		}
		if sample.ObjectSize == 0 || len(sample.Callees) == 0 {
			continue
		}
		switch leaf := sample.Callees[len(sample.Callees)-1]; {
		case isDial && leaf.Is("bufio.New") && (sample.ObjectSize == bufferSize || sample.ObjectSize == hotspot.UnknownSize):
			dials += sample.Share.Allocs / buffersOfDial
		case leaf.Is("net/http.(*persistConn).roundTrip"):
			requests += sample.Share.Allocs / objectsOfRequest
		}
	}
	if requests > 0 {
		return dials > goodPart*requests
	}
	return dialling > mostOfTheTime*rule.Weigh(s.Spot.Samples)
}

// ownTransport finds an http.Transport that the site's function, one above it or
// one that it calls makes.
func ownTransport(s rule.Site) (ast.Node, bool) {
	for _, level := range append([]rule.Caller{{Site: s}}, s.Callers()...) {
		fn, ok := level.Function()
		if !ok {
			continue
		}
		// What is made before the loop that repeats the request is made once.
		loops := source.LoopsAround(level.Nodes[0])
		if len(loops) > 0 {
			fn = loops[len(loops)-1]
		}
		bodies := []inspector.Cursor{fn}
		for _, call := range source.Within[*ast.CallExpr](fn) {
			if decl, ok := level.Package.Declaration(call.Node().(*ast.CallExpr)); ok {
				bodies = append(bodies, decl)
			}
		}
		for _, body := range bodies {
			for _, c := range source.Within[ast.Expr](body) {
				literal, isLiteral := c.Node().(*ast.CompositeLit)
				if isLiteral && level.Package.Info.TypeOf(literal).String() == "net/http.Transport" || level.Package.Callee(c.Node()) == "(*net/http.Transport).Clone" {
					return c.Node(), true
				}
			}
		}
		if len(loops) > 0 {
			break
		}
	}
	return nil, false
}

// readsBody reports whether a response's body may be read, here or elsewhere.
func readsBody(pkg *source.Package, response *types.Var) bool {
	return pkg.AnyUse(response, func(use inspector.Cursor) bool {
		field, selected := use.Parent().Node().(*ast.SelectorExpr)
		if !selected || field.Sel.Name != "Body" {
			return !selected
		}
		return source.MethodCalled(use.Parent()) != "Close"
	})
}
