package sarif

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
)

func TestASARIFFixGivesThePatchedFile(t *testing.T) {
	top := t.TempDir()
	if err := os.Mkdir(filepath.Join(top, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	root, text := filepath.Join(top, "my module"), rapid.StringOfN(rapid.SampledFrom([]rune("ab\n\n")), 1, 40, -1)
	property.Check(t, func(t *rapid.T) {
		before, after := text.Draw(t, "before"), text.Draw(t, "after")+"x"+rapid.SampledFrom([]string{"", "\n"}).Draw(t, "end")
		diff := edit.Patch(root, []edit.Change{{Path: filepath.Join(root, "a.go"), Before: []byte(before), After: []byte(after)}})
		content, err := Log(&result.Diagnosis{Header: result.Header{Root: root}, Findings: []result.Finding{{Cause: "hot-line", Diff: diff}}})
		var log sarifLog
		if err != nil || json.Unmarshal(content, &log) != nil {
			t.Fatal(err)
		}
		change, lines := log.Runs[0].Results[0].Fixes[0].Changes[0], strings.SplitAfter(before, "\n")
		offset := func(line, column int) int {
			if column == 0 {
				line++
			}
			return len(strings.Join(lines[:line-1], ""))
		}
		got := before
		for _, r := range slices.Backward(change.Replacements) {
			got = got[:offset(r.Deleted.StartLine, r.Deleted.StartColumn)] + r.Inserted.Text + got[offset(r.Deleted.EndLine, r.Deleted.EndColumn):]
		}
		if got != after || change.Artifact.URI != "my%20module/a.go" {
			t.Fatalf("%q in %s, by\n%s", got, change.Artifact.URI, diff)
		}
	})
}

func TestAMessageHasNoLinkOrPlaceholder(t *testing.T) {
	got := sarifWriter{}.result(result.Finding{Cause: "data-race", Summary: "&T{0} is in a[i](x)."}).Message.Text
	if want := `&T{{0}} is in a\[i\](x). `; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
