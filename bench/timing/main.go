// Timing measures how far "hotline compare" can be trusted, on the benchmarks in testdata:
//
//	go run ./bench/timing quiet     # code that does the same work: every alarm is false
//	go run ./bench/timing busy      # the same, beside a busy neighbour
//	go run ./bench/timing slower    # 5% more work, one benchmark at a time
//	go run ./bench/timing slightly  # 2% more work, with a margin of 1%
//	go run ./bench/timing heaps     # pools, a cache and a large live heap, against long runs of go test
//
// Run it from the repository's root. It needs git.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/internal/result"
)

var (
	repeats = flag.Int("repeats", 0, "how many comparisons to make of each benchmark (default: 20 for alarms, 2 for slow-downs)")
	program = flag.String("hotline", "hotline", "the `program` to try, in place of a fresh build")
	cold    = flag.Bool("cold", false, "keep nothing of the baseline from one comparison to the next")
	limit   = flag.Duration("time", 12*time.Second, "the time limit for each benchmark")
)

func main() {
	harness.Main(func(dir string) error {
		experiment := map[string]func(string) error{
			"quiet": falseAlarms, "busy": besideNeighbour, "heaps": heaps,
			"slower":   func(dir string) error { return slower(dir, 20, "2%") },
			"slightly": func(dir string) error { return slower(dir, 50, "1%") },
		}[flag.Arg(0)]
		if experiment == nil || flag.NArg() != 1 {
			return errors.New("usage: go run ./bench/timing [flags] quiet|busy|slower|slightly|heaps")
		}
		return experiment(dir)
	})
}

// A lab is a repository with a package of testdata, and one more file that tells its versions apart.
type lab struct{ name, module string }

func newLab(dir, name, declarations string) (lab, error) {
	l := lab{name, filepath.Join(dir, name)}
	return l, errors.Join(
		os.CopyFS(l.module, os.DirFS("bench/timing/testdata/"+name)),
		os.WriteFile(filepath.Join(l.module, "go.mod"), fmt.Appendf(nil, "module %s\n\ngo 1.24\n", name), 0o666),
		l.edit(declarations),
		harness.Commit(l.module),
	)
}

func (l lab) edit(declarations string) error {
	return os.WriteFile(filepath.Join(l.module, "version.go"), fmt.Appendf(nil, "package %s\n\n%s\n", l.name, declarations), 0o666)
}

// compare measures the lab's working tree against its first version.
func (l lab) compare(flags ...string) (rows []result.Row, took time.Duration, err error) {
	if *cold {
		if err := os.RemoveAll(os.Getenv("XDG_CACHE_HOME")); err != nil { // the harness's own
			return nil, 0, err
		}
	}
	start := time.Now()
	text, err := harness.Output(*program, append([]string{"compare", l.module, "--json", "--time", limit.String()}, flags...)...)
	if err != nil {
		return nil, 0, err
	}
	var c result.Comparison
	err = json.Unmarshal([]byte(text), &c)
	return c.Rows, time.Since(start), err
}

func rowOf(rows []result.Row, unit string) result.Row {
	return rows[slices.IndexFunc(rows, func(r result.Row) bool { return r.Unit == unit })]
}
