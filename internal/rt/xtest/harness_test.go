package xtest

import (
	"flag"
	"os"
	"testing"
)

func TestAnOperationRunsTheSelectedSubtestsOnce(t *testing.T) {
	benchTime := flag.Lookup("test.benchtime").Value
	defer benchTime.Set(benchTime.String())
	benchTime.Set("1x")
	stdout, pattern := os.Stdout, flag.Lookup("test.run").Value.String()

	runs := make(map[string]int)
	parse := func(t *testing.T) {
		for _, name := range []string{"small", "large"} {
			t.Run(name, func(*testing.T) { runs[name]++ })
		}
	}
	testing.Benchmark(func(b *testing.B) {
		HotlineRunTests(b, "Parse/small", []testing.InternalTest{{Name: "TestParse", F: parse}})
	})
	if runs["small"] != 1 || runs["large"] != 0 {
		t.Errorf("ran %v", runs)
	}
	if os.Stdout != stdout || flag.Lookup("test.run").Value.String() != pattern {
		t.Error("the standard output or a flag was not put back")
	}
}
