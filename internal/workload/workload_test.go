package workload

import (
	"slices"
	"testing"

	"github.com/hotline/hotline/internal/workspace/gotool"
)

func TestSpread(t *testing.T) {
	p, q := &gotool.Package{ImportPath: "p"}, &gotool.Package{ImportPath: "q"}
	var got []string
	for _, b := range Spread([]*Benchmark{{Package: p, Name: "A/1"}, {Package: p, Name: "A/2"}, {Package: p, Name: "B"}, {Package: q, Name: "C"}}) {
		got = append(got, b.Name)
	}
	if want := []string{"A/1", "C", "B", "A/2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
