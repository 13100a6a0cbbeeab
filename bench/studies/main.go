// Studies measures the result of each case study, with hotline:
//
//	go run ./bench/studies [NAME...]
//
// Run it from the repository's root. It works on copies, and needs git.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/internal/result"
)

const rounds = 5

var studies = []struct {
	name    string
	measure func(study) error
}{
	{"visitors", func(s study) error { return s.verify() }},
	{"timers", timers},
	{"adexp", func(s study) error { return s.verify("--cpu", "1,2") }},
	{"flags", flags},
	{"bidder", bidder},
}

func main() {
	harness.Main(func(dir string) error {
		for _, each := range studies {
			if flag.NArg() > 0 && !slices.Contains(flag.Args(), each.name) {
				continue
			}
			fmt.Println("\n" + each.name)
			s := study(filepath.Join(dir, each.name))
			if err := os.CopyFS(string(s), os.DirFS(filepath.Join("examples", each.name))); err != nil {
				return err
			}
			if err := harness.Commit(string(s)); err != nil {
				return err
			}
			if err := each.measure(s); err != nil {
				return fmt.Errorf("%s: %w", each.name, err)
			}
		}
		return nil
	})
}

// A study is the directory of its copy.
type study string

// hotline reads a command's result, whatever its answer.
func (s study) hotline(into result.Report, command string, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.Command("hotline", append([]string{command, "--json"}, args...)...)
	cmd.Dir, cmd.Stderr = string(s), &stderr
	out, err := cmd.Output()
	if len(out) == 0 {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	return json.Unmarshal(out, into)
}

func printRows(rows []result.Row) {
	for _, r := range rows {
		fmt.Printf("  %s, %s: %s -> %s, %s\n", r.Benchmark, r.Measure(), result.Quantity(r.Old, r.Unit), result.Quantity(r.New, r.Unit), r.Movement())
	}
}

func (s study) verify(args ...string) error {
	var v result.Verification
	err := s.hotline(&v, "verify", append([]string{"--patch", "patches/tuned.patch"}, args...)...)
	fmt.Println(" ", v.Verdict)
	printRows(v.Rows)
	return err
}

func timers(s study) error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "ok") }))
	defer server.Close()
	var live [2][rounds]float64
	for round := range rounds {
		for side, args := range [][]string{{"checkout", "-q", "."}, {"apply", "patches/tuned.patch"}} {
			var w result.Watch
			if err := errors.Join(harness.Git(string(s), args...), s.hotline(&w, "watch", ".", "--duration", "5m", "--", "-n", "200000", server.URL)); err != nil {
				return err
			}
			live[side][round] = float64(w.GC.Live) / 1e6
		}
	}
	fmt.Printf("  live heap after 200,000 requests: %s -> %s MB, %s times less\n", harness.Spread("%.1f", rounds, func(i int) float64 { return live[0][i] }),
		harness.Spread("%.2f", rounds, func(i int) float64 { return live[1][i] }), harness.Spread("%.0f", rounds, func(i int) float64 { return live[0][i] / live[1][i] }))
	return nil
}

func flags(s study) error {
	address, err := harness.FreeAddress()
	if err != nil {
		return err
	}
	var f result.Fix
	err = s.hotline(&f, "fix", strings.Fields(". --deps --ignore Vary --yes --rate 1000 --body user.json --url http://"+address+"/evaluate -- -addr "+address)...)
	for _, c := range f.Changes {
		fmt.Printf("  %s: %s\n", c.Verdict, c.Description)
	}
	printRows(f.Rows)
	return err
}

func bidder(s study) error {
	traffic, err := os.ReadFile(filepath.Join(string(s), "traffic.txt"))
	if err == nil {
		err = errors.Join(os.WriteFile(filepath.Join(string(s), "more.txt"), bytes.Repeat(traffic, 30), 0o600), harness.Git(string(s), "apply", "patches/tuned.patch"))
	}
	var runs [rounds]result.Mirror
	for i := 0; i < rounds && err == nil; i++ {
		if err = s.hotline(&runs[i], "mirror", ".", "--replay", "more.txt", "--", "-addr", "127.0.0.1:0"); err == nil && runs[i].Verdict != result.MirrorSame {
			err = errors.New(runs[i].Reason)
		}
	}
	if err != nil {
		return err
	}
	fmt.Printf("  the same %d bids; CPU a request: %s -> %s µs, %s of it\n", runs[0].Compared,
		harness.Spread("%.0f", rounds, func(i int) float64 { return float64(runs[i].Old.CPUPerRequest) / 1e3 }),
		harness.Spread("%.0f", rounds, func(i int) float64 { return float64(runs[i].New.CPUPerRequest) / 1e3 }),
		harness.Spread("%.2f", rounds, func(i int) float64 { return float64(runs[i].New.CPUPerRequest) / float64(runs[i].Old.CPUPerRequest) }))
	return nil
}
