package gate

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestEachRunOfTheHeldBenchmarkWaitsOnceAndReports(t *testing.T) {
	benchTime := flag.Lookup("test.benchtime").Value
	defer benchTime.Set(benchTime.String())
	benchTime.Set("2x") // a run of one iteration comes first

	input, output := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(input, []byte{0, 1}, 0o600); err != nil {
		t.Fatal(err)
	}
	in, _ = os.Open(input)
	defer in.Close()
	out, _ = os.Create(output)
	defer out.Close()

	for _, held = range []string{"BenchmarkOther", ""} { // testing.Benchmark gives no name
		testing.Benchmark(func(b *testing.B) {
			Enter(b)
			Enter(b) // as in a helper
		})
	}
	got, _ := os.ReadFile(output)
	if !regexp.MustCompile(`^(\n` + Waiting + `\n\n` + Used + `\d+ \d+\n){2}$`).Match(got) {
		t.Errorf("%q", got)
	}
}
