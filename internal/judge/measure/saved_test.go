package measure

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/result"
)

const plainResults = `goos: linux
pkg: example.com/a
BenchmarkRun-2   	     100	       10.0 ns/op	      8 B/op
BenchmarkRun-2   	     100	       11.0 ns/op	      8 B/op
PASS
pkg: example.com/b
BenchmarkRun-2   	     100	       500 ns/op	      0 B/op
ok  	example.com/b	1.0s
`

func readText(t *testing.T, text string) *Saved {
	t.Helper()
	path := filepath.Join(t.TempDir(), "results")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	saved, err := ReadSaved(path, path)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func asUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

// asEvents splits each line after its first tab, as go test -json does.
func asEvents(text string) string {
	var events strings.Builder
	pkg := "example.com/a"
	for line := range strings.Lines(text) {
		if name, ok := strings.CutPrefix(line, "pkg: "); ok {
			pkg = strings.TrimSpace(name)
		}
		for _, output := range strings.SplitAfterN(line, "\t", 2) {
			json.NewEncoder(&events).Encode(map[string]string{"Action": "output", "Package": pkg, "Output": output})
		}
	}
	return events.String()
}

func TestSavedFormsReadAlike(t *testing.T) {
	want := readText(t, plainResults)
	if a := want.runs[result.BenchmarkName{Package: "example.com/a", Benchmark: "BenchmarkRun-2"}]; len(want.names) != 2 || !reflect.DeepEqual(a.values("ns/op"), []float64{10, 11}) {
		t.Fatalf("read %v", want.runs)
	}
	crlf := strings.ReplaceAll(plainResults, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF and a BOM":    "\uFEFF" + crlf,
		"UTF-16":            asUTF16(crlf),
		"go test -json":     asEvents(plainResults),
		"log lines":         strings.ReplaceAll(plainResults, "PASS", "    a_test.go:9: BenchmarkRun took 5 7 ns/op\n{\"level\":\"info\"}\nBenchmarking is fun"),
		"a split result":    strings.ReplaceAll(plainResults, "-2   \t", "-2   \tconnecting to 3 hosts\nready\n"),
		"a CI log's prefix": strings.ReplaceAll("\n"+plainResults, "\n", "\n2026-01-01T00:00:00Z "),
	} {
		if got := readText(t, text); !reflect.DeepEqual(got.runs, want.runs) || got.unfinished(want) != nil {
			t.Errorf("%s: read %v", name, got.runs)
		}
	}
}

func TestCompareSaved(t *testing.T) {
	old := readText(t, "BenchmarkA 1 100 ns/op 50 MB/s\nBenchmarkA 1 101 ns/op 51 MB/s\nBenchmarkA 1 99 ns/op 49 MB/s\nBenchmarkGone 1 5 ns/op\n")
	new := readText(t, "BenchmarkA 1 200 ns/op 25 MB/s\nBenchmarkA 1 202 ns/op 25.5 MB/s\nBenchmarkA 1 198 ns/op 24.5 MB/s\n")
	var c result.Comparison
	if err := CompareSaved(old, new, 0.02, &c); err != nil || len(c.Rows) != 2 || len(c.Removed) != 1 {
		t.Fatalf("%+v, %v", c, err)
	}
	for _, row := range c.Rows {
		if row.Verdict != result.Worse || GateStatus(row, 0.5) != result.GateFailed || GateStatus(row, 2) != result.GatePassed || GateStatus(row, 1.01) != result.GateUnsure {
			t.Errorf("%+v", row)
		}
	}
}

func TestDamagedResultsAreRefusedOrAreNumbers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results")
	property.Check(t, func(t *rapid.T) {
		whole := rapid.SampledFrom([]string{plainResults, asEvents(plainResults), asUTF16(plainResults), strings.ReplaceAll(plainResults, "10.0", "NaN")}).Draw(t, "form")
		if err := os.WriteFile(path, property.Damage(t, []byte(whole)), 0o666); err != nil {
			t.Fatal(err)
		}
		saved, err := ReadSaved(path, path)
		if err != nil {
			return
		}
		for _, name := range saved.names {
			if units := unitsOf(saved.runs[name]); len(units) == 0 || slices.ContainsFunc(units, func(unit string) bool {
				_, err := json.Marshal(saved.runs[name].values(unit))
				return err != nil
			}) {
				t.Fatalf("%v has %v", name, saved.runs[name])
			}
		}
	})
}

func TestAFileOfTooManyMeasurementsIsRefused(t *testing.T) {
	var text strings.Builder
	for n := range mostEntries/4 + 1 {
		fmt.Fprintf(&text, "BenchmarkA/%d\t1\t1 ns/op\t1 MB/s\t1 B/op\t1 allocs/op\n", n)
	}
	path := filepath.Join(t.TempDir(), "results")
	if err := os.WriteFile(path, []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadSaved(path, "results"); err == nil || !strings.Contains(err.Error(), "limit of 100,000 measurements") {
		t.Errorf("got %v", err)
	}
}
