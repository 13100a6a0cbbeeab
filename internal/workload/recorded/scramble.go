package recorded

import (
	"crypto/rand"
	"crypto/sha256"
	random "math/rand/v2"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/rt/value"
)

// A scrambler makes stand-ins from a key that is never stored.
type scrambler struct{ key string }

func newScrambler() scrambler { return scrambler{rand.Text()} }

// piece matches an escape, which stays, or else a run of bytes that are replaced. Each run is replaced by itself,
// so a secret gets the same stand-in however it is escaped.
var piece = regexp.MustCompile(`%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[nrt]|([0-9A-Za-z[:^ascii:]]+)`)

// scramble keeps the length, the punctuation, and what is a digit, a hexadecimal digit, a small letter or a capital.
func (s scrambler) scramble(text string) string {
	out := []byte(text)
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\ufffd' || r < '\t' }) { // as a key in binary is
		_, _ = random.NewChaCha8(s.seed(text)).Read(out) // it never fails
		return string(out)
	}
	for _, at := range piece.FindAllStringSubmatchIndex(text, -1) {
		if at[2] >= 0 {
			s.scrambleRun(out[at[2]:at[3]])
		}
	}
	return string(out)
}

func (s scrambler) seed(text string) [32]byte { return sha256.Sum256([]byte(s.key + text)) }

// scrambleRun changes every byte, so that no part of a secret stays by chance.
func (s scrambler) scrambleRun(run []byte) {
	source, letters := random.New(random.NewChaCha8(s.seed(string(run)))), 26
	if strings.Trim(strings.ToLower(string(run)), "0123456789abcdef") == "" {
		letters = 6
	}
	other := func(b, first byte, n int) byte { return first + byte((int(b-first)+1+source.IntN(n-1))%n) }
	for i, b := range run {
		switch {
		case b <= '9' && i == 0 && b != '0': // so that a number stays one
			run[i] = other(b, '1', 9)
		case b <= '9':
			run[i] = other(b, '0', 10)
		case b <= 'Z':
			run[i] = other(b, 'A', letters)
		default:
			run[i] = other(b, 'a', letters)
		}
	}
}

// scrambleRunes replaces a text that is kept as its code points, and returns what it was in ASCII.
func (s scrambler) scrambleRunes(runes []value.Value) string {
	text := make([]byte, len(runes))
	for i, r := range runes {
		if text[i] = 'x'; r.Bits < utf8.RuneSelf {
			text[i] = byte(r.Bits)
		}
	}
	for i, b := range []byte(s.scramble(string(text))) {
		runes[i].Bits = uint64(b)
	}
	return string(text)
}

// scrambleNumber gives a smaller one, which fits any type that the first did.
func (s scrambler) scrambleNumber(digits string) string {
	for n := 0; n < 20; n++ {
		if other := (scrambler{s.key + strings.Repeat(" ", n)}).scramble(digits); other < digits {
			return other
		}
	}
	return "1" + strings.Repeat("0", len(digits)-1)
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }
