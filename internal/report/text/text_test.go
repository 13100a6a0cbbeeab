package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "\x1b]0;title\a\u202e"
	var out strings.Builder
	err := Write(&out, report.Layout(&result.Diagnosis{
		Header:     result.Header{Warnings: []string{hostile}},
		Benchmarks: []result.Benchmark{{Name: hostile}},
		Findings: []result.Finding{{
			Function: hostile, Source: hostile + strings.Repeat("long ", 40), Summary: strings.Repeat("word ", 60), Cause: "hot-line",
		}},
	}, report.Text, report.Options{}), Options{})
	if err != nil || strings.ContainsAny(out.String(), "\x1b\a\u202e") || !strings.Contains(out.String(), "]0;title") {
		t.Errorf("error %v, output %q", err, out.String())
	}
	for line := range strings.Lines(out.String()) {
		if utf8.RuneCountInString(line) > width+1 {
			t.Errorf("too wide: %q", line)
		}
	}
}

func TestAPatchIsWrittenByteForByteUnlessToATerminal(t *testing.T) {
	const patch = "@@\n+a\x1b \r\n"
	d := &report.Document{Summary: report.Group{report.Code{Text: patch, Language: report.Diff}}}
	for options, want := range map[Options]string{{}: patch, {Terminal: true, Color: true}: "\x1b[2m@@\x1b[0m\n\x1b[32m+a\ufffd \x1b[0m\n"} {
		var out strings.Builder
		if err := Write(&out, d, options); err != nil || out.String() != want {
			t.Errorf("with %+v: %q, %v", options, &out, err)
		}
	}
}
