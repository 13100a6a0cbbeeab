package report_test

import (
	"testing"

	"github.com/hotline/hotline/internal/report"
)

func TestQuote(t *testing.T) {
	for arg, want := range map[string]string{"./...": "./...", "": "''", "a b": "'a b'", "it's $x": `'it'\''s $x'`} {
		if got := report.Quote(arg); got != want {
			t.Errorf("Quote(%q) = %s, want %s", arg, got, want)
		}
	}
}
