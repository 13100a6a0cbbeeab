// Loop times whole commands of this build of hotline and of an earlier revision, in turns:
//
//	go run ./bench/loop fix                      # fix on examples/visitors, with nothing kept from before
//	go run ./bench/loop again                    # a second verify there, after another edit to the same function
//	go run ./bench/loop verify PACKAGE PATCH     # verify with all of a package's benchmarks, with nothing kept
//
// Run it from the repository's root. It needs git, and the revision in its history.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/internal/result"
)

var (
	against = flag.String("against", "b030405", "the `revision` to compare with; empty for none")
	rounds  = flag.Int("rounds", 3, "how often each build runs")
)

// An experiment runs one build, and returns how long the command that counts took, with its answer.
type experiment func(program string) (time.Duration, string, error)

func main() {
	harness.Main(func(dir string) error {
		var run experiment
		example := filepath.Join(dir, "visitors")
		switch args := flag.Args(); {
		case slices.Equal(args, []string{"fix"}):
			run = func(program string) (time.Duration, string, error) { return timed(program, "fix", example) }
		case slices.Equal(args, []string{"again"}):
			run = func(program string) (time.Duration, string, error) { return again(program, example) }
		case len(args) == 3 && args[0] == "verify":
			run = func(program string) (time.Duration, string, error) {
				return timed(program, "verify", args[1], "--patch", args[2])
			}
		default:
			return errors.New("usage: go run ./bench/loop [flags] fix | again | verify PACKAGE PATCH")
		}
		if err := errors.Join(os.CopyFS(example, os.DirFS("examples/visitors")), harness.Commit(example)); err != nil {
			return err
		}
		programs := []string{"hotline"}
		if *against != "" {
			earlier, err := build(*against, dir)
			if err != nil {
				return err
			}
			programs = append(programs, earlier)
		}
		return alternate(programs, run)
	})
}

// build returns the path of a revision's hotline.
func build(revision, dir string) (string, error) {
	source, program := filepath.Join(dir, "source"), filepath.Join(dir, "hotline-"+revision)
	if err := errors.Join(harness.Git(".", "clone", "-q", "--no-checkout", ".", source), harness.Git(source, "checkout", "-q", revision)); err != nil {
		return "", err
	}
	_, err := harness.Output("go", "-C", source, "build", "-o", program, "./cmd/hotline")
	return program, err
}

func alternate(programs []string, run experiment) error {
	seconds := make([][]float64, len(programs))
	for round := range *rounds {
		for turn := range programs {
			i := (round + turn) % len(programs)
			if err := os.RemoveAll(os.Getenv("XDG_CACHE_HOME")); err != nil { // the harness's own
				return err
			}
			took, answer, err := run(programs[i])
			if err != nil {
				return err
			}
			fmt.Printf("%-16s %5.1fs  %s\n", filepath.Base(programs[i]), took.Seconds(), answer)
			seconds[i] = append(seconds[i], took.Seconds())
		}
	}
	for i, program := range programs {
		fmt.Println(filepath.Base(program)+":", harness.Spread("%.1fs", *rounds, func(round int) float64 { return seconds[i][round] }))
	}
	if len(programs) > 1 {
		fmt.Println("ratio:", harness.Spread("%.2f", *rounds, func(round int) float64 { return seconds[0][round] / seconds[1][round] }))
	}
	return nil
}

// again verifies two edits that each compile the example's pattern once, and times the second.
func again(program, example string) (took time.Duration, answer string, err error) {
	path := filepath.Join(example, "greeter.go")
	original, err := os.ReadFile(path)
	if err != nil {
		return 0, "", err
	}
	const compile = "regexp.MustCompile(`^\\w*$`)"
	for i := 0; i < 2 && err == nil; i++ {
		name := fmt.Sprint("word", rand.Uint32()) // so that no cache has seen the edit
		edited := fmt.Appendf(bytes.Replace(original, []byte(compile), []byte(name), 1), "\nvar %s = %s\n", name, compile)
		if err = os.WriteFile(path, edited, 0o666); err == nil {
			took, answer, err = timed(program, "verify", example)
		}
	}
	return took, answer, errors.Join(err, os.WriteFile(path, original, 0o666))
}

// timed runs a command, and describes its verdict and its first row.
func timed(program string, args ...string) (time.Duration, string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, append(args, "--json")...)
	cmd.Stderr = &stderr
	start := time.Now()
	out, runErr := cmd.Output() // a verdict may come with a status other than 0
	took := time.Since(start)
	var r struct {
		Verdict result.Verdict
		Rows    []result.Row
	}
	if err := json.Unmarshal(out, &r); err != nil || len(r.Rows) == 0 {
		return 0, "", fmt.Errorf("%s measured nothing: %w\n%s%.2000s", program, errors.Join(runErr, err), &stderr, out)
	}
	return took, fmt.Sprint(r.Verdict, " ", r.Rows[0].Sentence()), nil
}
