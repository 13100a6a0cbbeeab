package corpus

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

// drawValue returns a line as the go command writes it, and what it stands for.
func drawValue(t *rapid.T) (string, Arg) {
	bits := rapid.Uint64().Draw(t, "bits")
	if rapid.Bool().Draw(t, "inverted") { // for negative numbers and NaNs
		bits = ^bits
	}
	text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text")
	wide, narrow := math.Float64frombits(bits), math.Float32frombits(uint32(bits))
	lines := []string{}
	args := []Arg{}
	add := func(line string, arg Arg) { lines, args = append(lines, line), append(args, arg) }
	add(fmt.Sprintf("string(%q)", text), Arg{Text: text, IsText: true})
	add(fmt.Sprintf("[]byte(%q)", text), Arg{Text: text, IsText: true})
	add(fmt.Sprintf("bool(%v)", bits&1 == 1), Arg{Bits: bits & 1})
	add(fmt.Sprintf("byte(%q)", byte(bits)), Arg{Bits: bits & 0xff})
	add(fmt.Sprintf("int(%v)", int64(bits)), Arg{Bits: bits})
	add(fmt.Sprintf("int8(%v)", int8(bits)), Arg{Bits: uint64(int8(bits))})
	add(fmt.Sprintf("int32(%v)", int32(bits)), Arg{Bits: uint64(int32(bits))})
	add(fmt.Sprintf("uint16(%v)", uint16(bits)), Arg{Bits: bits & 0xffff})
	add(fmt.Sprintf("uint64(%v)", bits), Arg{Bits: bits})
	add(fmt.Sprintf("math.Float64frombits(0x%x)", bits), Arg{Bits: bits, IsFloat: true})
	add(fmt.Sprintf("math.Float32frombits(0x%x)", uint32(bits)), floatArg(float64(narrow)))
	if utf8.ValidRune(rune(bits)) {
		add(fmt.Sprintf("rune(%q)", rune(bits)), Arg{Bits: uint64(rune(bits))})
	}
	if !math.IsNaN(wide) {
		add(fmt.Sprintf("float64(%v)", wide), floatArg(wide))
	}
	if !math.IsNaN(float64(narrow)) {
		add(fmt.Sprintf("float32(%v)", narrow), floatArg(float64(narrow)))
	}
	i := rapid.IntRange(0, len(lines)-1).Draw(t, "type")
	return lines[i], args[i]
}

func drawEntry(t *rapid.T) (text string, args []Arg) {
	text = "go test fuzz v1\n"
	for range rapid.IntRange(1, 8).Draw(t, "values") {
		line, arg := drawValue(t)
		text, args = text+line+"\n", append(args, arg)
	}
	return text, args
}

func TestAFuzzEntryReadsTheSameHoweverItWasSaved(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text, want := drawEntry(t)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for _, saved := range []string{text, strings.TrimSuffix(text, "\n"), text + "\n \n", crlf, "\ufeff" + crlf, utf16} {
			if got, err := inputOf("f", []byte(saved)); err != nil || !slices.Equal(got.Args, want) {
				t.Fatalf("%q: got %v, %v; want %v", saved, got.Args, err, want)
			}
		}
	})
}

func TestADamagedFuzzEntryGivesOneInputOrAnError(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text, _ := drawEntry(t)
		got, err := inputOf("f", property.Damage(t, []byte(text)))
		if err == nil && (got.Data == nil) == (got.Args == nil) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestValuesOfAFuzzEntry(t *testing.T) {
	for line, want := range map[string]Arg{
		"float64(NaN)": floatArg(math.NaN()), "float32(+Inf)": floatArg(math.Inf(1)), "float64(-Inf)": floatArg(math.Inf(-1)),
		"float64(-0)": {Bits: 1 << 63, IsFloat: true}, "int( - 0x10 ) // why": {Bits: 1<<64 - 16}, "rune(-1)": {Bits: 1<<64 - 1},
		`byte('\xff')`: {Bits: 255}, "byte(7)": {Bits: 7}, `rune('\'')`: {Bits: '\''}, "string(`a\\n`)": {Text: `a\n`, IsText: true},
	} {
		if got, err := parseArg(line); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", line, got, err, want)
		}
	}
	for _, line := range []string{
		"5", "int()", "int(1, 2)", "int(1+2)", "int(1.5)", "int8(128)", "uint(-1)", "byte('Ā')", "rune('a'+'b')", "int('a')",
		"string('a')", `string("a"+"b")`, `string("a`, `[2]byte("ab")`, "bool(1)", "complex128(1)", "float32(1e99)",
	} {
		if got, err := parseArg(line); err == nil {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
