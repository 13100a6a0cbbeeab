package textfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func TestLinesAddUpToTheDecodedText(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "é", "\r", "\n", "\r\n", "\ufeff"})).Draw(t, "text"), "")
		var got []byte
		for lines := Lines(iotest.OneByteReader(strings.NewReader(text)), 1<<20); lines.Scan(); {
			if got = append(got, lines.Bytes()...); bytes.Contains(bytes.TrimSuffix(lines.Bytes(), []byte("\n")), []byte("\n")) {
				t.Fatalf("%q is more than a line", lines.Bytes())
			}
		}
		if want := Decode([]byte(text)); !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLimit(t *testing.T) {
	for size, isRefused := range map[int]bool{1 << 20: false, 1<<20 + 1: true} {
		_, err := io.Copy(io.Discard, Limit(bytes.NewReader(make([]byte, size)), "f", 1<<20))
		if errors.As(err, new(*TooLargeError)) != isRefused || isRefused && err.Error() != "f is larger than the limit of 1 MB" {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
