package text

import (
	"fmt"
	"go/ast"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// appendedPieces builds the text in a buffer on the stack. That pays where
// concatenation would first make a string of each of many operands.
func appendedPieces(file *source.File, c inspector.Cursor, pieces []piece) (rule.Fix, bool) {
	const many, roomEach, mostRoom = 3, 16, 256
	converted, room := 0, 0
	for _, p := range pieces {
		if room += len(p.literal); p.operand != nil {
			room += roomEach
		}
		if p.function != "" {
			converted++
		}
	}
	statement, ok := effects.StatementBefore(file.Package, c)
	if !ok || converted < many || room > mostRoom || !file.Predeclared(statement.Node().Pos(), "make", "append") || slices.ContainsFunc(pieces, func(p piece) bool {
		return p.operand != nil && !effects.ChangesNothing(file.Package, p.operand) || p.importPath == "encoding/hex" && !file.Allows("go1.22")
	}) {
		return rule.Fix{}, false
	}
	return rule.Fix{Description: "append the parts to a buffer on the stack", Write: func(r *refactor.Rewrite) {
		call := c.Node().(*ast.CallExpr)
		buf := r.Name(c, nil, "buf", "text")
		lines := []string{fmt.Sprintf("%s := make([]byte, 0, %d)", buf, (room+roomEach-1)/roomEach*roomEach)}
		for _, p := range pieces {
			lines = append(lines, buf+" = "+p.appendedTo(r, call, buf))
		}
		r.InsertBefore(statement.Node(), strings.Join(lines, "\n"))
		r.Replace(call, "string("+buf+")")
	}}, true
}

func (p piece) appendedTo(r *refactor.Rewrite, at ast.Node, buf string) string {
	function, args := "Append"+strings.TrimPrefix(p.function, "Format"), p.argument+p.extra
	switch p.function {
	case "":
		if len(p.literal) == 1 {
			return fmt.Sprintf("append(%s, %s)", buf, strconv.QuoteRune(rune(p.literal[0])))
		}
		return fmt.Sprintf("append(%s, %s...)", buf, p.text(r, at.Pos()))
	case "Itoa":
		function, args = "AppendInt", "int64("+r.Source(p.operand)+"), 10"
	case "EncodeToString":
		function = "AppendEncode"
	}
	return fmt.Sprintf("%s(%s, %s)", r.Qualify(at.Pos(), p.importPath, function), buf, args)
}
