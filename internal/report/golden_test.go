package report_test

import (
	"bytes"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/report/markdown"
	"github.com/hotline/hotline/internal/report/text"
	"github.com/hotline/hotline/internal/report/web"
	"github.com/hotline/hotline/internal/workspace/edit"
)

var update = flag.Bool("update", false, "rewrite testdata and docs/causes.md")

func golden(t *testing.T, path string, got []byte, err error) {
	t.Helper()
	if err == nil && *update {
		err = os.WriteFile(path, got, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(edit.Normalize(want), got) {
		t.Errorf("%s is out of date (%v); run this test with -update, and read the diff", path, err)
	}
}

var (
	// boilerplate is the same on every page.
	boilerplate = regexp.MustCompile(`(?s)^.*?<body>|<script>.*`)
	// A rule's explanation is held by the page on causes.
	explanations = regexp.MustCompile(`(?s)( means</summary>).*?(</details>)`)
	blankLines   = regexp.MustCompile(`\s*\n\s*`)
)

func TestEachFormOfEachResult(t *testing.T) {
	options := report.Options{Top: 2, Rerun: map[string][]string{"diagnose": {"./shop"}, "fix": {"./shop"}, "verify": {"./shop"}, "record": {"./shop"}, "watch": {"./shop"}}, Dir: "/shop", SavedAs: "faster.patch"}
	for name, r := range samples() {
		path := filepath.Join("testdata", name)
		var out bytes.Buffer
		err := text.Write(&out, report.Layout(r, report.Text, options), text.Options{})
		golden(t, path+".txt", out.Bytes(), err)

		page, err := web.Page(report.Layout(r, report.Page, report.Options{}), "hotline "+name, nil)
		page = explanations.ReplaceAll(boilerplate.ReplaceAll(page, nil), []byte("$1$2"))
		golden(t, path+".html", blankLines.ReplaceAll(page, []byte("\n")), err)

		if slices.Contains([]string{"fix", "verify", "compare", "mirror"}, r.Head().Command) {
			golden(t, path+".md", markdown.Comment(report.Layout(r, report.Comment, report.Options{})), nil)
		}
	}
}

func TestABOutput(t *testing.T) {
	var out bytes.Buffer
	err := text.AB(&out, load(), text.ABOptions{Target: &url.URL{Scheme: "http", Host: "shop", Path: "/items"}})
	golden(t, "testdata/ab.txt", out.Bytes(), err)
}
