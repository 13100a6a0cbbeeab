package bench

import (
	"slices"
	"testing"

	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

func TestOnlyOddNumbersCostASecondRun(t *testing.T) {
	for name, want := range map[string]bool{
		"BenchmarkA/127.0.0.1:41873": true, "BenchmarkA/0xc00012a4b0": true, "BenchmarkA/tmp3948571/x": true, "BenchmarkA/15:04:05": true, "BenchmarkA/n=826": true,
		"BenchmarkSHA3512": false, "BenchmarkA/n=10000": false, "BenchmarkA/4096": false, "BenchmarkA/decade/128": false,
	} {
		if got := mayVary(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestNamesThatVary(t *testing.T) {
	runOf := func(names []string) (r firstRun) {
		for _, name := range names {
			r.results = append(r.results, firstResult{name: name})
		}
		return r
	}
	for _, c := range []struct {
		first, second, want []string
		leftOut             int
	}{
		{[]string{"B/1234", "B/x"}, []string{"B/x", "B/1234"}, []string{"B/1234", "B/x"}, 0},
		{[]string{"B/h:4001/a", "B/h:4001/b"}, []string{"B/h:4002/a", "B/h:4002/b"}, []string{"B/h:<any>/a", "B/h:<any>/b"}, 0},
		{[]string{"B/at_15:04:05.120"}, []string{"B/at_15:04:06.300"}, []string{"B/at_<any>"}, 0},
		{[]string{"B//tmp/hOB2/x123"}, []string{"B//tmp/hOB2/x456"}, []string{"B//tmp/<any>/<any>"}, 0},
		{[]string{"B/1.5678s/a"}, []string{"B/998ms/a"}, []string{"B/<any>/a"}, 0},
		{[]string{"B/4001", "B/4002", "B/a/b"}, []string{"B/5001", "B/5002", "B/a/b"}, []string{"B/a/b"}, 1},
	} {
		run, d := runOf(c.first), new(workload.Discovery)
		if run.settleNames(runOf(c.second), Family{Package: new(gotool.Package)}, d); !slices.Equal(run.names(), c.want) || len(d.LeftOut) != c.leftOut {
			t.Errorf("%q: got %q, and left out %v", c.first, run.names(), d.LeftOut)
		}
	}
}
