package cli

import (
	"strings"
	"testing"
)

func TestLongFlagsMayHaveOneDash(t *testing.T) {
	for typed, want := range map[string]string{
		"diagnose -bench Parse -short":        "diagnose --bench Parse --short",
		"diagnose -bench=Parse -help":         "diagnose --bench=Parse --help",
		"diagnose -ldflags -short":            "diagnose --ldflags -short", // a value that looks like a flag
		"diagnose . -- -bench":                "diagnose . -- -bench",      // the program's argument
		"load -kqr -c 5 -rate=10 h:80":        "load -kqr -c 5 --rate=10 h:80",
		"diagnose --sarif found.sarif ./...":  "diagnose --sarif=found.sarif ./...",
		"verify --markdown ./parser":          "verify --markdown ./parser",
		"verify -markdown comment.md ./parse": "verify --markdown=comment.md ./parse",
	} {
		got, err := allowSingleDash(newRoot(), strings.Fields(typed))
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v", typed, got, err)
		}
	}
}

func TestErrorsInFlags(t *testing.T) {
	for typed, want := range map[string]string{
		"view -Aann:sesame":    "unknown shorthand flag: 'A'\nsee hotline view --help",
		"load -proxy-server x": "unknown flag: -proxy-server\nsee hotline load --help",
		"load --nothing":       "unknown flag: --nothing\nsee hotline load --help",
		"diagnose --run":       "flag needs an argument: --run\nsee hotline diagnose --help",
	} {
		root := newRoot()
		args, err := allowSingleDash(root, strings.Fields(typed))
		if err == nil {
			root.SetArgs(args)
			err = root.ExecuteContext(t.Context())
		}
		if err == nil || err.Error() != want {
			t.Errorf("%s: got %v", typed, err)
		}
	}
}
