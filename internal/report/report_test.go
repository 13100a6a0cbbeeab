package report

import (
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workspace/edit"
)

var update = flag.Bool("update", false, "rewrite docs/causes.md")

func TestCausesPageIsCurrent(t *testing.T) {
	const path = "../../docs/causes.md"
	want := CausesMarkdown(rules.All())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(edit.Normalize(got)) != want {
		t.Errorf("%s is out of date (%v); run this test with -update", path, err)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "\x1b]0;title\a\u202e"
	var out strings.Builder
	err := Diagnosis(&out, &result.Diagnosis{
		Header:     result.Header{Warnings: []string{hostile}},
		Benchmarks: []result.Benchmark{{Name: hostile}},
		Findings: []result.Finding{{
			Function: hostile, Source: hostile + strings.Repeat("long ", 40), Summary: strings.Repeat("word ", 60), Cause: "hot-line",
		}},
	}, Options{})
	if err != nil || strings.ContainsAny(out.String(), "\x1b\a\u202e") || !strings.Contains(out.String(), "]0;title") {
		t.Errorf("error %v, output %q", err, out.String())
	}
	for line := range strings.Lines(out.String()) {
		if utf8.RuneCountInString(line) > width+1 {
			t.Errorf("too wide: %q", line)
		}
	}
}

func TestQuote(t *testing.T) {
	for arg, want := range map[string]string{"./...": "./...", "": "''", "a b": "'a b'", "it's $x": `'it'\''s $x'`} {
		if got := Quote(arg); got != want {
			t.Errorf("Quote(%q) = %s, want %s", arg, got, want)
		}
	}
}
