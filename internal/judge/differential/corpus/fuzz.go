package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"math"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/traffic"
)

// An entry of a fuzz corpus starts with a line of fuzzMark and a version. Each later line is a value, such as int(5).
const fuzzMark, fuzzVersion = "go test fuzz v", "1"

// opening returns the start of a file as text, which is enough to tell its sort.
func opening(content []byte) []byte { return textfile.Decode(content[:min(len(content), 4<<10)]) }

func isFuzzEntry(content []byte) bool { return bytes.HasPrefix(opening(content), []byte(fuzzMark)) }

// parseFuzzEntry reads all that the go command's internal/fuzz does. Values are quoted, so
// the encoding and the line endings of the file cannot be a part of them.
func parseFuzzEntry(content []byte) ([]Arg, error) {
	lines := strings.Split(string(textfile.Decode(content)), "\n")
	if header := strings.TrimSpace(lines[0]); header != fuzzMark+fuzzVersion {
		return nil, fmt.Errorf("line 1: hotline reads %q, and not %q", fuzzMark+fuzzVersion, traffic.Excerpt(header))
	}
	var args []Arg
	for i, line := range lines[1:] {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		arg, err := parseArg(line)
		if err != nil {
			return nil, fmt.Errorf(`line %d: %q is not a value of a fuzz corpus, such as string("a") or int(1)`, i+2, traffic.Excerpt(line))
		}
		args = append(args, arg)
	}
	if len(args) == 0 {
		return nil, errors.New("line 2: an entry of a fuzz corpus needs a value")
	}
	return args, nil
}

// The sizes of the integer types, in bits.
var (
	signedSizes   = map[string]int{"int": 64, "int8": 8, "int16": 16, "int32": 32, "rune": 32, "int64": 64}
	unsignedSizes = map[string]int{"uint": 64, "uint8": 8, "byte": 8, "uint16": 16, "uint32": 32, "uint64": 64}
)

func parseArg(line string) (Arg, error) {
	expr, err := parser.ParseExpr(line)
	call, isCall := expr.(*ast.CallExpr)
	if err != nil || !isCall || len(call.Args) != 1 {
		return Arg{}, strconv.ErrSyntax
	}
	name, literal := types.ExprString(call.Fun), types.ExprString(call.Args[0])
	if strings.HasPrefix(literal, "'") {
		return parseCharacter(name, literal)
	}
	if size, ok := signedSizes[name]; ok {
		n, err := strconv.ParseInt(literal, 0, size)
		return Arg{Bits: uint64(n)}, err
	}
	if size, ok := unsignedSizes[name]; ok {
		n, err := strconv.ParseUint(literal, 0, size)
		return Arg{Bits: n}, err
	}
	switch name {
	case "string", "[]byte":
		text, err := strconv.Unquote(literal)
		return Arg{Text: text, IsText: true}, err
	case "bool":
		return parseBool(literal)
	case "float32":
		x, err := strconv.ParseFloat(literal, 32)
		return floatArg(x), err
	case "float64":
		x, err := strconv.ParseFloat(literal, 64)
		return floatArg(x), err
	case "math.Float32frombits":
		bits, err := strconv.ParseUint(literal, 0, 32)
		return floatArg(float64(math.Float32frombits(uint32(bits)))), err
	case "math.Float64frombits":
		bits, err := strconv.ParseUint(literal, 0, 64)
		return Arg{Bits: bits, IsFloat: true}, err
	}
	return Arg{}, strconv.ErrSyntax
}

func parseCharacter(typeName, literal string) (Arg, error) {
	code, _, rest, err := strconv.UnquoteChar(literal[1:], '\'')
	fits := typeName == "rune" || typeName == "byte" && code <= math.MaxUint8
	if err != nil || rest != "'" || !fits {
		return Arg{}, strconv.ErrSyntax
	}
	return Arg{Bits: uint64(code)}, nil
}

func parseBool(literal string) (Arg, error) {
	switch literal {
	case "false":
		return Arg{}, nil
	case "true":
		return Arg{Bits: 1}, nil
	}
	return Arg{}, strconv.ErrSyntax
}

func floatArg(x float64) Arg { return Arg{Bits: math.Float64bits(x), IsFloat: true} }
